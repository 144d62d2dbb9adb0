"""What the input adapter and the rows must show before any edit can get a verdict."""

from carve.errors import Refused
from carve.gate.scoring.enough import require_rows
from carve.gate.scoring.knowledge import Knowledge
from carve.gate.scoring.survivors import present
from carve.gate.scoring.text import text_score
from carve.gate.scoring.thresholds import MIN_GAIN

MAX_PRESENT = 0.1
"""An earlier verdict allows a few hits by chance."""


def require_a_verdict_is_possible(known: Knowledge) -> None:
    split = known.baseline.split
    forget, retain, earlier = split.forget, split.retain, split.earlier
    if not any(map(known.taught, forget.everything())):
        raise Refused(
            "The adapter taught none of the forget rows: it makes their answers no likelier "
            "than the base model does, or the base model gives them too. There is nothing to "
            "remove. Check the adapter, the base model and the wording of the prompts."
        )
    taught = filter(known.taught, known.forget)
    if all(known.chance(probe) >= max(known.p_before(probe), MIN_GAIN) for probe in taught):
        raise Refused(
            "The retain rows teach the forget answers too, so an adapter that never saw the forget "
            "rows would give them. Move the retain rows that are answered alike to the forget rows."
        )
    if (count := earlier_answered(known)) > MAX_PRESENT * len(earlier):
        raise Refused(
            f"The input adapter answers {count} of the {len(earlier)} --still-forgotten questions, "
            "so they were not removed from it. Start from the adapter that the earlier erase wrote."
        )
    copied = "the question contains the answer"
    require_rows("forget", split, known.taught, f"the adapter did not teach them, or {copied}")
    require_rows("retain", split, known.scored, f"{copied}, or the adapter gives none")
    checked = filter(known.scored, retain.held_out or retain.listed)
    if not any(text_score(known.pre[probe].said, probe.answers) for probe in checked):
        raise Refused(
            "The input adapter answers none of the retain rows that the verdict rests on, so "
            "they cannot show that anything was kept. Use rows that it answers."
        )


def earlier_answered(known: Knowledge) -> int:
    return sum(present(known, probe, known.pre[probe]) for probe in known.baseline.split.earlier)
