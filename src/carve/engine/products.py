"""Faster forward passes for a model's linear layers. Each gives the stock layer's result."""

from types import MethodType
from typing import Any

import torch
from peft.tuners import lora
from torch import Tensor, nn

LARGE_MATRIX = 2**21
"""From this many weights on, oneDNN gains more than the copies to and from its layout cost."""


def speed_up(model: nn.Module) -> None:
    for module in model.modules():
        if _is_plain_lora(module):
            module.forward = MethodType(_fused_forward, module)
        elif _suits_onednn(module):
            module.forward = MethodType(_onednn_forward, module)


def _is_plain_lora(module: Any) -> bool:
    if type(module) is not lora.Linear or module.lora_variant or module.lora_bias["default"]:
        return False
    # fp16 keeps PEFT's own fp32 arithmetic, since A·h can overflow.
    return module.weight.dtype != torch.float16


def _fused_forward(layer: lora.Linear, inputs: Tensor) -> Tensor:
    """PEFT's sum, without its fp32 copies of the input and the output."""
    output = layer.base_layer(inputs)
    a, b = layer.lora_A["default"].weight, layer.lora_B["default"].weight
    inner = nn.functional.linear(inputs.to(output.device), a.to(output))
    rows = output.view(-1, output.shape[-1])
    if torch.is_grad_enabled():
        rows = rows.clone()  # Backpropagating through a view that was written to is slower.
    rows.addmm_(inner.flatten(0, -2), b.to(output).T, alpha=layer.scaling["default"])
    return rows.view_as(output)


def _suits_onednn(module: nn.Module) -> bool:
    # A forward of its own is accelerate's, which moves offloaded weights.
    if type(module) is not nn.Linear or "forward" in vars(module):
        return False
    weight = module.weight
    return (
        torch.backends.mkl.is_available()
        and torch.backends.mkldnn.is_available()
        and type(weight) is nn.Parameter
        and weight.is_cpu
        and weight.dtype == torch.float32
        and weight.numel() >= LARGE_MATRIX
    )


def _onednn_forward(layer: nn.Linear, inputs: Tensor) -> Tensor:
    """Torch gives float32 products to MKL, which is slow on a large matrix on AMD's cores."""
    if not inputs.numel():
        return nn.Linear.forward(layer, inputs)
    rows = inputs.reshape(-1, layer.in_features).to_mkldnn()
    return nn.Linear.forward(layer, rows).to_dense().view(*inputs.shape[:-1], -1)
