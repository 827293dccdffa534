import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.hub import CLIENT_ENVIRONMENT, serve_hub

HUB = pytest.StashKey()


def pytest_configure(config):
    """The Hub's client reads its endpoint when it is imported, so the stand-in starts before any test is collected."""
    stack = ExitStack()
    config.add_cleanup(stack.close)
    root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    config.stash[HUB] = stack.enter_context(serve_hub(root / "hub"))
    for name in [name for name in os.environ if name.startswith(("HF_", "HUGGINGFACE_"))]:
        del os.environ[name]
    os.environ.update(CLIENT_ENVIRONMENT, HF_ENDPOINT=config.stash[HUB].url, HF_HOME=str(root / "home"))


@pytest.fixture
def hub(pytestconfig):
    """An empty Hub on loopback, which the client of this process and of its children talks to."""
    loopback = pytestconfig.stash[HUB]
    loopback.reset()
    yield loopback
    assert not loopback.stats()["unknown"]
