"""Every test uses the package as pip installs it from a wheel, and runs outside the checkout."""

import os
import sys

import pytest
from harness import Server
from wheels import INSTALLED

sys.path.insert(0, str(INSTALLED))


@pytest.fixture(autouse=True)
def own_surroundings(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("FLEETPROF_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(INSTALLED))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "data") as running:
        yield running


@pytest.fixture
def client(server):
    import fleetprof

    with fleetprof.Client(server.address) as connected:
        yield connected
