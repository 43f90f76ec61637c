"""fleetprof-agent watch, its spool, and the way from there to the servers."""

import contextlib
import gzip
import itertools
import json
import shutil
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from devices import dump, hashes, spool_status, stored, write_dumps
from harness import ROOT, SAMPLES, Server, agent, certificate, make_token, wait_for
from link import Link
from watched import Device


@pytest.fixture
def device(tmp_path):
    return Device(tmp_path)


def duplicates(server):
    return server.metrics().get('fleetprof_ingest_runs_total{result="duplicate"}', 0)


def test_each_dump_is_found_once_after_agent_and_server_are_killed(device, server):
    owed = write_dumps(device.dumps, range(10))
    with device.daemon(server.address, "--settle", "0s") as daemon:
        wait_for(lambda: stored(server) == owed)
        server.kill()
        owed += write_dumps(device.dumps, range(10, 20))
        wait_for(lambda: device.status()["spool_runs"] >= 10)
        daemon.kill()
        owed += write_dumps(device.dumps, range(20, 30))
        daemon.start()
        wait_for(lambda: device.status()["spool_runs"] >= 20)
        server.start()
        wait_for(lambda: device.status()["spool_runs"] == 0)
        assert daemon.stop() == 0
    assert stored(server) == sorted(owed)
    assert hashes(path.read_bytes() for path in device.dumps.iterdir()) == sorted(owed)
    before = duplicates(server)
    assert device.once(server.address).stdout == "0 runs sent, 0 set aside, 0 waiting\n"
    assert duplicates(server) == before


def test_labels_come_from_flags_the_sidecar_and_the_host(device, server):
    (device.dumps / "a.etdp").write_bytes((SAMPLES / "convnet_x10.etdp").read_bytes())
    sidecar = {"model": "convnet", "build": 40, "launch_id": "L", "attach": "convnet.pte"}
    (device.dumps / "a.fleetprof.json").write_text(json.dumps(sidecar))
    shutil.copy(SAMPLES / "convnet.pte", device.dumps)
    device.once(server.address, "--build", 41, "--remove")
    [run] = server.runs()
    assert run["labels"] == {"model": "convnet", "build": "41", "device": socket.gethostname()}
    assert run["context"]["launch_id"] == "L"
    assert [file["name"] for file in run["artifacts"]] == ["convnet.pte"]
    assert [path.name for path in device.dumps.iterdir()] == ["convnet.pte"]


def test_half_written_files_are_waited_for(device, server):
    with device.daemon(server.address, "--settle", "50ms"):
        (device.dumps / "closed.etdp").write_bytes(dump(1)[:5000])
        with (device.dumps / "open.etdp").open("wb", buffering=0) as still_open:
            still_open.write(dump(2)[:5000])
            later = write_dumps(device.dumps, [3])
            wait_for(lambda: stored(server) == later)
            still_open.write(dump(2)[5000:])
        with (device.dumps / "closed.etdp").open("ab") as reopened:
            reopened.write(dump(1)[5000:])
        wait_for(lambda: stored(server) == hashes(map(dump, (1, 2, 3))))
    assert device.status()["set_aside_runs"] == 0


def test_overwritten_file_is_a_new_run_and_a_touched_one_is_not(device, server):
    path = device.dumps / "etdump.etdp"
    for number in (1, 2, 2):
        path.write_bytes(dump(number))
        device.once(server.address)
    path.touch()
    device.once(server.address)
    assert stored(server) == hashes([dump(1), dump(2)])


def test_dump_that_is_moved_is_not_sent_under_other_labels(server, tmp_path):
    dumps = tmp_path / "moving"
    (dumps / "done").mkdir(parents=True)
    flags = "watch", dumps, "--spool", tmp_path / "spool", "--server", server.address, "--once"
    (dumps / "a.etdp").write_bytes(dump(1))
    (dumps / "a.fleetprof.json").write_text('{"model": "mlp"}')
    agent(*flags, "--settle", "10ms", "--build", 41)
    (dumps / "a.etdp").rename(dumps / "done/a.etdp")
    (dumps / "a.etdp").write_bytes(dump(2))
    for _ in range(2):
        agent(*flags, "--settle", "10ms", "--build", 42)
    assert [run["labels"]["build"] for run in server.runs()] == ["42", "41"]


