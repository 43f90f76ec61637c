"""What an operator does, and what the server does when things go wrong."""

import json
import random
import re
import signal
import sqlite3
import subprocess
import threading

import grpc
import pytest
from dumps import simple
from harness import (
    ANY_PORTS,
    BIN,
    ROOT,
    SAMPLES,
    Server,
    answer,
    environment,
    fleetprof,
    run,
    wait_for,
)
from rpc import Client

MLP = SAMPLES / "mlp_x10.etdp"
NOISE = random.Random(1)


def heavy(size=200_000):
    """A run that cannot be compressed: a dump with stale bytes after it."""
    return simple() + NOISE.randbytes(size)


def ids(server, *flags):
    return [run["id"] for run in server.runs(*flags)]


def disk_use(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("program", ["fleetprof", "fleetprof-agent"])
def test_every_command_has_help_with_an_example(program):
    pending, seen = [[]], 0
    while pending:
        words = pending.pop()
        pending += [[*words, w] for w in run(program, "__complete", *words, "").stdout.split()]
        if words:
            assert re.search(rf"Example:\n.*{program} ", run(program, *words, "--help").stdout)
            seen += 1
    assert seen >= 5


def test_flags_and_values_complete():
    assert fleetprof("__complete", "runs", "--wh").stdout == "--where\n"
    assert fleetprof("__complete", "export", "--to", "c").stdout.split() == ["chrome", "csv"]


def test_flags_win_over_the_environment_and_that_over_the_file(tmp_path):
    config = tmp_path / "server.toml"
    config.write_bytes(
        b'\xef\xbb\xbfallow_host = [\r\n  "file.test",  # a, b\r\n  "b.test",\r\n]\r\n\r\n'
        b'Max-Age = "9d"\r\nmax-rate = 5_000\r\ninsecure = false\r\npin = ["a=#1,b=2"]\r\n'
    )

    def allowed(*flags, **env):
        with Server(tmp_path / "data", "--config", config, *flags, env=env) as server:
            hosts = ("file.test", "b.test", "env.test", "flag.test")
            return [h for h in hosts if server.http("/healthz", headers={"Host": h})[0] == 200]

    assert allowed() == ["file.test", "b.test"]
    assert allowed(FLEETPROF_ALLOW_HOST="env.test") == ["env.test"]
    assert allowed("--allow-host", "flag.test", FLEETPROF_ALLOW_HOST="env.test") == ["flag.test"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("max_ago = 3", "max_ago"),
        ("max-rate = 'x'", "max-rate"),
        ("[tls]\ncert = 'a'", "sections"),
        ("\nmax-age = 9d", "line 2"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, line, cause):
    (tmp_path / "a.toml").write_text(line)
    message = fleetprof("serve", "--config", "a.toml", cwd=tmp_path, status=2).stderr
    assert "a.toml" in message
    assert cause in message


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--max-age", "6M", "minutes or months"),
        ("--max-age", "6m", "minutes or months"),
        ("--max-age", "6m ", "minutes or months"),
        ("--max-size", "100", "give a unit"),
        ("--max-in-flight", "512", "give a unit"),
        ("--max-connections", "1", "from 2 to 1000000"),
    ],
)
def test_a_limit_that_would_cost_every_run_is_refused(tmp_path, flag, value, cause):
    assert cause in fleetprof("serve", "--data", tmp_path, *ANY_PORTS, flag, value, status=2).stderr


def test_the_pages_address_is_not_taken_for_the_servers(server):
    assert "HOST:PORT" in fleetprof("runs", "--server", server.url, status=2).stderr


def test_admin_goes_where_its_flags_say(server, tmp_path):
    def count(*flags, **env):
        return answer("admin", "check", *flags, env=env)["run_count"]

    server.push(MLP)
    with Server(tmp_path / "empty") as empty:
        assert count("--server", server.address, FLEETPROF_DATA=empty.data) == 1
        assert count("--data", server.data, FLEETPROF_SERVER=empty.address) == 1
        assert count(FLEETPROF_DATA=server.data) == 1


def test_a_second_server_is_kept_out(server):
    refusal = fleetprof("serve", "--data", server.data, *ANY_PORTS, status=2)
    assert str(server.data) in refusal.stderr


def test_retention_by_age_spares_pinned_builds(tmp_path):
    flags = "--max-age", "2s", "--retention-interval", "100ms", "--pin", "build=1"
    with Server(tmp_path / "data", *flags) as server:
        (pinned,) = server.push(MLP, "--build", 1)
        server.push(MLP, "--build", 2, "--attach", SAMPLES / "mlp.bpte")
        wait_for(lambda: ids(server) == [pinned["id"]])
        assert server.answer("admin", "check")["problem_count"] == 0


def test_retention_by_size_keeps_the_newest_and_returns_the_space(tmp_path):
    with Server(tmp_path / "data", "--max-size", "3MB", "--retention-interval", "100ms") as server:
        client = Client(server.address)
        for number in range(60):
            client.call("Ingest/Push", id=f"r{number}", payload=heavy())
        wait_for(lambda: len(ids(server)) <= 15 and disk_use(server.data) < 4e6)
        kept = ids(server)
        assert len(kept) >= 10
        assert kept == [f"r{59 - n}" for n in range(len(kept))]


