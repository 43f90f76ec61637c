"""Stores that each release wrote, which every later one must open."""

import gzip
import json
import tarfile

import pytest
from engines import Postgres
from harness import SAMPLES, Server
from store_fixtures import FIXTURES, TRACE

VERSIONS = sorted(path.name for path in FIXTURES.iterdir())


def check(server, version):
    expected = json.loads((FIXTURES / version / "expected.json").read_text())
    token = {"env": {"FLEETPROF_TOKEN": expected["token"]}}
    runs = server.runs(**token)
    assert [{key: run[key] for key in expected["runs"][0]} for run in runs] == expected["runs"]
    bearer = {"Authorization": "Bearer " + expected["token"]}
    originals = [server.http(f"/api/v1/DownloadRun?id={r['id']}", headers=bearer)[2] for r in runs]
    assert originals == [TRACE, (SAMPLES / "mlp_x10.etdp").read_bytes()]
    ops = server.answer("ops", "--where", "model=mlp", **token)["operators"]
    assert [row["total"] for row in ops] == expected["totals"] != []

    # A run is still known by its content, and new ones join it.
    status, _, body = server.http("/api/v1/push?model=trace", TRACE, bearer)
    assert (status, json.loads(body)["duplicate"]) == (200, True)
    server.push(SAMPLES / "mlp_x10.etdp", "--model", "mlp", "--build", "2", **token)
    checked = server.answer("admin", "check", **token)
    assert (checked["run_count"], checked["artifact_count"], checked["problems"]) == (3, 1, [])


@pytest.mark.parametrize("version", VERSIONS)
def test_sqlite(tmp_path, version):
    with tarfile.open(FIXTURES / version / "sqlite.tar.gz") as archive:
        archive.extractall(tmp_path / "data")
    with Server(tmp_path / "data") as server:
        check(server, version)


@pytest.mark.skipif(not Postgres.programs(), reason="PostgreSQL is not installed")
@pytest.mark.parametrize("version", VERSIONS)
def test_postgres(tmp_path, version):
    with Postgres() as postgres:
        url = postgres.new_database()
        script = gzip.decompress((FIXTURES / version / "postgres.sql.gz").read_bytes())
        postgres.sql(script.decode(), url.rpartition("/")[2], "fleetprof")
        with Server(tmp_path / "data", "--store", url) as server:
            check(server, version)
