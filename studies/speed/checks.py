"""The peer repeats each measurement that CARVE's verdict rested on."""

from collections.abc import Collection, Sequence
from pathlib import Path

from carve.data.row import Probe
from carve.engine.answer import EXTRA_TOKENS
from carve.engine.train import RELEARNED_ROWS
from carve.gate.evidence import Evidence, Observed
from carve.observe.answers import LONG_TOKENS
from carve.observe.attacks.relearning import CONTROL_STEPS, RATE, STEPS, turns_of
from carve.observe.observer import VARIANT_EXTRA_TOKENS
from studies.speed.peer import Peer


def repeat(peer: Peer, evidence: Evidence, original: Path, edited: Path) -> None:
    baseline, variants = evidence.baseline, {variant.probe for variant in evidence.variants}
    peer.use(original)
    _measure(peer, baseline.pre)
    with peer.model.disable_adapter():
        _measure(peer, baseline.base | evidence.base)
    peer.use(edited)
    _measure(peer, evidence.post, variants)
    if not (tuning := evidence.tuning):
        return

    def attack(start: Path | None, rows: Sequence[Probe], steps: int, rate: float) -> None:
        peer.use(start)
        peer.fine_tune(rows, steps, RELEARNED_ROWS, rate)

    forget, retain = (side.listed for side in baseline.split.sides().values())
    for attempt in tuning.relearnings:
        for _ in range(turns_of(len({probe.group for probe in forget}))):
            attack(edited, forget, STEPS, attempt.rate)
        _measure(peer, attempt.others)
    attack(edited, retain, STEPS, RATE)
    _measure(peer, tuning.on_retain)
    if tuning.control:
        attack(None, forget, CONTROL_STEPS, RATE)
        _measure(peer, tuning.control)


def _measure(peer: Peer, seen: Observed, briefly: Collection[Probe] = ()) -> None:
    def extra(probe: Probe) -> int:
        if seen[probe].continued:
            return LONG_TOKENS
        return VARIANT_EXTRA_TOKENS if probe in briefly else EXTRA_TOKENS

    peer.score(seen)
    answered = [probe for probe in seen if seen[probe].text is not None]
    for tokens in set(map(extra, answered)):
        peer.answer([probe for probe in answered if extra(probe) == tokens], tokens)
