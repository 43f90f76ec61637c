"""What is too large is refused for good, what is too much for now, and nobody starves."""

import contextlib
import os
import socket
import tarfile
import threading

import grpc
import pytest
from dumps import simple
from harness import ROOT, SANITIZED, Server, agent, fleetprof, wait_for
from past_limits import CASES, MEMORY_CAP, dump_of, long_names
from rpc import Client, in_pieces


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    data = tmp_path_factory.mktemp("limits") / "data"
    with Server(data, prefix=[] if SANITIZED else MEMORY_CAP) as server:
        yield Client(server.address)


@pytest.mark.parametrize("case", CASES)
def test_a_run_past_a_limit_is_refused_for_good(capped, case):
    make, words = CASES[case]
    run = make()
    messages = [*in_pieces(run.pop("payload", b""), **run), *in_pieces(simple())]
    refused, following = capped.stream("Ingest/PushStream", messages)
    assert (refused.code, refused.retry_delay_ms, following.code) == (3, 0, 0), refused.error
    assert words in refused.error


def test_a_stored_run_opens_though_its_names_are_past_the_limit(tmp_path):
    # Release 0.1.0 stored the case "trace names" here, with the id "long".
    with tarfile.open(ROOT / "tests/fixtures/store_with_long_names.tar.gz") as archive:
        archive.extractall(tmp_path / "data")
    with Server(tmp_path / "data") as server:
        for command in (["inspect", "--etdump_path", "long"], ["show", "long", "--format", "json"]):
            assert f"{599:05}".ljust(60_000, "n") in server.fleetprof(*command).stdout


def test_one_long_name_does_not_widen_every_row(tmp_path):
    names = [*long_names(1), *(f"short{number}" for number in range(200))]
    (tmp_path / "a.etdp").write_bytes(dump_of(names))
    table = fleetprof("inspect", "--etdump_path", tmp_path / "a.etdp").stdout
    assert all(name in table for name in names)
    assert sum(len(line) > 300 for line in table.splitlines()) == 1


@pytest.mark.parametrize(
    "selector", ["a=" + "b" * 20_000, "a=b," * 65, 'a=~"(((a{99}){99}){99})"', 'a=~"' + "(" * 9000]
)
def test_a_costly_selector_is_refused(capped, selector):
    capped.fails("INVALID_ARGUMENT", "Query/ListRuns", selection={"selector": selector})


def test_an_answer_has_at_most_1000_runs(server):
    client = Client(server.address)
    runs = [{"run": {"inference_times_ns": [n + 1]}} for n in range(1001)]
    assert len(list(client.stream("Ingest/PushStream", runs))) == 1001
    page = client.call("Query/ListRuns", page_size=10**6)
    assert (len(page.runs), bool(page.next_page_token)) == (1000, True)
    assert len(server.runs()) == 1001


def test_too_high_a_rate_gets_a_delay_which_push_honours(tmp_path):
    with Server(tmp_path / "data", "--max-rate", 20) as server:
        runs = [{"run": {"payload": simple(100 + n)}} for n in range(400)]
        answers = list(Client(server.address).stream("Ingest/PushStream", runs))
        assert {(a.code, a.retry_delay_ms > 0) for a in answers} == {(0, False), (8, True)}
        replies = (server.http("/metrics") for _ in range(1000))
        assert next(headers for status, headers, _ in replies if status == 429)["Retry-After"]
        for number in range(50):
            (tmp_path / f"{number}.etdp").write_bytes(simple(1000 + number))
        assert len(server.push(*tmp_path.glob("*.etdp"))) == 50


def test_bytes_in_flight_are_bounded_and_given_back(tmp_path):
    with Server(tmp_path / "data", "--max-in-flight", "8MiB") as server:
        client = Client(server.address)
        release = threading.Event()
        large = simple().ljust(3 << 20, b"\0")

        def stalled():
            yield {"run": {"payload": large}, "continues": True}
            release.wait()

        def push():
            return next(client.stream("Ingest/PushStream", in_pieces(large)))

        # A holder that arrives during a push is itself refused, so it takes several.
        holders = []

        def is_deferred():
            holders.append(client.stream("Ingest/PushStream", stalled()))
            return push().retry_delay_ms > 0

        wait_for(is_deferred)
        assert client.call("Ingest/Push", payload=simple()).run.id
        for holder in holders:
            holder.cancel()
        release.set()
        wait_for(lambda: push().code == 0)


