import copy

import pytest
import torch
from torch import nn

from carve.engine import products


@pytest.mark.parametrize("shape", [(48,), (5, 48), (1, 7, 48), (1, 0, 48)])
@pytest.mark.parametrize("bias", [False, True])
def test_a_large_layer_gives_the_stock_outputs_and_gradients(monkeypatch, shape, bias):
    monkeypatch.setattr(products, "LARGE_MATRIX", 48 * 32)
    torch.manual_seed(0)
    stock = nn.Linear(48, 32, bias=bias)
    fast = copy.deepcopy(stock)
    products.speed_up(fast)
    inputs = torch.randn(shape, requires_grad=True)

    def results(layer):
        outputs = layer(inputs)
        return outputs, torch.autograd.grad(outputs.sin().sum(), [inputs, *layer.parameters()])

    assert ("forward" in vars(fast)) == torch.backends.mkl.is_available()
    torch.testing.assert_close(results(fast), results(stock), atol=1e-4, rtol=1e-4)


def test_small_and_half_precision_layers_stay_as_they_are(monkeypatch):
    monkeypatch.setattr(products, "LARGE_MATRIX", 48 * 32)
    layers = nn.ModuleList([nn.Linear(48, 31), nn.Linear(48, 32).bfloat16()])
    products.speed_up(layers)
    assert not any("forward" in vars(layer) for layer in layers)
