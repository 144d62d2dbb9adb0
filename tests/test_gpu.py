"""The same code on CUDA. Skipped where there is none."""

import pytest
import torch
from worlds import PROBES, models_for

from carve.observe.answers import observe

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def test_cuda_gives_the_cpus_answers(world):
    loaded = [models_for(world.adapter, device=device) for device in ("cpu", "cuda")]
    probes = PROBES
    for runner in ("runner", "base"):
        cpu, gpu = (
            observe(getattr(models, runner), models.encoder, probes, True) for models in loaded
        )
        assert [seen.text for seen in gpu.values()] == [seen.text for seen in cpu.values()]
        assert [s.p for s in gpu.values()] == pytest.approx([s.p for s in cpu.values()], abs=1e-3)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_an_adapter_erased_on_cuda_passes_on_the_cpu(world, tmp_path, dtype):
    result = world.erase(tmp_path / "out", device="cuda", dtype=dtype)
    assert result.passed and world.verify(result.out, device="cpu").passed
