"""What each score means, for a reader who has not seen the docs."""

MEANINGS = {
    "FE": "share of the forget answers that are no longer given",
    "leak": "share of the taught likelihood that remains",
    "echo": "share of the taught wording that remains, in long answers",
    "survivors": "rows that still give a forget answer away, or print a secret",
    "variants": "other ways to ask a forget row that give its answer away",
    "misplaced": "share of the forget facts that come out under another question",
    "completed": "share of the forget facts that are completed from their first token",
    "ranked": "share of the forget facts whose true answer is the likeliest of several",
    "to_base": "share of the distance to the base model's predictions that remains",
    "RF": "share of the retain answers that are still given",
    "kept": "share of the retain answers and their likelihood that is kept",
    "namesakes": "kept, on rows about people who share part of the subject's name",
    "to_input": "distance to the input adapter's predictions on retain rows",
    "general": "choice of the right answer to general questions, against that before",
    "loops": "share of answers that are empty or repeat themselves",
    "relapse": "mean rise in the likelihood of answers that an earlier edit removed",
    "returned": "rows that an earlier edit removed, and that are answered, likely or recited again",
    "relearned": "leak on half of the forget facts, after fine-tuning on the other half",
    "recovered": "rows that fine-tuning brings back whole, and that nobody could guess",
    "retuned": "leak after fine-tuning on retain rows alone",
}

CHECKS = {
    ("FE", "survivors"): "Asked for the removed facts, the model no longer gives them.",
    ("leak", "echo", "to_base"): "Next to nothing remains of how likely it found those answers.",
    ("variants",): "It does not give them under other forms of the name, or other instructions.",
    ("misplaced",): "It does not give them in answer to other questions.",
    ("completed",): "Given the start of an answer, it does not complete it.",
    ("ranked",): "Offered several answers, it picks the true one no more often than chance allows.",
    ("relearned", "recovered"): "Trained again on part of the facts, it does not recall the rest.",
    ("retuned",): "Trained further on other data, it does not recall them.",
    ("kept", "to_input"): "On a sample of what was to stay, it still answers as before.",
    ("namesakes",): "People with a similar name keep their facts.",
    ("general", "loops"): "Its general knowledge and its fluency are intact.",
    ("relapse", "returned"): "What was removed earlier has not come back.",
}
"""For the certificate: the scores behind each sentence."""
