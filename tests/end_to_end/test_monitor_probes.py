"""`monitor daplink` against a real OpenOCD with no probe, and against stand-ins."""

import contextlib
import re
import socket
import struct
import threading
from pathlib import Path

import pytest
from boards import BASE, LiveAgent, job, json_lines, ram
from harness import TIMEOUT, agent
from stand_ins import write_script

DAPLINK = ["monitor", "daplink", "--info-address", hex(BASE)]
# A driver and a target that touch no hardware, and have no memory.
NO_HARDWARE = """adapter driver dummy
adapter speed 1000
jtag newtap board cpu -irlen 4
target create board.cpu testee -chain-position board.cpu
"""


def words(image):
    return [hex(word) for (word,) in struct.iter_unpack("<I", image)]


def config(folder, text):
    path = folder / "board.cfg"
    path.write_text(text)
    return ["--openocd-config", path]


class StandIn:
    """A debug server on loopback. `talk` serves each connection, and notes requests."""

    def __init__(self, talk, image):
        self.talk, self.image, self.requests = talk, image, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.peer = None

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *error):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join(TIMEOUT)
        self.listener.close()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                self.peer = self.listener.accept()[0]
                self.peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with self.peer, contextlib.suppress(ConnectionError):
                    self.talk(self)

    def messages(self, pattern):
        received = b""
        while more := self.peer.recv(4096):
            received += more
            while found := re.match(pattern, received, re.DOTALL):
                received = received[found.end() :]
                yield found[1].decode()

    def read(self, address, size):
        return self.image[address - BASE :][:size]


def talk_tcl(server):
    for command in server.messages(rb"list \[catch {(.*?)} \w+\] \$\w+\x1a"):
        server.requests.append(command)
        found = re.fullmatch(r"read_memory (\w+) 32 (\d+)", command)
        values = words(server.read(int(found[1], 16), 4 * int(found[2]))) if found else []
        server.peer.sendall(b"0 {%s}" % " ".join(values).encode())
        server.peer.sendall(b"\x1a")


def talk_gdb(server):
    """Offers non-stop mode, and answers in every awkward way that the protocol allows."""

    def packet(text):
        return f"${text}#{sum(text.encode()) % 256:02x}".encode()

    for request in server.messages(rb"[+-]*\$(.*?)#.."):
        server.requests.append(request)
        reply = "PacketSize=80;QNonStop+" if request == "qSupported" else "OK"
        if found := re.fullmatch(r"m(\w+),(\w+)", request):
            reply = server.read(int(found[1], 16), min(int(found[2], 16), 40)).hex()
            reply = reply.replace("0" * 6, '0*"')
        unasked = b"%Stop:T05#99" + packet("O" + b"hello".hex())
        server.peer.sendall(b"+" + unasked + b"$damaged#00" + packet(reply))


def test_a_real_openocd_frames_long_answers_and_ends_with_the_monitor(tmp_path):
    samples = job(200)
    script = f"""init
        set image {{{" ".join(words(ram(samples, 2048)))}}}
        proc read_memory {{address width count}} {{
            set first [expr {{($address - {BASE}) / 4}}]
            lrange $::image $first [expr {{$first + $count - 1}}]
        }}
    """
    launcher = tmp_path / "openocd"
    write_script(launcher, f'#!/bin/sh\necho $$ >"{tmp_path}/pid"\nexec openocd "$@"\n')
    flags = [*config(tmp_path, NO_HARDWARE + script), "--openocd-program", launcher]
    assert json_lines(agent(*DAPLINK, *flags, "--once").stdout) == samples
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (NO_HARDWARE, "cannot read_memory 0x60000000 32 6: read_memory: failed to read memory"),
        (NO_HARDWARE + "init; rename read_memory {}", "version 0.12 or later"),
        ("adapter driver unheard-of", "debug interface was not found (unheard-of)"),
        ("", "Debug Adapter has to be specified"),
    ],
    ids=["failed read", "old version", "bad file", "failed init"],
)
def test_a_real_openocds_errors_are_passed_on(tmp_path, script, cause):
    assert cause in agent(*DAPLINK, *config(tmp_path, script), "--wait=0s", status=2).stderr


@pytest.mark.parametrize(("flags", "kind"), [([], "mem_ap"), (["--reset"], "cortex_m")])
def test_a_real_openocd_accepts_the_built_in_configuration(tmp_path, flags, kind):
    # With `init` replaced, OpenOCD reads the configuration and opens no probe.
    launcher = tmp_path / "openocd"
    report = 'proc init {} {echo "made a [[target current] cget -type]"; shutdown}'
    write_script(launcher, f"#!/bin/sh\nexec openocd -c noinit -c '{report}' \"$@\"\n")
    flags = [*flags, "--target", "mps3_an540", "--openocd-program", launcher, "--wait=0s"]
    assert f"made a {kind}" in agent(*DAPLINK, *flags, status=2).stderr


def test_a_missing_openocd_is_named(tmp_path):
    flags = ["--openocd-program", tmp_path / "none", "--wait=0s"]
    assert "not installed" in agent(*DAPLINK, *flags, status=2).stderr


@pytest.mark.parametrize("flag", ["--openocd", "--gdb"])
def test_a_refused_connection_is_named(flag, dead):
    error = agent(*DAPLINK, flag, dead, "--wait=0s", status=2).stderr
    assert f"{dead}: Connection refused" in error


@pytest.mark.parametrize(("flags", "others"), [([], []), (["--reset"], ["reset run"])])
def test_over_tcl_it_only_reads_and_goes_on_after_a_lost_connection(tmp_path, flags, others):
    with (
        StandIn(talk_tcl, ram(job() * 2)) as server,
        LiveAgent(tmp_path, *DAPLINK, "--openocd", server.port, *flags) as monitor,
    ):
        monitor.samples(8)
        server.peer.shutdown(socket.SHUT_RDWR)
        monitor.says("waiting for the target")
        server.image = ram(job() * 4)
        assert monitor.samples(16) == job() * 4
        assert "96 records read, 0 lost" in monitor.interrupt()
    assert [one for one in server.requests if not one.startswith("read_memory")] == others


@pytest.mark.parametrize(
    ("mode", "setup"), [("non-stop", ["QNonStop:1", "vCont;c"]), ("running", [])]
)
def test_a_gdb_server_is_read_without_halting_the_target(mode, setup):
    with StandIn(talk_gdb, ram(job())) as server:
        printed = agent(*DAPLINK, "--gdb", server.port, "--gdb-mode", mode, "--once").stdout
    assert json_lines(printed) == job()
    assert [one for one in server.requests if one[0] != "m"] == ["qSupported", *setup, "D"]