def test_refused_and_damaged_runs_are_set_aside_and_hold_up_nothing(device, server):
    (device.dumps / "0.etdp").write_bytes(dump(0)[:5000])
    (device.dumps / "1.etdp").write_bytes(dump(1))
    (device.dumps / "2.etdp").write_bytes(dump(2))
    device.once(server.address, "--no-upload")
    damaged = next(f for f in (device.spool / "runs").iterdir() if dump(1) in f.read_bytes())
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[:-100] + bytes(100))

    assert "2 runs set aside" in device.once(server.address, status=2).stderr
    assert stored(server) == hashes([dump(2)])
    reasons = " ".join(run["reason"] for run in device.status()["set_aside"])
    assert "0.etdp: the ETDump is cut short" in reasons
    assert "checksum" in reasons

    (device.spool / "set-aside" / damaged.name).write_bytes(whole)
    agent("retry", "--spool", device.spool)
    device.once(server.address, status=2)
    assert stored(server) == hashes([dump(1), dump(2)])


def test_full_spool_is_counted_and_said_and_loses_no_file(device, server, dead):
    owed = write_dumps(device.dumps, range(5))
    room = ("--max-spool", 2 * (len(dump(0)) + 4096))
    done = device.once(dead, *room, "--flush-timeout", "100ms", status=2)
    assert "3 files not taken, because the spool or its disk is full" in done.stderr
    assert (device.status()["spool_runs"], device.status()["dropped_runs"]) == (2, "3")
    device.once(server.address, *room)
    assert stored(server) == owed


def test_heartbeats_and_status_show_the_spool(device, server, dead):
    write_dumps(device.dumps, range(2))
    with device.daemon(dead, "--settle", "0s"):
        wait_for(lambda: (device.spool / "uploader.json").exists())
        wait_for(lambda: dead in device.status()["uploader"]["problem"])
        wait_for(lambda: device.status()["spool_runs"] == 2)
        assert device.status()["uploader_running"]
        assert "Waiting       2 runs" in agent("status", "--spool", device.spool).stdout
    assert not device.status()["uploader_running"]

    write_dumps(device.dumps, [3])
    device.once(dead, "--no-upload", "--max-spool", len(dump(0)) + 4096, status=2)
    agent("drain", "--once", "--spool", device.spool, "--device", "d", "--server", server.address)
    metrics = server.metrics()
    seen = {k.split("{")[0]: v for k, v in metrics.items() if 'device="d"' in k}
    assert seen["fleetprof_device_spool_runs"] == 0
    assert seen["fleetprof_device_dropped_runs_total"] == 1


def test_spool_of_format_1_is_drained(tmp_path, server):
    spool = shutil.copytree(ROOT / "tests/fixtures/spool_1", tmp_path / "spool")
    assert "cut short" in spool_status(spool)["set_aside"][0]["reason"]
    agent("drain", "--once", "--spool", spool, "--server", server.address)
    runs = {(run["labels"]["model"], run["format"]): run for run in server.runs()}
    assert {key: run["inference_count"] for key, run in runs.items()} == {
        ("mlp", "etdump"): 1,
        ("tiny", "etdump"): 10,
        ("tiny", "times"): 90,
        ("crash", "failure"): 0,
    }
    mlp = runs["mlp", "etdump"]
    assert [mlp["payload_sha256"]] == hashes([(SAMPLES / "mlp_outputs.etdp").read_bytes()])
    assert [file["name"] for file in mlp["artifacts"]] == ["mlp_outputs.debug.bin"]


def test_once_the_server_knows_the_skeleton_a_tenth_of_the_bytes_travel(device, server):
    owed = write_dumps(device.dumps, [0])
    device.once(server.address)
    with Link(server.address) as link:
        owed += write_dumps(device.dumps, range(1, 21))
        device.once(link.address, "--no-upload")
        device.once(link.address)
        assert link.sent_bytes <= 20 * len(dump(0)) / 10
    assert stored(server) == sorted(owed)


def test_runs_keep_their_order_whichever_form_they_travel_in(device, server):
    write_dumps(device.dumps, [0])
    device.once(server.address)
    new = (SAMPLES / "mobilenet_v2_x10.etdp").read_bytes()
    payloads = [dump(1), new, dump(2), gzip.compress(dump(3)), dump(4) + bytes(4 << 20), new]
    for i, payload in enumerate(payloads):
        (device.dumps / f"run-{i}").write_bytes(payload)
    device.once(server.address, "--no-upload")
    device.once(server.address)
    oldest_first = [[run["payload_sha256"]] for run in reversed(server.runs())]
    assert oldest_first[1:] == [hashes([payload]) for payload in payloads]


