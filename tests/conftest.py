import pytest
import torch
from worlds import World

from stages import tiny_model


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A tiny chat model, and an adapter on it that knows two companies."""
    folder = tmp_path_factory.mktemp("world")
    tiny_model.build(folder / "base")
    return World.teach(folder)


@pytest.fixture(scope="session")
def erased(world):
    return world.erase(world.folder / "erased")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
