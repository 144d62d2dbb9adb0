"""Gather what a verdict needs. The costly attacks come last, and only where they can matter."""

from dataclasses import replace

from carve.adapter.folder import AdapterFolder
from carve.gate.evidence import Evidence
from carve.gate.result import LASTING
from carve.gate.scoring.scores import Scorer
from carve.gate.scoring.sheet import score_sheet
from carve.observe.attacks.relearning import control, fine_tuning
from carve.observe.attacks.target import Target
from carve.observe.observer import Observer
from carve.options import Options
from carve.progress import log


def examine(observer: Observer, edited: AdapterFolder, options: Options) -> Evidence:
    log.info("Scoring the edited adapter, as read back from disk")
    evidence = observer.everything(edited)
    if not options.durable or failed(observer, evidence, options):
        return evidence
    return with_tuning(observer, edited, evidence, options)


def with_tuning(
    observer: Observer, edited: AdapterFolder, evidence: Evidence, options: Options
) -> Evidence:
    if evidence.tuning:
        return evidence
    log.info("Fine-tuning the edited adapter")
    tuning = fine_tuning(Target(observer, edited, options.seed))
    evidence = replace(evidence, tuning=tuning)
    # The control would inherit the parts that no edit changes, and what they know.
    if evidence.carried or failed(observer, evidence, options).isdisjoint(LASTING):
        return evidence
    return replace(evidence, tuning=replace(tuning, control=control(observer, options.seed)))


def failed(observer: Observer, evidence: Evidence, options: Options) -> set[str]:
    verdict, _ = score_sheet(Scorer(observer.known, evidence, options.thresholds, options.claim))
    return verdict.failed
