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


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "data") as running:
        yield running