def test_delete_frees_what_only_those_runs_used(server):
    program = SAMPLES / "convnet.pte"
    (old,) = server.push(SAMPLES / "convnet_x10.etdp", "--model", "old", "--attach", program)
    sha = old["artifacts"][0]["sha256"]
    assert Client(server.address).download("Query/DownloadArtifact", sha256=sha)
    (kept,) = server.push(MLP, "--model", "new")
    assert server.answer("admin", "delete", "--where", "model=old", "--dry-run")["run_count"] == 1
    assert "selector" in server.fleetprof("admin", "delete", status=2).stderr
    assert len(ids(server)) == 2
    assert server.answer("admin", "delete", "--where", "model=old")["run_count"] == 1
    assert ids(server) == [kept["id"]]
    Client(server.address).fails("NOT_FOUND", "Query/DownloadArtifact", sha256=sha)


def test_a_backup_during_ingest_restores_whole(server, tmp_path):
    (first,) = server.push(MLP, "--attach", SAMPLES / "mlp.bpte")
    done = threading.Event()
    pushes = ({"run": {"payload": simple(100 + n)}} for n, _ in enumerate(iter(done.is_set, True)))
    answers = Client(server.address).stream("Ingest/PushStream", pushes)
    acknowledged = {next(answers).stored.run.id for _ in range(50)}
    copied = answer("admin", "backup", "copy", "--data", server.data, cwd=tmp_path)["run_count"]
    done.set()
    answers.cancel()

    assert (
        "empty"
        in fleetprof("admin", "restore", tmp_path / "copy", "--data", server.data, status=2).stderr
    )
    fleetprof("admin", "restore", tmp_path / "copy", "--data", tmp_path / "restored")
    checked = answer("admin", "check", "--data", tmp_path / "restored")
    assert (checked["run_count"], checked["artifact_count"], checked["problems"]) == (copied, 1, [])
    with Server(tmp_path / "restored") as restored:
        assert set(ids(restored)) >= acknowledged | {first["id"]}


def test_check_finds_a_damaged_original_and_artifact(server):
    payload = heavy(2000)
    Client(server.address).call("Ingest/Push", id="victim", payload=payload)
    server.push(MLP, "--attach", SAMPLES / "mlp.bpte")
    assert server.stop() == 0
    (database,) = server.data.glob("*.db")
    sqlite3.connect(database).execute("PRAGMA wal_checkpoint(TRUNCATE)").connection.close()
    content = database.read_bytes()
    assert payload[-40:-20] in content
    database.write_bytes(content.replace(payload[-40:-20], b"x" * 20))
    (artifact,) = (path for path in server.data.glob("artifacts/**/*") if path.is_file())
    artifact.chmod(0o600)
    artifact.write_bytes(b"rotten")
    problems = answer("admin", "check", "--data", server.data, status=1)["problems"]
    assert any("victim" in problem for problem in problems)
    assert any(artifact.name[:64] in problem for problem in problems)


def test_a_full_disk_stops_acknowledgements_until_space_returns(small_disk):
    with small_disk("disk", "8m") as disk, disk.server() as server:
        disk.fill(leaving=2 << 20)
        client = Client(server.address)
        stored = []
        with pytest.raises(grpc.RpcError) as full:
            for number in range(99):
                stored.insert(
                    0, client.call("Ingest/Push", id=f"r{number}", payload=heavy()).run.id
                )
        assert full.value.code().name == "UNAVAILABLE"
        assert (server.http("/readyz")[0], server.http("/healthz")[0]) == (503, 200)
        assert server.metrics()["fleetprof_store_writable"] == 0
        assert ids(server) == stored != []

        disk.free()
        wait_for(lambda: server.http("/readyz")[0] == 200)
        client.call("Ingest/Push", id="later", payload=heavy())
        assert ids(server) == ["later", *stored]
        assert server.answer("admin", "check")["problem_count"] == 0


def test_sigterm_answers_every_run_that_it_stored(server):
    following = Client(server.address).stream("Query/FollowRuns", [{}])
    next(following)
    pushes = ({"run": {"payload": simple(100 + n)}} for n in range(10**6))
    acknowledged = set()
    with pytest.raises(grpc.RpcError) as ended:
        for stored in Client(server.address).stream("Ingest/PushStream", pushes):
            acknowledged.add(stored.stored.run.id)
            if len(acknowledged) == 100:
                server.process.terminate()
    assert ended.value.code().name == "UNAVAILABLE"
    assert server.process.wait() == 0
    assert set(ids(server.start())) == acknowledged


def test_the_log_is_one_json_object_a_line(server):
    Client(server.address).fails("INVALID_ARGUMENT", "Ingest/Push", payload=b"x", source_name='\n"')
    server.stop()
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert [line["message"] for line in lines[:2]] == ["serving", "run refused"]


def test_the_demonstration_ends_with_a_verdict(tmp_path):
    flags = "--data", tmp_path / "data", *ANY_PORTS
    for _ in range(2):
        with subprocess.Popen(
            [ROOT / "scripts/run", *flags],
            env=environment(FLEETPROF_BIN=BIN),
            stdout=subprocess.PIPE,
            text=True,
        ) as demonstration:
            text = ""
            while "Ctrl-C" not in text and (line := demonstration.stdout.readline()):
                text += line
            demonstration.send_signal(signal.SIGTERM)
        assert re.search(r"experiment.*Regressed.*linear.*\$ fleetprof ops", text, re.DOTALL)
        assert re.search(r"Regressed.*at instruction 5.*7 launches", text, re.DOTALL)
        assert demonstration.returncode == 0
