"""`monitor` on a firmware that runs on QEMU's Cortex-M55 board."""

import contextlib
import json
import socket
import subprocess

import pytest
from boards import LiveAgent, json_lines, memory_flags
from harness import BIN, ROOT, TIMEOUT, agent

SOURCES = ROOT / "tests/agent/monitor/firmware"
SAMPLES_IN_A_JOB = 8


def build(elf, *flags):
    options = "-std=c++17 -mcpu=cortex-m55 -mthumb -Os -ffreestanding -fno-exceptions -nostdlib"
    command = ["arm-none-eabi-g++", *options.split(), "-Wall", "-Wextra", "-Werror", *flags]
    subprocess.run(
        [*command, "-T", SOURCES / "an547.ld", SOURCES / "main.cc", "-o", elf], check=True
    )
    return elf


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return build(tmp_path_factory.mktemp("firmware") / "firmware.elf")


class Board:
    """QEMU with its RAM in a file, and its UART, GDB stub and QMP on sockets of ours."""

    def __init__(self, folder, elf, stack):
        gdb = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.uart, uart = map(stack.enter_context, socket.socketpair())
        qmp, control = map(stack.enter_context, socket.socketpair())
        self.through = {
            "memory": memory_flags(folder / "ram", 1 << 20),
            "gdb": ["daplink", "--gdb", gdb.getsockname()[1], "--gdb-mode", "halt"],
        }
        options = f"""-M mps3-an547,memory-backend=ram -nic none -display none
            -chardev socket,id=uart,fd={uart.fileno()} -serial chardev:uart
            -chardev socket,id=qmp,fd={control.fileno()} -mon qmp,mode=control
            -chardev socket,id=gdb,fd={gdb.fileno()},server=on,wait=off,nodelay=on
            -gdb chardev:gdb"""
        memory = f"memory-backend-file,id=ram,size=2G,share=on,mem-path={folder / 'ram'}"
        process = subprocess.Popen(
            ["qemu-system-arm", *options.split(), "-object", memory, "-kernel", elf],
            stdin=subprocess.DEVNULL,
            pass_fds=[one.fileno() for one in (uart, control, gdb)],
        )
        stack.callback(process.wait, TIMEOUT)
        stack.callback(process.kill)
        for theirs in (uart, control):
            theirs.close()
        for ours in (self.uart, qmp):
            ours.settimeout(TIMEOUT)
        self.qmp = stack.enter_context(qmp.makefile("rw"))
        self.ask("qmp_capabilities")
        self.hears(b">")

    def ask(self, command):
        print(json.dumps({"execute": command}), file=self.qmp, flush=True)
        return next(reply for reply in map(json.loads, self.qmp) if "return" in reply)["return"]

    def hears(self, byte):
        assert self.uart.recv(1) == byte

    def run_job(self):
        self.uart.sendall(b"j")
        self.hears(b".")

    def reset(self):
        self.uart.sendall(b"r")
        self.hears(b">")


@pytest.fixture
def board(firmware, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Board(tmp_path, firmware, stack)


def cycles(*jobs):
    """The cycle counts that the firmware writes in the jobs with these numbers."""
    return [n * (1000 + 20 * job) for job in jobs for n in range(1, SAMPLES_IN_A_JOB + 1)]


def cycles_of(samples):
    return [sample["cycleCount"] for sample in samples]


@pytest.mark.parametrize("way", ["memory", "gdb"])
def test_live_samples_reach_the_server_across_laps_and_a_reset(
    board, firmware, server, tmp_path, way
):
    flags = ["--server", server.address, "--npu", "u55", "--model", "kws", "--run-interval", "0s"]
    jobs = [0, 1, 2, 3, 4, 0, 1]
    with LiveAgent(tmp_path, "monitor", *board.through[way], firmware, *flags) as monitor:
        for done, job in enumerate(jobs):
            if job == 0 and done > 0:
                board.reset()
            board.run_job()
            samples = monitor.samples((done + 1) * SAMPLES_IN_A_JOB)
        assert cycles_of(samples) == cycles(*jobs)
        monitor.until(lambda: sum(run["inference_count"] for run in server.runs()) == len(jobs))
        assert "506 records read, 0 lost; 56 samples" in monitor.interrupt()
    assert board.ask("query-status")["running"]

    launches = {}
    for run in sorted(server.runs(), key=lambda run: int(run["context"]["first_inference_index"])):
        report = server.answer("show", run["id"])
        assert (report["npu"]["utilization"], report["npu"]["mac_activity"]) == (0.5, 0.25)
        durations = launches.setdefault(run["context"]["launch_id"], [])
        durations += [block["duration"] for block in report["groups"][0]["blocks"]]
    assert sorted(launches.values()) == [[8000, 8160], [8000, 8160, 8320, 8480, 8640]]


def test_a_stub_that_must_halt_is_refused_and_resumed_unless_halting_was_asked_for(board, firmware):
    error = agent("monitor", *board.through["gdb"][:-2], firmware, status=2).stderr
    assert "--gdb-mode halt" in error
    assert board.ask("query-status")["running"]


def test_the_target_is_reset_only_on_request(board, firmware):
    board.run_job()
    agent("monitor", *board.through["gdb"], firmware, "--once")
    board.run_job()
    agent("monitor", *board.through["gdb"], firmware, "--once", "--reset")
    board.hears(b">")
    board.run_job()
    printed = agent("monitor", *board.through["memory"], firmware, "--once").stdout
    assert cycles_of(json_lines(printed)) == cycles(0, 1, 0)
    assert not agent("monitor", *board.through["memory"], firmware, "--once", "--only-new").stdout


def test_a_stripped_or_wrong_elf_is_explained(board, firmware, tmp_path):
    without = tmp_path / "without.elf"
    subprocess.run(["arm-none-eabi-objcopy", "-NEventRecorderInfo", firmware, without], check=True)
    for elf, cause in {
        build(tmp_path / "stripped.elf", "-s"): "stripped",
        build(tmp_path / "other.elf", "-DRING_RECORDS=64"): "is not the ELF of the firmware",
        without: "built without the Event Recorder",
        BIN / "fleetprof-agent": "not 32-bit little-endian Arm firmware",
        SOURCES / "main.cc": "not an ELF file",
    }.items():
        error = agent("monitor", *board.through["memory"], elf, status=2).stderr
        assert str(elf) in error
        assert cause in error
