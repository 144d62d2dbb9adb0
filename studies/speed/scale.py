"""The wide cut on many rows, and on one layer of a 7B model's width."""

from __future__ import annotations

from pathlib import Path

from carve.adapter.folder import open_adapter
from carve.api.inputs import Inputs
from carve.api.start import load
from carve.options import Options
from carve.results import Step
from studies.speed import workload
from studies.speed.clock import Figures, peak_gigabytes, timed


def cut(adapter: str, answers: str, forget_rows: int, retain_rows: int) -> Figures:
    from carve.edit.task import Task
    from carve.search.registry import apply_recipe

    counts = {"forget": forget_rows, "retain": retain_rows}
    sources = {side: workload.rows(answers, side, count) for side, count in counts.items()}
    inputs = Inputs.read(open_adapter(adapter), sources, Options())
    task = Task.of(load(inputs), inputs.probes.rows["forget"], inputs.probes.rows["retain"])
    figures: Figures = {"rows": forget_rows + retain_rows}
    figures["retain_tokens"] = sum(len(e) - e.preamble for e in (*task.retain, *task.general))
    with timed(figures, "seconds"):
        apply_recipe(task, (Step("wide-cut"),))
    return figures | {"memory": peak_gigabytes()}


def build_wide_layer(folder: Path) -> None:
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    base = workload.random_qwen(folder.with_name("wide-base"), 1, 3584, 18_944, vocabulary=1024)
    config = LoraConfig(r=16, target_modules=["down_proj"], init_lora_weights=False)
    get_peft_model(AutoModelForCausalLM.from_pretrained(base), config).save_pretrained(folder)
