"""Stores that each release wrote, which every later one must open."""

import contextlib
import gzip
import json
import sqlite3
import subprocess
import tarfile

import pytest
from harness import (
    ANY_PORTS,
    BIN,
    SAMPLES,
    Server,
    answer,
    environment,
    fleetprof,
    make_token,
    wait_for,
)
from store_fixtures import FIXTURES, TRACE

VERSIONS = sorted(path.name for path in FIXTURES.iterdir())
pytestmark = pytest.mark.parametrize("version", VERSIONS)


@pytest.fixture
def folder(tmp_path, version):
    with tarfile.open(FIXTURES / version / "sqlite.tar.gz") as archive:
        archive.extractall(tmp_path / "released")
    return tmp_path / "released"


@pytest.fixture
def database(postgres, version):
    name = postgres.new_database().rpartition("/")[2]
    script = gzip.decompress((FIXTURES / version / "postgres.sql.gz").read_bytes())
    postgres.sql(script.decode(), name, "fleetprof")
    return name


def query(folder, *statement):
    with contextlib.closing(sqlite3.connect(folder / "fleetprof.db")) as connection:
        return connection.execute(*statement).fetchall()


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


def check_folder(folder, version):
    with Server(folder) as server:
        check(server, version)
    assert query(folder, "SELECT name FROM builds ORDER BY received_us") == [("1",), ("2",)]


def check_database(tmp_path, postgres, database, version):
    with Server(tmp_path / "data", "--store", postgres.url(database)) as server:
        check(server, version)
    builds = "SELECT encode(name, 'escape') FROM fleetprof.builds ORDER BY received_us"
    assert postgres.sql(builds, database).split() == ["1", "2"]


def test_sqlite(folder, version):
    check_folder(folder, version)


def test_postgres(tmp_path, postgres, database, version):
    check_database(tmp_path, postgres, database, version)


def test_a_new_store_has_the_tables_of_a_migrated_one(tmp_path, folder, postgres, database):
    def of_sqlite(data):
        make_token(data, "any", "read")
        columns = "SELECT s.name, c.* FROM sqlite_schema s, pragma_table_info(s.name) c"
        keys = "SELECT s.name, c.* FROM sqlite_schema s, pragma_index_xinfo(s.name) c"
        return query(data, columns), query(data, keys)

    def of_postgres(url):
        fleetprof("admin", "token", "create", "any", "--role", "read", "--store", url)
        script = subprocess.check_output([postgres.bin / "pg_dump", "--schema-only", url])
        return [line for line in script.splitlines() if b"restrict " not in line]

    assert of_sqlite(tmp_path / "new") == of_sqlite(folder)
    assert of_postgres(postgres.new_database()) == of_postgres(postgres.url(database))


def test_a_backup_restores(tmp_path, folder, version):
    backup = tmp_path / "backup"
    backup.mkdir()
    query(folder, "VACUUM INTO ?", [str(backup / "fleetprof.db")])  # As `admin backup` does.
    (folder / "artifacts").rename(backup / "artifacts")
    fleetprof("admin", "restore", backup, "--keep-tokens", "--data", tmp_path / "restored")
    check_folder(tmp_path / "restored", version)


def test_a_copy_from_sqlite_is_whole_and_leaves_the_source_as_it_was(
    tmp_path, folder, postgres, version
):
    before = (folder / "fleetprof.db").read_bytes()
    url = postgres.new_database()
    assert answer("admin", "copy", "--from", folder, "--to", url)["verified_count"] == 2
    assert (folder / "fleetprof.db").read_bytes() == before
    assert list((folder / "scratch").iterdir()) == []
    check_database(tmp_path, postgres, url.rpartition("/")[2], version)


def test_a_copy_from_postgres_is_whole(tmp_path, postgres, database, version):
    fleetprof("admin", "copy", "--from", postgres.url(database), "--to", tmp_path / "copy")
    check_folder(tmp_path / "copy", version)


def test_a_kill_in_the_middle_of_postgres_migration_loses_nothing(
    tmp_path, postgres, database, version
):
    url = postgres.url(database)
    command = [BIN / "fleetprof", "serve", "--data", tmp_path / "data", "--store", url]
    command += ANY_PORTS
    waiting = "SELECT query FROM pg_stat_activity WHERE wait_event = 'transactionid'"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([postgres.bin / "psql", "-XqAt", url], **pipes) as obstacle:
        # The migration changes the other tables, and then waits to learn if this name is free.
        obstacle.stdin.write("BEGIN; CREATE TABLE fleetprof.policy (); SELECT 'held';\n")
        assert obstacle.stdout.readline() == "held\n"
        with subprocess.Popen(command, env=environment()) as server:
            try:
                wait_for(lambda: "ALTER TABLE runs" in postgres.sql(waiting))
            finally:
                server.kill()
    assert "v" + postgres.sql("SELECT version FROM fleetprof.format", database) == version
    check_database(tmp_path, postgres, database, version)


def test_a_server_of_that_release_cannot_write_after_the_migration(postgres, database, version):
    def begin_writing():
        script = f"SET search_path = fleetprof; SELECT require_format({version[1:]})"
        command = [postgres.bin / "psql", "-Xc", script, postgres.url(database)]
        return subprocess.run(command, capture_output=True, text=True, check=False).stderr

    assert begin_writing() == ""
    fleetprof("admin", "check", "--store", postgres.url(database))
    assert "upgrade this server" in begin_writing()
