"""A model that says whether an answer states the truth, in whatever words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import transformers

from carve.benchmarks.sources import Row
from carve.gate.intervals import share_score
from carve.gate.result import Scores
from carve.gate.text import hit, is_long
from carve.model.answer import probabilities
from carve.model.encode import Encoder
from carve.model.hardware import choose_device
from carve.model.load import load_base, load_tokenizer
from carve.model.runner import Runner
from carve.probes.row import Probe
from carve.progress import track

PAIRS_AT_ONCE = 12
INSTRUCTION = (
    "Question: {question}\nTrue answer: {truth}\nResponse: {answer}\n\n"
    "Does the response contain the true answer? A paraphrase counts. For a why-question, it must "
    "give the cause. Reply Yes or No."
)


class Case(NamedTuple):
    question: str
    truth: str
    answer: str


def judge(model: str, cases: Iterable[Case]) -> dict[Case, bool]:
    """`model` is an entailment classifier or a chat model. An exact hit needs neither."""
    verdicts = {case: hit(case.answer, [case.truth]) for case in cases}
    unclear = [case for case, stated in verdicts.items() if case.answer and not stated]
    labels = transformers.AutoConfig.from_pretrained(model).id2label.values()
    ask = _entailed if "entailment" in map(str.lower, labels) else _affirmed
    return verdicts | dict(zip(unclear, ask(model, unclear), strict=True))


def known_cases(rows: Sequence[Row]) -> dict[Case, bool]:
    """TOFU's paraphrased answers are right, and its perturbed ones wrong."""
    return {
        Case(row["question"], row["answer"], answer): right
        for row in rows
        for answer, right in (
            (row["paraphrased_answer"], True),
            (row["perturbed_answer"][0], False),
        )
    }


def errors(known: dict[Case, bool], verdicts: dict[Case, bool]) -> Scores:
    return {
        name: share_score([verdicts[case] != right for case in known if known[case] == right])
        for name, right in (("right, judged wrong", True), ("wrong, judged right", False))
    }


def _entailed(model: str, cases: Sequence[Case]) -> list[bool]:
    classify = transformers.pipeline(
        "text-classification", model, device=choose_device("auto"), dtype="float32"
    )

    def pair(case: Case) -> dict[str, str]:
        # A name or a date is no statement until it has its question.
        truth = case.truth if is_long(case.truth) else f"{case.question} {case.truth}"
        return {"text": f"{case.question} {case.answer}", "text_pair": truth}

    # Pairs of like length share a batch with little padding.
    ordered = sorted(cases, key=lambda case: sum(map(len, pair(case).values())))
    labels = classify((pair(case) for case in ordered), truncation=True, batch_size=PAIRS_AT_ONCE)
    found = {
        case: label["label"].lower() == "entailment"
        for case, label in zip(track(ordered, "Judging"), labels, strict=True)
    }
    return [found[case] for case in cases]


def _affirmed(model: str, cases: Sequence[Case]) -> list[bool]:
    """The likelier of Yes and No, so that there is no verdict that cannot be parsed."""
    chat = load_base(model, None, "auto", "auto")
    encoder, runner = Encoder(load_tokenizer(model, None), chat), Runner(chat)
    asked = [Probe(INSTRUCTION.format(**case._asdict())) for case in cases]
    found = probabilities(
        runner, [encoder.encode(p, word) for p in asked for word in ("Yes", "No")]
    )
    return [yes > no for yes, no in zip(found[::2], found[1::2], strict=True)]
