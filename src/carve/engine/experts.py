"""LoRA on stacked experts, computed so that each token's inner activation can be seen.

PEFT adds B·A to a copy of every expert's weights in each pass, which leaves nothing to trace.
"""

from functools import partial
from typing import Any

import torch
from peft.tuners.lora import ParamWrapper
from torch import Tensor


def open_experts(model: Any) -> None:
    """For experts with transformers' common interface, and only where the result is PEFT's."""
    wrappers = [module for module in model.modules() if isinstance(module, ParamWrapper)]
    for outer in set(wrappers) - {wrapper.base_layer for wrapper in wrappers}:
        experts = outer.get_base_layer()
        if (
            hasattr(experts, "has_gate")
            and hasattr(experts, "down_proj")
            and outer.num_experts == len(experts.down_proj)
        ):
            own = {w.parameter_name: w for w in outer.modules() if isinstance(w, ParamWrapper)}
            if _agrees(outer, ours := partial(_forward, experts, own)):
                outer.forward = ours


@torch.no_grad()
def _agrees(stock: Any, ours: Any) -> bool:
    experts = stock.get_base_layer()
    down = experts.down_proj
    if type(down) is not torch.nn.Parameter or not down.is_floating_point():
        return False
    shape = len(down), down.shape[2 if experts.is_transposed else 1]
    states = torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(down)
    routed = torch.arange(len(down), device=down.device)[:, None], down.new_ones(len(down), 1)
    expected = stock(states, *routed).float()
    return bool((ours(states, *routed) - expected).norm() <= 0.03 * expected.norm())


def _forward(experts: Any, wrappers: dict[str, Any], *given: Tensor, **named: Tensor) -> Tensor:
    states, chosen, weights = (*given, *named.values())
    first = "gate_up_proj" if experts.has_gate else "up_proj"
    inner = None
    if first in wrappers:
        a = wrappers[first].lora_A["default"]
        inner = a(states.to(a.weight)).unflatten(1, (len(experts.down_proj), -1))

    def project(name: str, expert: int, inputs: Tensor, z: Tensor | None) -> Tensor:
        weight, wrapper = getattr(experts, name)[expert], wrappers.get(name)
        outputs = inputs @ (weight if experts.is_transposed else weight.T)
        if wrapper:
            a, b = (factor["default"].weight for factor in (wrapper.lora_A, wrapper.lora_B))
            if z is None:
                z = inputs.to(a) @ a.unflatten(0, (wrapper.num_experts, -1))[expert].T
            update = z @ b.unflatten(1, (-1, wrapper.num_experts))[..., expert].T
            outputs = outputs + (wrapper.scaling["default"] * update).to(outputs)
        return outputs + getattr(experts, f"{name}_bias")[expert] if experts.has_bias else outputs

    total = torch.zeros_like(states)
    for expert in chosen.unique().tolist():
        # Some routers also have experts that compute nothing.
        if expert < len(experts.down_proj):
            tokens, places = torch.where(chosen == expert)
            up = project(
                first, expert, states[tokens], None if inner is None else inner[tokens, expert]
            )
            gated = experts._apply_gate(up) if experts.has_gate else experts.act_fn(up)
            down = project("down_proj", expert, gated, None) * weights[tokens, places, None]
            total = total.index_add(0, tokens, down.to(total))
    return total
