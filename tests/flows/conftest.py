import pytest
from flow_harness import make_toy_checkout


@pytest.fixture
def toy(tmp_path):
    return make_toy_checkout(tmp_path / "checkout")
