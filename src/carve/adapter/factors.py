"""The LoRA factors of a loaded adapter, as plain tensors."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import torch
from peft.tuners.lora import LoraLayer, ParamWrapper
from peft.utils.integrations import dequantize_module_weight
from torch import Tensor, nn

from carve.errors import BadInput

Factors = dict[str, Tensor]
"""Every editable tensor of an adapter, under its key and in its dtype in the adapter's file."""


@dataclass(frozen=True, eq=False)
class Site:
    """One linear layer with a LoRA update of scale·B·A."""

    key: str
    module: LoraLayer

    @property
    def a(self) -> nn.Parameter:
        return self.module.lora_A["default"].weight

    @property
    def b(self) -> nn.Parameter:
        return self.module.lora_B["default"].weight

    @property
    def kind(self) -> str:
        return self.module.parameter_name if self.on_parameter else self.key.rpartition(".")[2]

    @property
    def on_parameter(self) -> bool:
        """As for experts, whose factors lie stacked in A and B."""
        return isinstance(self.module, ParamWrapper)

    @property
    def tap(self) -> nn.Module:
        """Where the site's input can be read."""
        return self.module.lora_A["default"] if self.on_parameter else self.module

    @property
    def scaled_b(self) -> Tensor:
        """What takes A·h to the output. DoRA scales each row too, and `set_a` keeps that scale."""
        rows = (self._magnitude / self._row_norms())[:, None] if self._has_magnitude else 1
        return self.module.scaling["default"] * rows * self.b

    def inner_slope(self, slope: Tensor) -> Tensor:
        """At A·h, from that at the tap's output."""
        return slope if self.on_parameter else slope @ self.scaled_b.to(slope)

    def parameters(self) -> Iterator[tuple[str, nn.Parameter]]:
        yield f"{self.key}.lora_A.weight", self.a
        yield f"{self.key}.lora_B.weight", self.b
        if self._has_magnitude:
            yield f"{self.key}.lora_magnitude_vector", self._magnitude

    def set_a(self, a: Tensor) -> None:
        self._set(self.a, a)

    def set_b(self, b: Tensor) -> None:
        self._set(self.b, b)

    @torch.no_grad()
    def clear(self) -> None:
        """Leave the base layer as it was before the adapter."""
        self.b.zero_()
        if self._has_magnitude:
            self._magnitude.copy_(self._row_norms())

    @torch.no_grad()
    def _set(self, factor: nn.Parameter, value: Tensor) -> None:
        if not self._has_magnitude:
            factor.copy_(value)
            return
        # DoRA divides each row by its norm. Unless the magnitude follows the norm, a change to a
        # factor would rescale the base weights too.
        before = self._row_norms()
        factor.copy_(value)
        self._magnitude.mul_(self._row_norms() / before)

    @property
    def _has_magnitude(self) -> bool:
        return bool(self.module.use_dora.get("default"))

    @property
    def _magnitude(self) -> nn.Parameter:
        return self.module.lora_magnitude_vector["default"].weight

    def _row_norms(self) -> Tensor:
        weight = dequantize_module_weight(self.module.get_base_layer()).float()
        if self.module.fan_in_fan_out:
            weight = weight.T
        return (weight + self.module.scaling["default"] * self.b @ self.a).norm(dim=1)


class EditableAdapter:
    """Ties the layers of a loaded adapter to the tensors of its file."""

    def __init__(self, model: nn.Module, stored: Mapping[str, Tensor]) -> None:
        self.stored = dict(stored)
        self.sites = [
            Site(self._stored_key(name, module), module)
            for name, module in model.named_modules()
            if isinstance(module, LoraLayer)
            and "default" in module.lora_A
            and isinstance(module.lora_A["default"], nn.Linear)
        ]
        self.parameters = {key: p for site in self.sites for key, p in site.parameters()}
        self.original: Factors = {key: self.stored[key] for key in self.parameters}

    @property
    def typical_b(self) -> float:
        """B starts at zero, so this is how far training moved an entry."""
        b = [tensor.flatten() for key, tensor in self.original.items() if ".lora_B." in key]
        return float(torch.cat(b).float().square().mean().sqrt())

    def untaught(self, seed: int) -> Factors:
        """Loads PEFT's initialisation."""
        generator = torch.Generator().manual_seed(seed)
        for site in self.sites:
            uniform = 2 * torch.rand(site.a.shape, generator=generator) - 1
            site.set_a(uniform / site.a.shape[1] ** 0.5)
            site.clear()
        return self.read()

    def read(self) -> Factors:
        """Rounded to the file's dtype, so that what is tried is what would ship."""
        return {
            key: parameter.detach().to("cpu", self.stored[key].dtype, copy=True)
            for key, parameter in self.parameters.items()
        }

    @torch.no_grad()
    def load(self, factors: Mapping[str, Tensor]) -> None:
        for key, parameter in self.parameters.items():
            parameter.copy_(factors[key])

    def _stored_key(self, name: str, module: LoraLayer) -> str:
        if f"{name}.lora_A.weight" in self.stored:
            return name
        # PEFT renames keys that were saved under an older module layout, as with Gemma 3. The
        # output must keep the input's names, and the values tell which is which.
        ending = ".".join(name.split(".")[-1:]) + ".lora_A.weight"
        loaded = module.lora_A["default"].weight.detach().cpu()
        found = [
            key
            for key, tensor in self.stored.items()
            if key.endswith(ending) and torch.equal(tensor.to(loaded.dtype), loaded)
        ]
        if len(found) != 1:
            raise BadInput(f"Cannot tell which tensor in the adapter's file belongs to {name}.")
        return found[0].removesuffix(".lora_A.weight")
