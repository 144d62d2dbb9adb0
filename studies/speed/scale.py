"""Deletion's largest steps on a large model, under a random adapter."""

from pathlib import Path
from tempfile import TemporaryDirectory

lazy import torch
lazy from peft import LoraConfig, get_peft_model
lazy from transformers import AutoModelForCausalLM

from carve.adapter.folder import open_adapter
from carve.data.read import read_probes
from carve.engine.process import prepare
from studies.benchmarks.sources import read_tofu
from studies.speed import bases
from studies.speed.clock import Figures, peak_gigabytes, timed
lazy from carve.edit.deletion import PUSHED_TOKENS, Deletion
lazy from carve.edit.task import Task
lazy from carve.engine.models import Models

ROWS = 64
"""A side. Their tokens fill the metric and more than one solve."""


def deletion(model: str, gigabytes: float) -> Figures:
    prepare()

    with TemporaryDirectory() as folder:
        base, adapter = _random_adapter(model, Path(folder))
        if gigabytes:
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
            total = torch.cuda.get_device_properties().total_memory
            torch.cuda.set_per_process_memory_fraction(gigabytes * 1e9 / total)
        models = Models(open_adapter(adapter), base)
    rows = read_probes(read_tofu("retain90")[: 3 * ROWS], "forget")
    task = Task.of(models, rows[:ROWS], rows[ROWS : 2 * ROWS], spare=rows[2 * ROWS :])
    facts = [[row] for row in task.forget]
    while sum(len(row.answer) for [row] in facts) > PUSHED_TOKENS:
        facts.pop()
    figures: Figures = {"model": model, "weights": peak_gigabytes()}

    def work() -> None:
        with timed(figures, "metric"):
            deletion = Deletion(task, [[row] for row in task.forget])
        with timed(figures, "push"):
            deletion.push(facts)

    with timed(figures, "seconds"):
        task.runner.restarting(work)
    return figures | {"memory": peak_gigabytes()}


def _random_adapter(name: str, folder: Path) -> tuple[str, Path]:

    if name in bases.SHAPES:
        model, tokenizer = bases.random_model(name, bases.corpus())
        model.to(torch.bfloat16).save_pretrained(name := str(folder / "base"))
        tokenizer.save_pretrained(name)
    else:
        model = AutoModelForCausalLM.from_pretrained(name)
    config = LoraConfig(r=16, lora_alpha=1, target_modules="all-linear", init_lora_weights=False)
    get_peft_model(model, config).save_pretrained(folder / "adapter")
    return name, folder / "adapter"
