import socket

import pytest
from engines import Postgres
from harness import CORPUS, Server
from needs import require
from small_disk import SmallDisk


@pytest.fixture(scope="session")
def corpus():
    require(CORPUS.is_dir(), f"no corpus at {CORPUS}; set FLEETPROF_CORPUS")
    return CORPUS


@pytest.fixture(autouse=True)
def own_default_spool(tmp_path_factory, monkeypatch):
    """Keeps the runs of a test out of the user's default spool, and of other tests."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "data") as running:
        yield running


@pytest.fixture
def dead():
    """An address of ours at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(scope="module")
def postgres():
    require(Postgres.programs(), "PostgreSQL is not installed")
    with Postgres() as running:
        yield running


@pytest.fixture
def small_disk(tmp_path):
    if not SmallDisk.available(tmp_path):
        pytest.skip("a full disk needs user and mount namespaces")
    return lambda name, *size: SmallDisk(tmp_path / name, *size)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="run.log"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
