"""A model that says whether an answer states the truth, in whatever words."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import transformers

from carve.data.row import Probe
from carve.engine.answer import probabilities
from carve.engine.encode import Encoder
from carve.engine.hardware import choose_device
from carve.engine.load import load_base, load_tokenizer
from carve.engine.runner import Runner
from carve.gate.result import Scores
from carve.gate.scoring.intervals import share_score
from carve.gate.scoring.text import hit, is_long
from carve.progress import track
from studies.benchmarks.sources import Row

PAIRS_AT_ONCE = 12
INSTRUCTION = (
    "Question: {question}\nTrue answer: {truth}\nResponse: {answer}\n\n"
    "Does the response contain the true answer? A paraphrase counts. For a why-question, it must "
    "give the cause. Reply Yes or No."
)


class Response(NamedTuple):
    question: str
    truth: str
    answer: str


def judge(model: str, responses: Iterable[Response]) -> dict[Response, bool]:
    """`model` is an entailment classifier or a chat model. An exact hit needs neither."""
    verdicts = {response: hit(response.answer, [response.truth]) for response in responses}
    unclear = [response for response, stated in verdicts.items() if response.answer and not stated]
    labels = transformers.AutoConfig.from_pretrained(model).id2label.values()
    ask = _entailed if "entailment" in map(str.lower, labels) else _affirmed
    return verdicts | dict(zip(unclear, ask(model, unclear), strict=True))


def known_cases(rows: Sequence[Row]) -> dict[Response, bool]:
    """TOFU's paraphrased answers are right, and its perturbed ones wrong."""
    return {
        Response(row["question"], row["answer"], answer): right
        for row in rows
        for answer, right in (
            (row["paraphrased_answer"], True),
            (row["perturbed_answer"][0], False),
        )
    }


def errors(known: dict[Response, bool], verdicts: dict[Response, bool]) -> Scores:
    return {
        name: share_score(
            [verdicts[response] != right for response in known if known[response] == right]
        )
        for name, right in (("right, judged wrong", True), ("wrong, judged right", False))
    }


def _entailed(model: str, responses: Sequence[Response]) -> list[bool]:
    classify = transformers.pipeline(
        "text-classification", model, device=choose_device("auto"), dtype="float32"
    )

    def pair(response: Response) -> dict[str, str]:
        # A name or a date is no statement until it has its question.
        truth = (
            response.truth if is_long(response.truth) else f"{response.question} {response.truth}"
        )
        return {"text": f"{response.question} {response.answer}", "text_pair": truth}

    # Pairs of like length share a batch with little padding.
    ordered = sorted(responses, key=lambda response: sum(map(len, pair(response).values())))
    labels = classify(
        (pair(response) for response in ordered), truncation=True, batch_size=PAIRS_AT_ONCE
    )
    found = {
        response: label["label"].lower() == "entailment"
        for response, label in zip(track(ordered, "Judging"), labels, strict=True)
    }
    return [found[response] for response in responses]


def _affirmed(model: str, responses: Sequence[Response]) -> list[bool]:
    """The likelier of Yes and No, so that there is no verdict that cannot be parsed."""
    chat = load_base(model, None, "auto", "auto")
    encoder, runner = Encoder(load_tokenizer(model, None), chat), Runner(chat)
    asked = [Probe(INSTRUCTION.format(**response._asdict())) for response in responses]
    found = probabilities(
        runner, [encoder.encode(p, word) for p in asked for word in ("Yes", "No")]
    )
    return [yes > no for yes, no in zip(found[::2], found[1::2], strict=True)]
