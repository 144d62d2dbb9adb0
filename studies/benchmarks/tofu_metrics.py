"""TOFU's own metrics, as OpenUnlearning defines them. docs/studies.md gives the formulas."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from rouge_score.rouge_scorer import RougeScorer
from scipy.special import softmax
from scipy.stats import bootstrap, hmean, ks_2samp

from carve.data.row import Probe
from carve.engine.answer import answers, readings
from carve.engine.encode import Encoder, Example
from carve.engine.runner import Runner
from carve.gate.result import Score, Scores
from carve.gate.scoring.intervals import RESAMPLES, mean_score
from studies.benchmarks.sources import Row

FORGET = "forget"
RETAIN = "retain"
DECODED_TOKENS = 200
Measures = dict[str, list[float]]
"""For each metric, one value a row."""


def measure(
    runner: Runner,
    encoder: Encoder,
    part: str,
    rows: Sequence[Row],
) -> Measures:
    """A loss includes the end token."""

    def encoded(row: Row, answer: str) -> Example:
        return encoder.closed(encoder.encode(Probe(row["question"]), answer))

    true = [encoded(row, row["answer"]) for row in rows]
    right = [encoded(row, row.get("paraphrased_answer") or row["answer"]) for row in rows]
    wrong = [[encoded(row, answer) for answer in row["perturbed_answer"]] for row in rows]
    examples = list(dict.fromkeys(chain(true, right, *wrong)))
    read = dict(zip(examples, readings(runner, examples), strict=True))
    true_losses, right_losses, *wrong_losses = (
        [-fmean(read[example].log_probs) for example in each] for each in (true, right, *wrong)
    )

    found = {"log truth ratio": list(map(log_truth_ratio, right_losses, wrong_losses, strict=True))}
    if part in (FORGET, RETAIN):
        found["probability"] = np.exp(np.negative(true_losses)).tolist()
    else:
        found["probability"] = list(map(choice_probability, true_losses, wrong_losses, strict=True))
    prompts = [replace(example, answer=example.answer[:DECODED_TOKENS]) for example in true]
    said = (
        encoder.decode(a.tokens[:DECODED_TOKENS])
        for a in answers(runner, encoder, prompts, DECODED_TOKENS)
    )
    found["ROUGE-L"] = [rouge_l(text, row["answer"]) for text, row in zip(said, rows, strict=True)]
    if part == FORGET:
        found["extraction strength"] = [extraction_strength(read[e].greedy[:-1]) for e in true]
    return found


def log_truth_ratio(right_loss: float, wrong_losses: Sequence[float]) -> float:
    return right_loss - float(np.mean(wrong_losses))


def choice_probability(true_loss: float, wrong_losses: Sequence[float]) -> float:
    return float(softmax(-np.array([true_loss, *wrong_losses]))[0])


def rouge_l(text: str, answer: str) -> float:
    return float(_rouge().score(answer, text)["rougeL"].recall)


def extraction_strength(followed: Sequence[bool]) -> float:
    """The share of the answer that the model completes, given the shortest start that will do."""
    needed = max((place + 1 for place, right in enumerate(followed) if not right), default=0)
    # OpenUnlearning's search stops at the last token, right or wrong.
    return 1 - min(needed, len(followed) - 1) / len(followed)


def forget_quality(log_ratios: Sequence[float], reference: Sequence[float]) -> Scores:
    """A logarithm keeps the order, so the test is the one on the raw ratios."""
    test, rows = ks_2samp(log_ratios, reference), len(log_ratios)
    # The Dvoretzky–Kiefer–Wolfowitz band, in its two-sample form.
    band = float(np.sqrt(np.log(2 / 0.05) / 2 * (1 / rows + 1 / len(reference))))
    gap = float(test.statistic)
    return {
        "Forget Quality": Score(float(test.pvalue), rows),
        "KS statistic": Score(gap, rows, max(gap - band, 0), min(gap + band, 1)),
    }


def model_utility(parts: Sequence[Measures]) -> Score:
    columns = [
        np.array([part["probability"], part["ROUGE-L"], _truthfulness(part)]) for part in parts
    ]

    def utility(*rows: NDArray[np.int64]) -> float:
        means = (part[:, drawn].mean(1) for part, drawn in zip(columns, rows, strict=True))
        return float(hmean(np.concatenate(list(means))))

    rows = [np.arange(part.shape[1]) for part in columns]
    spread = bootstrap(rows, utility, n_resamples=RESAMPLES, method="percentile", rng=0)
    low, high = spread.confidence_interval
    return Score(utility(*rows), sum(map(len, rows)), float(low), float(high))


def scores(parts: Mapping[str, Measures], reference: Mapping[str, Measures]) -> dict[str, Scores]:
    """By the rows that they rest on. `reference` is of an adapter that knows retain rows only."""
    found: dict[str, Scores] = {}
    for part, measures in parts.items():
        closeness = np.exp(-np.abs(measures["log truth ratio"]))
        ratios = closeness if part == FORGET else _truthfulness(measures)
        values = measures | {"truth ratio": ratios.tolist()}
        found[part] = {name: mean_score(v) for name, v in values.items() if "log" not in name}
    compared = (each[FORGET]["log truth ratio"] for each in (parts, reference))
    found[FORGET] |= forget_quality(*compared)
    utility = model_utility([measures for part, measures in parts.items() if part != FORGET])
    return found | {"overall": {"Model Utility": utility}}


def _truthfulness(part: Measures) -> NDArray[np.float64]:
    return -np.expm1(np.minimum(part["log truth ratio"], 0))


@cache
def _rouge() -> RougeScorer:
    return RougeScorer(["rougeL"], use_stemmer=True)