@pytest.mark.parametrize("where", ["trailer", "answer"])
def test_retry_delay_is_honoured(device, where):
    calls = []

    def overloaded(requests, context):
        next(requests)
        calls.append(time.monotonic())
        if where == "trailer":
            context.set_trailing_metadata([("grpc-retry-pushback-ms", "1000")])
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "busy")
        yield b"\x10\x08\x20\xe8\x07"  # code: RESOURCE_EXHAUSTED, retry_delay_ms: 1000

    methods = {"PushStream": grpc.stream_stream_rpc_method_handler(overloaded)}
    handler = grpc.method_handlers_generic_handler("fleetprof.v1.Ingest", methods)
    busy = grpc.server(ThreadPoolExecutor(2), [handler])
    port = busy.add_insecure_port("127.0.0.1:0")
    busy.start()
    (device.dumps / "travels-whole.gz").write_bytes(gzip.compress(dump(0)))
    try:
        with device.daemon(f"127.0.0.1:{port}", "--settle", "0s", "--once"):
            wait_for(lambda: len(calls) >= 3)
    finally:
        busy.stop(0)
    assert all(later - earlier >= 1 for earlier, later in itertools.pairwise(calls))
    assert device.status()["spool_runs"] == 1


def test_server_that_limits_the_rate_gets_every_run(device, tmp_path):
    owed = write_dumps(device.dumps, range(40))
    with Server(tmp_path / "data", "--max-rate", 10) as server:
        device.once(server.address, "--no-upload")
        assert "past the limit" in device.once(server.address).stderr
    with Server(tmp_path / "data") as server:
        assert stored(server) == owed


def test_refused_token_keeps_the_spool_and_says_why(device, server):
    def token(*args):
        return {"FLEETPROF_TOKEN": make_token(server.data, *args)}

    reader = token("reader", "read")
    other = token("other", "push", "--device", "other")
    own = token("own", "push", "--device", "phone")
    owed = write_dumps(device.dumps, range(2))
    for env, why in [
        ({}, "FLEETPROF_TOKEN"),
        ({"FLEETPROF_TOKEN": "mistyped"}, "FLEETPROF_TOKEN"),
        (reader, "role"),
        (other, "the token is for the device other"),
    ]:
        said = device.once(server.address, "--device", "phone", env=env, status=2).stderr
        assert why in said
        assert env.get("FLEETPROF_TOKEN", "\0") not in said
        status = device.status()
        assert (status["spool_runs"], status["set_aside_runs"]) == (2, 0)
        assert why in status["uploader"]["problem"]
    device.once(server.address, "--device", "phone", env=own)
    assert stored(server, env=reader) == owed


def test_tls_checks_both_sides(device, tmp_path):
    (cert, key), (phone, phone_key) = (certificate(tmp_path, n) for n in ("server", "phone"))
    own = {"FLEETPROF_TLS_CLIENT_CERT": phone, "FLEETPROF_TLS_CLIENT_KEY": phone_key}
    trust = {"FLEETPROF_TLS_CA": cert}
    owed = write_dumps(device.dumps, range(2))
    flags = ("--tls-cert", cert, "--tls-key", key, "--tls-client-ca", phone)
    with Server(tmp_path / "data", *flags) as server:
        for env in ({}, trust, own | {"FLEETPROF_TLS_CA": phone}, {"FLEETPROF_TLS_CA": "missing"}):
            device.once(server.address, "--flush-timeout", "300ms", env=env, status=2)
            assert device.status()["spool_runs"] == 2
        device.once(server.address, env=trust | own)
        assert stored(server, env=trust | own) == owed


@contextlib.contextmanager
def name_server(hosts):
    """A DNS server on loopback that gives these IPv4 addresses for any name."""

    def serve():
        while query := (received := udp.recvfrom(512))[0]:
            question = query[12 : query.index(0, 12) + 5]
            found = hosts if question.endswith(b"\0\1\0\1") else []
            reply = query[:2] + struct.pack(">5H", 0x8180, 1, len(found), 0, 0) + question
            for host in found:
                reply += struct.pack(">3HIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(host)
            udp.sendto(reply, received[1])

    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"127.0.0.1:{udp.getsockname()[1]}"
        udp.sendto(b"", udp.getsockname())
        thread.join()


@pytest.mark.parametrize("named_by", ["list", "dns"])
def test_agent_spreads_over_servers_and_fails_over(device, server, tmp_path, dead, named_by):
    port = server.address.split(":")[1]
    second = Server(tmp_path / "second")
    second.address = f"127.0.0.2:{port}"
    numbers = itertools.count()
    owed = []

    def deliver_one(*servers):
        owed.extend(write_dumps(device.dumps, [next(numbers)]))
        wait_for(lambda: owed[-1] in stored(*servers) and device.status()["spool_runs"] == 0)

    with second, name_server(["127.0.0.1", "127.0.0.2"]) as dns:
        address = f"{dead},{server.address},{second.address}"
        if named_by == "dns":
            address = f"dns://{dns}/farm.test:{port}"
        with device.daemon(address, "--settle", "0s"):
            while not (stored(server) and stored(second)):
                assert len(owed) < 40
                deliver_one(server, second)
            for down, up in ((server, second), (second, server)):
                down.kill()
                deliver_one(up)
                deliver_one(up)
                down.start()
        assert stored(server, second) == sorted(owed)
