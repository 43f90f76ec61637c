import os

import pytest
from harness import CORPUS, Server


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        message = f"no corpus at {CORPUS}; set FLEETPROF_CORPUS"
        if os.environ.get("CI") == "true":
            pytest.fail(message)
        pytest.skip(message)
    return CORPUS


@pytest.fixture(autouse=True)
def own_default_spool(tmp_path_factory, monkeypatch):
    """Keeps the runs of a test out of the user's default spool, and of other tests."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "data") as running:
        yield running
