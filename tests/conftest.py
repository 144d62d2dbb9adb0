import pytest
import torch
from worlds import ROWS, World, teach

from studies import tiny_model


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A tiny chat model, and an adapter on it that knows two companies."""
    folder = tmp_path_factory.mktemp("world")
    tiny_model.build(folder / "base")
    return World.teach(folder)


@pytest.fixture(scope="session")
def hidden(world):
    return world.erase(world.folder / "hidden")


@pytest.fixture(scope="session")
def erased(world):
    return world.delete(world.folder / "erased")


@pytest.fixture(scope="session")
def retrained(world):
    rows = [row for (side, _), rows in ROWS.items() if side == "B" for row in rows]
    return teach(world.base, world.folder / "retrained", rows, r=12)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
