"""The tracer as firmware: cross-compiled, run on QEMU's Cortex-M55 board, read from its console."""

import base64
import re
import struct
import subprocess

import pytest
from harness import ROOT, TIMEOUT, answer, fleetprof


def output_of(*command):
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firmware")
    output_of("cmake", "-S", ROOT / "tests/agent/tracer/firmware", "-B", folder, "-G", "Ninja")
    output_of("cmake", "--build", folder)
    return folder


@pytest.fixture(scope="module")
def console(build):
    board = "-M mps3-an547 -nic none -display none -monitor none -serial stdio -no-reboot"
    log = build / "console.log"
    log.write_text(output_of("qemu-system-arm", *board.split(), "-kernel", build / "firmware"))
    return log


def test_the_console_dump_holds_the_events_that_were_written(console):
    (group,) = answer("show", console, "--time-unit", "cycles")["groups"]
    assert (group["name"], group["method"]) == ("Execute", "forward")
    # The 32-bit counter wraps in the second inference.
    assert [
        (event["name"], event["instruction_id"], event["count"], event["min"], event["total"])
        for event in group["events"]
    ] == [
        ("native_call_add.out", 0, 3, 1000, 3003),
        ("OPERATOR_CALL", 0, 3, 1010, 3033),
        ("conv #1", 1, 3, 500, 1500),
        ("7", 1, 3, 200, 600),
        ("DELEGATE_CALL", 1, 3, 700, 2100),
        ("Method::execute", 0, 3, 1715, 5148),
    ]
    assert "dropped events: 0" in console.read_text()


def test_the_console_lines_decode_without_fleetprof(console, tmp_path):
    lines = re.findall(r'^echo "(.*)" \| base64 -d >(\S+)$', console.read_text(), re.MULTILINE)
    files = {name: base64.b64decode(text, validate=True) for text, name in lines}
    assert struct.unpack("<2e12x2e12x2e", files["debug_buffer.bin"]) == (1, -2) * 3
    (tmp_path / "etdump.bin").write_bytes(files["etdump.bin"])
    assert "conv #1" in fleetprof("show", tmp_path / "etdump.bin").stdout


def test_the_tracer_fits_the_flash_and_ram_that_the_docs_give(build, console):
    sizes = output_of("arm-none-eabi-size", "-t", build / "tracer/libfleetprof_agent_tracer.a")
    flash, data, zeroed = map(int, sizes.splitlines()[-1].split()[:3])
    figures = dict(re.findall(r"^(\w+) bytes: (\d+)", console.read_text(), re.MULTILINE))
    print(f"flash {flash}, object {figures['tracer']}, stack {figures['stack']} bytes")
    assert flash <= 8192
    assert data == zeroed == 0
    assert int(figures["tracer"]) <= 256
    assert int(figures["stack"]) <= 2048
