"""Hold one architecture to stock PEFT, before and after an edit."""

import warnings
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers.pytorch_utils import Conv1D

from carve.adapter.folder import open_adapter
from carve.data.row import Probe
from carve.edit.deletion import Deletion
from carve.edit.task import Task
from carve.edit.traces import margins
from carve.engine.answer import answers, token_log_probs
from carve.engine.encode import Example
from carve.engine.models import Models
from carve.errors import BadInput, first_line
from carve.results import Step
from carve.search.registry import apply_recipe
from studies import tiny_model
from studies.architectures import tiny

EDITED, REFUSED, FAILED, NOT_BUILT = "edited", "refused", "failed", "not built"
TOLERANCE = 2e-3
"""In nats, for any one token."""
MLP = ("gate_proj", "up_proj", "down_proj")
LENGTHS = (5, 9, 9, 12, 3 * tiny.WINDOW)
vocabulary = cache(tiny_model.tokenizer)


class Outcome(NamedTuple):
    state: str
    detail: str = ""


def check(name: str, folder: Path) -> Outcome:
    with warnings.catch_warnings(action="ignore"):
        try:
            stock = _saved(name, folder)
        except Exception as error:
            return Outcome(NOT_BUILT, first_line(error))
        try:
            return Outcome(EDITED, _edit(stock, folder))
        except BadInput as error:
            return Outcome(REFUSED, str(error))
        except Exception as error:
            return Outcome(FAILED, f"{type(error).__name__}: {first_line(error)}")


def _saved(name: str, folder: Path) -> Any:
    """Stock PEFT must itself save and load what we are to be held to."""
    model = tiny.build(name)
    model.save_pretrained(folder / "base")
    vocabulary().save_pretrained(folder / "base")

    def base() -> Any:
        loaded, report = type(model).from_pretrained(
            folder / "base", dtype=torch.float32, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError("It does not load what it saved.")
        return loaded

    loaded, head = base(), model.get_output_embeddings()
    linear = [
        key
        for key, module in model.named_modules()
        if isinstance(module, torch.nn.Linear | Conv1D)
        and module is not head
        and "router" not in key
    ]
    # PEFT turns these down in state-space layers.
    targets = [key for key in linear if not key.endswith(("mixer.out_proj", "mamba.out_proj"))]
    stacked = [k for k, p in model.named_parameters() if p.ndim == 3 and k.endswith("_proj")]
    # Beside experts, it takes a dense layer's gate_proj and the like for theirs when it loads.
    targets = [key for key in targets if not (stacked and key.endswith(MLP))]
    config = LoraConfig(r=2, target_modules=targets, target_parameters=stacked or None)
    adapted = get_peft_model(loaded, config)
    for parameter in adapted.parameters():
        if parameter.requires_grad:
            parameter.data += 0.1 * torch.randn_like(parameter)
    adapted.save_pretrained(folder / "adapter")
    stock = PeftModel.from_pretrained(
        base(), folder / "adapter", strict_adapter_check="error"
    ).eval()
    stock.generate(input_ids=torch.tensor([[5, 6]]), max_new_tokens=2, pad_token_id=0)
    return stock


@torch.no_grad()
def _log_probs(stock: Any, row: Example) -> torch.Tensor:
    logits = stock(input_ids=torch.tensor([row.tokens]), use_cache=False).logits[0]
    found = logits[len(row.prompt) - 1 : -1].float().log_softmax(-1)
    return found[torch.arange(len(row.answer)), torch.tensor(row.answer)]


def _edit(stock: Any, folder: Path) -> str:
    models = Models(open_adapter(folder / "adapter"), str(folder / "base"), None, "cpu", "float32")
    drawn = [tuple(torch.randint(5, 900, (length,)).tolist()) for length in LENGTHS]
    rows = [Example((7, 8, *tokens[:-3]), tokens[-3:]) for tokens in drawn]

    def compare(runner: Any) -> None:
        for row, ours in zip(rows, token_log_probs(runner, rows), strict=True):
            if not (gap := (ours - _log_probs(stock, row)).abs().max()) <= TOLERANCE:
                raise ValueError(f"A row of {len(row)} tokens is {gap:.3g} nats from stock PEFT.")

    compare(models.runner)
    answers(models.runner, models.encoder, rows[:2], extra=1)
    forget, retain = (
        [Probe(f"{word} {n}?", (f"No {n}",)) for n in range(2)] for word in ("a", "b")
    )
    task = Task.of(models, forget, retain)
    task.general = task.retain
    cut = apply_recipe(task, (Step("wide-cut", {"directions": 2, "strength": 1}),))
    facts = [[row] for row in task.forget]
    deletion = Deletion(task, facts)
    deletion.targets = {row: m - 0.5 for row, m in margins(task.runner, task.forget).items()}
    deletion.push(facts)
    pushed = models.adapter.read()
    trained = apply_recipe(task, (Step("polish", {"steps": 1}),), pushed)
    for before, after in ((models.adapter.original, cut), (cut, pushed), (pushed, trained)):
        if all(torch.equal(before[key], after[key]) for key in before):
            raise ValueError("An edit changed nothing.")
    edited = models.write(trained, folder / "edited")
    stock.load_adapter(edited.path, "default", strict_adapter_check="error")
    compare(models.load(edited))
    return "batched" if models.runner.packed else "one row at a time"
