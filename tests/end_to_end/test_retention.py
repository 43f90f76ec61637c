"""Deleting takes what was asked for and no more, and works when it is needed most."""

import hashlib
import json
import random
import re
import subprocess
import time

import grpc
import pytest
from dumps import simple
from harness import BIN, SAMPLES, Server, wait_for
from rpc import Client, in_pieces

MLP = SAMPLES / "mlp_x10.etdp"
OFTEN = "--retention-interval", "100ms"


def noise(size, seed=1):
    return random.Random(seed).randbytes(size)


def deleted(server, what):
    """The sum of a field over the log's lines on retention."""
    lines = map(json.loads, server.log.read_text().splitlines())
    return sum(int(line[what]) for line in lines if line["message"] == "retention deleted")


def test_a_file_that_cannot_fit_is_refused_and_costs_no_run(tmp_path):
    with Server(tmp_path / "data", "--max-size", "2MB", *OFTEN) as server:
        kept = server.push(MLP)
        large = tmp_path / "large.debug.bin"
        large.write_bytes(noise(3_000_000))
        for words in (
            ["attach", large, "--where", "model=none"],
            ["push", SAMPLES / "mlp_outputs.etdp", "--attach", large],
        ):
            assert "--max-size" in server.fleetprof(*words, status=2).stderr
        pieces = in_pieces(simple() + noise(3_000_000))
        (refusal,) = Client(server.address).stream("Ingest/PushStream", pieces)
        assert "--max-size" in refusal.error
        assert server.runs() == kept
        assert server.metrics()["fleetprof_store_artifact_bytes"] == 0


def test_unused_files_go_first_and_each_deletion_is_logged_and_counted(tmp_path):
    with Server(tmp_path / "data", "--max-size", "2MB", *OFTEN) as server:
        client = Client(server.address)
        kept = server.push(MLP)
        for seed in range(2):
            data = noise(1_200_000, seed)
            client.call("Ingest/UploadArtifact", sha256=hashlib.sha256(data).hexdigest(), data=data)
        wait_for(lambda: server.metrics()["fleetprof_store_artifact_bytes"] < 2e6)
        assert server.runs() == kept

        for seed in range(15):
            client.call("Ingest/Push", payload=simple() + noise(200_000, seed))
        by_size = 'fleetprof_retention_deleted_runs_total{reason="size"}'
        files = "fleetprof_retention_deleted_artifacts_total"
        wait_for(lambda: server.metrics()[files] == deleted(server, "unused_artifacts") == 2)
        wait_for(
            lambda: (
                server.metrics()[by_size]
                == deleted(server, "runs_by_size")
                == 16 - len(server.runs())
                > 0
            )
        )


@pytest.mark.parametrize("filled_by", ["runs", "another program"])
@pytest.mark.parametrize("how", ["server", "no server", "retention"])
def test_deleting_makes_room_on_a_full_disk(small_disk, filled_by, how):
    # The first runs take 7 MB, and SQLite's log up to 17 MB beside them.
    with small_disk("disk", "32m") as disk:
        server = disk.server()
        with server:
            client = Client(server.address)

            def push(number, size):
                labels = {"model": "kept" if number % 10 == 9 else "old"}
                return {"labels": labels, "payload": simple() + noise(size, number)}

            small = ({"run": push(number, 3000)} for number in range(1500))
            assert all(a.code == 0 for a in client.stream("Ingest/PushStream", small))
            if filled_by == "runs":
                with pytest.raises(grpc.RpcError):
                    for number in range(200):
                        client.call("Ingest/Push", **push(number, 300_000))
            kept = server.runs("--where", "model=kept")
            if how != "server":
                server.stop()
            disk.fill()
            if how == "server":
                server.fleetprof("admin", "delete", "--where", "model=old")
            elif how == "no server":
                words = "admin", "delete", "--where", "model=old", "--data", server.data
                subprocess.run([*disk.prefix, BIN / "fleetprof", *words], check=True)
                server.start()
            else:
                server.flags = ["--max-age", "1ms", "--pin", "model=kept", *OFTEN]
                server.start()
            wait_for(lambda: server.metrics()["fleetprof_store_disk_free_bytes"] > 2e6, timeout=30)
            wait_for(lambda: server.runs() == kept and server.http("/readyz")[0] == 200)
            server.push(MLP, "--model", "kept")
            assert server.answer("admin", "check")["problems"] == []


def test_delete_refuses_what_may_select_more_than_was_meant(server):
    kept = server.push(MLP, "--model", "m")
    for flags, cause in [
        *((["--until", zero], "not a time") for zero in ("0", "0d", "0.0s", " 0 ")),
        (["--until", "6m"], "minutes or months"),
        (["--until", "9999030114"], "still to come"),
        (["--until", int(time.time()) + 86400], "still to come"),
        (["--since", "000000000"], "say which runs"),
        (["--where", "model=m", "--until", ""], "--until"),
        (["--where", "model=m", "--since", ""], "--since"),
        (["--where", "", "--since", "1d"], "--where"),
        (["--where", "{}", "--since", "1d"], "--where"),
        (["--where", "build="], "no value"),
        (["--where", "model!="], "no value"),
    ]:
        assert cause in server.fleetprof("admin", "delete", *flags, status=2).stderr, flags
    Client(server.address).fails("INVALID_ARGUMENT", "Admin/DeleteRuns", selection={"since": {}})
    assert server.http("/api/v1/ListRuns?selection.until=0")[0] == 400
    assert server.runs() == kept
    flags = "--where", 'build=""', "--since", "6min"
    assert server.answer("admin", "delete", *flags)["run_count"] == 1


def test_delete_forgets_only_the_devices_that_it_selected(server):
    def devices():
        found = (re.search(r'last_seen.*device="(\w+)"', series) for series in server.metrics())
        return {match[1] for match in found if match}

    for device in ("idle", "reporting", "broken"):
        Client(server.address).call("Ingest/Heartbeat", labels={"device": device})
    for device in ("reporting", "passing", "busy"):
        server.push(MLP, "--model", "x", "--device", device)
    for device in ("busy", "broken"):
        server.push(MLP, "--model", "y", "--device", device)
    server.fleetprof("admin", "delete", "--where", "model=x")
    assert devices() == {"idle", "reporting", "broken", "busy"}
    server.fleetprof("admin", "delete", "--where", "device=broken")
    assert devices() == {"idle", "reporting", "busy"}
