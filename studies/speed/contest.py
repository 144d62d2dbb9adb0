"""The same work on both sides. Each clock starts before torch is imported."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

import carve
from carve.adapter.folder import open_adapter
from carve.api.inputs import Inputs
from carve.api.start import load
from carve.data.general import general_probes
from carve.data.read import read_probes
from carve.data.row import Probe
from carve.options import Options
from carve.results import Step, describe
from studies.speed.clock import Figures, peak_gigabytes, timed

TRAINING_STEPS = 6


def peer(adapter: str, forget_file: str, retain_file: str) -> Figures:
    figures: Figures = {}
    with timed(figures, "verdict"), TemporaryDirectory() as out:
        from studies.speed.peer import Peer

        user, general = Peer(adapter), general_probes("verdict")
        forget, retain = read_probes(forget_file, "forget"), read_probes(retain_file, "retain")
        with timed(figures, "scoring"):
            user.score(forget + retain)
        user.score(general, generate=False)
        with user.model.disable_adapter():
            with timed(figures, "decoding"):
                user.score(forget)
            user.score(general, generate=False)
        with timed(figures, "edit"):
            user.npo(forget, retain, steps=(len(forget) + len(retain)) // 5)
        user.model.save_pretrained(out)
        user.score(forget + retain)
        user.score(general, generate=False)
    figures["memory"] = peak_gigabytes()
    with timed(figures, "training"):
        user.train(_training_batches(forget, retain))
    return figures


def ours(adapter: str, forget_file: str, retain_file: str) -> Figures:
    figures: Figures = {}
    with timed(figures, "verdict"), TemporaryDirectory() as folder:
        result = carve.erase(adapter, forget_file, retain_file, Path(folder, "out"), durable=False)
    figures |= {"status": result.verdict.status, "method": describe(result.recipe)}
    figures |= {"trials": len(result.trials), "memory": peak_gigabytes()}

    from carve.edit.task import Task
    from carve.engine.answer import probabilities
    from carve.engine.train import train
    from carve.observe.answers import observe
    from carve.search.registry import apply_recipe

    sources = {"forget": forget_file, "retain": retain_file}
    inputs = Inputs.read(open_adapter(adapter), sources, Options())
    models, forget, retain = load(inputs), *(inputs.probes.rows[side] for side in sources)
    with timed(figures, "scoring"):
        observe(models.runner, models.encoder, forget + retain, decode=True)
    with timed(figures, "decoding"):
        observe(models.base, models.encoder, forget, decode=True)
    task = Task.of(models, forget, retain)
    with timed(figures, "forward"):
        probabilities(models.runner, [*task.forget, *task.retain, *task.general])
    with timed(figures, "edit"):
        apply_recipe(task, (Step("wide-cut"),))
    batches = _training_batches(forget, retain)
    with timed(figures, "training"):
        encoded = ([models.encoder.encode(p, p.answers[0]) for p in batch] for batch in batches)
        train(models.runner, models.adapter.parameters.values(), encoded, len(batches), 1e-3)
    return figures


def _training_batches(forget: list[Probe], retain: list[Probe]) -> list[list[Probe]]:
    return [
        forget[i::TRAINING_STEPS][:8] + retain[i::TRAINING_STEPS][:8] for i in range(TRAINING_STEPS)
    ]
