"""Files that change, requests and a lack of memory end in an error, and never in a signal."""

import contextlib
import os
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from devices import dump, hashes
from dumps import shared_tables
from harness import BIN, SAMPLES, SANITIZED, TIMEOUT, Server, environment, fleetprof, wait_for


@contextlib.contextmanager
def rewritten(path, contents):
    """Meanwhile a runner writes each of `contents` to `path` in turn, without a pause."""
    stop = threading.Event()

    def write():
        while not stop.is_set():
            for content in contents:
                path.write_bytes(content)

    path.write_bytes(contents[0])
    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def test_dump_that_is_being_rewritten_is_whole_or_an_error(server, tmp_path):
    contents = [shared_tables(20_000, 1, name) for name in ("one", "two")]
    with rewritten(tmp_path / "a.etdp", contents):
        for _ in range(25):
            for command in ("show", "push"):
                done = server.fleetprof(command, tmp_path / "a.etdp", status=None)
                assert done.returncode == 0 or (done.returncode, "a.etdp" in done.stderr) == (
                    2,
                    True,
                )
    assert {run["payload_sha256"] for run in server.runs()} <= set(hashes(contents))


def start(*command):
    command = "timeout", "--signal=KILL", 30, *command
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(list(map(str, command)), env=environment(), **pipes)


def cut_after_reading(tmp_path, cut, *command, prefix=()):
    """Empties `cut` when `command` has read it and is waiting for an attachment."""
    fifo = tmp_path / "late.debug.bin"
    os.mkfifo(fifo)
    with start(*prefix, BIN / "fleetprof", *command, "--attach", fifo) as process:

        def opened():
            assert process.poll() is None, process.stderr.read()
            with contextlib.suppress(OSError):
                return os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)

        late = wait_for(opened)
        os.truncate(cut, 0)
        os.write(late, (SAMPLES / "mlp_outputs.debug.bin").read_bytes())
        os.close(late)
        output, errors = process.communicate(timeout=TIMEOUT)
    return process.returncode, output, errors


@pytest.mark.parametrize("size", [0, 20 << 20])
def test_dump_that_is_cut_after_it_was_read_is_pushed_whole(server, tmp_path, size):
    content = dump(0).ljust(size, b"\0")
    (tmp_path / "a.etdp").write_bytes(content)
    command = "push", tmp_path / "a.etdp", "--server", server.address
    status, _, errors = cut_after_reading(tmp_path, tmp_path / "a.etdp", *command)
    assert status == 0, errors
    assert [run["payload_sha256"] for run in server.runs()] == hashes([content])


def test_large_attachment_that_is_cut_after_it_was_read_is_whole(tmp_path):
    bundle = shutil.copy(SAMPLES / "mlp.bpte", tmp_path)
    os.truncate(bundle, 65 << 20)
    command = "verify", SAMPLES / "mlp_outputs.etdp", "--test-case", 0, "--attach", bundle
    status, _, errors = cut_after_reading(tmp_path, bundle, *command)
    assert status == 0, errors


def test_file_with_no_room_for_a_copy_is_named_if_it_is_cut(tmp_path):
    path = tmp_path / "a.etdp"
    path.write_bytes(dump(0).ljust(20 << 20, b"\0"))
    no_room = ["env", f"TMPDIR={tmp_path}/missing"]
    status, _, errors = cut_after_reading(tmp_path, path, "show", path, prefix=no_room)
    assert (status, f"{path}: it was cut short" in errors) == (2, True)


def test_file_that_only_grows_is_read_as_far_as_it_was(tmp_path):
    path = tmp_path / "a.etdp"
    path.write_bytes(dump(0).ljust(4 << 20, b"\0"))
    with (
        path.open("ab") as end,
        subprocess.Popen(
            ["timeout", "60", "sh", "-c", "while echo; do :; done"], stdout=end
        ) as writer,
    ):
        try:
            for _ in range(3):
                fleetprof("show", path)
        finally:
            writer.terminate()


@pytest.mark.skipif(SANITIZED, reason="a sanitizer reserves more memory than any cap allows")
@pytest.mark.parametrize("mebibytes", [24, 48, 96])
def test_running_out_of_memory_is_an_error(tmp_path, mebibytes):
    (tmp_path / "a.etdp").write_bytes(shared_tables(1000, 4000))
    cap = "prlimit", f"--data={mebibytes << 20}"
    with start(*cap, BIN / "fleetprof", "show", tmp_path / "a.etdp") as process:
        errors = process.communicate(timeout=TIMEOUT)[1]
    assert (process.returncode, "out of memory" in errors) == (2, True), errors


@pytest.mark.skipif(SANITIZED, reason="a sanitizer reserves more memory than any cap allows")
def test_running_out_of_memory_in_grpc_or_a_thread_is_an_error(server, tmp_path):
    (tmp_path / "a.etdp").write_bytes(dump(0).ljust(15 << 20, b"\0"))
    push = "fleetprof", "push", tmp_path / "a.etdp"
    launch = "fleetprof-agent", "run", "--spool", tmp_path / "spool", "--collect", "-"
    for program, *arguments in (push, (*launch, "--", "cat", tmp_path / "a.etdp")):
        for mebibytes in range(6, 140, 12):
            cap = "prlimit", f"--data={mebibytes << 20}"
            with start(*cap, BIN / program, "--server", server.address, *arguments) as process:
                errors = process.communicate(timeout=TIMEOUT)[1]
            assert process.returncode == 0 or (process.returncode, "memory" in errors) == (
                2,
                True,
            ), (mebibytes, errors)
            # One that ended at once leaves its lease to expire, which the next would wait for.
            for lease in Path(environment()["FLEETPROF_LEASE_DIR"]).glob("fleetprof-lease.*"):
                lease.unlink()


@pytest.fixture(scope="module")
def small_stacks(tmp_path_factory):
    """With no limit on the main thread's stack, the others get 2 MiB."""
    data = tmp_path_factory.mktemp("stacks") / "data"
    limit = 2 << 20 if SANITIZED else "unlimited"
    with Server(data, prefix=["prlimit", f"--stack={limit}:"]) as server:
        yield server


FORM = b'--b\r\nContent-Disposition: form-data; name="%s"\r\n\r\nx\r\n--b--\r\n' % (b"n" * 8000)
FORM_HEADERS = f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {len(FORM)}"
REQUESTS = {
    "range": ("GET /healthz", "Range: bytes=0-" + "1" * 8000, b"", 200),
    "ranges": ("GET /healthz", "rANGE:bytes=0-1" + ",0-1" * 2000, b"", 200),
    "headers": ("GET /healthz", "Range: bytes=0-" + "1" * 70000, b"", 400),
    "path": ("POST /" + "a" * 8000, "Content-Length: 0", b"", 404),
    "form": ("POST /api/v1/push", FORM_HEADERS, FORM, 400),
    "form after a line break": ("POST /%0a", FORM_HEADERS, FORM, 400),
    "body after a line break": ("POST /%0d", f"Content-Length: {1 << 40}", b"", 404),
}


@pytest.mark.parametrize("case", REQUESTS)
def test_long_text_in_a_request_overflows_no_stack(small_stacks, case):
    if small_stacks.process.poll() is not None:
        small_stacks.start()
    line, headers, body, status = REQUESTS[case]
    host, port = small_stacks.http_address.split(":")
    with socket.create_connection((host, int(port)), 20) as connection:
        connection.sendall(f"{line} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body)
        assert connection.recv(12) == b"HTTP/1.1 %d" % status
    assert small_stacks.http("/healthz")[0] == 200
