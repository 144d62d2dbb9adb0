"""Choose a device and a dtype, and cope with running out of memory."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import psutil
import torch
from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size

from carve.errors import BadInput, first_line
from carve.progress import log


def choose_device(asked: str) -> torch.device:
    if asked == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        torch.zeros(1, device=asked).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise BadInput(f"The device {asked!r} cannot be used: {first_line(error)}") from error
    return torch.device(asked)


def choose_dtype(asked: str, device: torch.device) -> torch.dtype:
    if asked != "auto":
        return getattr(torch, asked)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    # Without these instructions a CPU emulates bf16, which is slower than fp32.
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return torch.bfloat16
    return torch.float32


def out_of_memory(error: Exception) -> bool:
    return (
        isinstance(error, torch.OutOfMemoryError | MemoryError)
        or should_reduce_batch_size(error)
        or "MPS backend out of memory" in str(error)
    )


def halving[Row, Outcome](
    work: Callable[[Sequence[Row]], list[Outcome]], rows: Sequence[Row]
) -> list[Outcome]:
    """Do the work on all rows at once or, when memory runs out, on each half."""
    try:
        return work(rows)
    except (RuntimeError, MemoryError) as error:
        if not out_of_memory(error) or len(rows) == 1:
            raise
    # Outside the handler, whose traceback would keep the failed batch's tensors alive.
    clear_device_cache(garbage_collection=True)
    log.info("Out of memory on %d rows; halving the batch", len(rows))
    middle = len(rows) // 2
    return halving(work, rows[:middle]) + halving(work, rows[middle:])


def spare_bytes(model: Any) -> float:
    """What the fullest device has beside the model's weights."""
    weights = Counter[torch.device]()
    for parameter in model.parameters():
        weights[parameter.device] += parameter.nbytes
    return min(_capacity(device) - held for device, held in weights.items())


def _capacity(device: torch.device) -> float:
    if device.type != "cuda":
        return psutil.virtual_memory().total
    share = torch.cuda.get_per_process_memory_fraction(device)
    return share * torch.cuda.get_device_properties(device).total_memory