def connect(address, source="127.0.0.1"):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), 60, (source, 0))


def test_a_run_that_can_never_be_in_flight_holds_up_no_spool(tmp_path):
    (tmp_path / "dumps").mkdir()
    (tmp_path / "dumps/a.etdp").write_bytes(simple().ljust(17 << 20, b"\0"))
    (tmp_path / "dumps/b.etdp").write_bytes(simple())
    with Server(tmp_path / "data", "--max-in-flight", "8MiB") as server:
        flags = "--spool", tmp_path / "spool", "--server", server.address, "--once"
        assert "bytes in flight" in agent("watch", tmp_path / "dumps", *flags, status=2).stderr
        assert [run["source_name"] for run in server.runs()] == ["b.etdp"]


def test_one_client_gets_half_of_the_connections(tmp_path):
    with Server(tmp_path / "data", "--max-connections", 8) as server:
        with contextlib.ExitStack() as stack:
            hoard = [stack.enter_context(connect(server.address, "127.0.0.2")) for _ in range(5)]
            assert hoard[4].recv(1) == b""
            assert server.runs() == []


def test_stalled_clients_starve_nobody(server):
    client = Client(server.address)
    client.call("Ingest/Push", id="big", payload=simple().ljust(30 << 20, b"\0"))
    release = threading.Event()
    with contextlib.ExitStack() as stack:
        stack.callback(release.set)
        silent = [client.stream("Ingest/PushStream", iter(release.wait, True)) for _ in range(100)]
        unread = [client.stream("Query/DownloadRun", [{"id": "big"}]) for _ in range(8)]
        for _ in range(200):
            stack.enter_context(connect(server.address))
            stack.enter_context(connect(server.http_address)).sendall(b"GET /metr")
        assert server.http("/api/v1/push", simple())[0] == 200
        assert len(server.runs()) == 2
        for call in silent + unread:
            call.cancel()


def threads_of(server):
    return len(os.listdir(f"/proc/{server.process.pid}/task"))


SLOW_STARTS = b"", b"GET /metr", b"POST /api/v1/push HTTP/1.1\r\nContent-Length: 9\r\n\r\nx"


def test_idle_and_slow_http_clients_take_no_thread_and_keep_no_probe_out(server):
    before = threads_of(server)
    with contextlib.ExitStack() as stack:
        for i in range(700):  # More than one address may have.
            stack.enter_context(connect(server.http_address)).sendall(SLOW_STARTS[i % 3])
            if i % 50 == 0:
                assert server.http("/healthz")[0] == 200
        assert server.http("/readyz")[0] == server.http("/metrics")[0] == 200
        assert threads_of(server) < before + 50


def test_open_push_streams_take_no_thread(server):
    client = Client(server.address)
    before = threads_of(server)
    release = threading.Event()

    def one_run(number):
        yield {"run": {"id": str(number), "payload": simple()}}
        release.wait()

    with contextlib.ExitStack() as stack:
        stack.callback(release.set)
        streams = [client.stream("Ingest/PushStream", one_run(i)) for i in range(100)]
        assert [next(stream).stored.run.id for stream in streams] == list(map(str, range(100)))
        assert threads_of(server) < before + 20


def test_a_label_that_is_not_utf8_is_refused(server):
    push = Client(server.address).channel.unary_unary("/fleetprof.v1.Ingest/Push")
    with pytest.raises(grpc.RpcError, match="UTF-8"):
        push(b"\x12\x06\x0a\x01a\x12\x01\xff")
    status, _, body = server.http("/api/v1/push?model=%ff", simple())
    assert (status, b"UTF-8" in body) == (400, True)
