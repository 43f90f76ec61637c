"""fleetprof-agent run on a farm host, and the app in examples/embedded."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from devices import Daemon, dump, hashes, spool_status, stored, write_dumps
from harness import BIN, ROOT, agent, environment, run, wait_for

EMBEDDED = BIN.parent / "examples/embedded/embedded"
SPOOL_ONLY = EMBEDDED.with_name("embedded_spool_only")
# A shell that prints a banner and loses the exit status, as old versions of adb do.
PHONE = """#!/bin/sh
echo "Welcome"
PATH=$(dirname "$0"):$PATH sh -c "$1"
exit 0
"""
GETPROP = """#!/bin/sh
case $1 in ro.serialno) echo 9A2X ;; ro.product.model) echo Pixel 8 ;; esac
"""
# Each launch writes the next dump, and warms the device by a degree.
RUNNER = """#!/bin/sh
cd "$(dirname "$0")"
next=$(ls dumps/* | head -n 1)
cat "$next" >"out dump.etdp" && rm "$next"
zone=sys/class/thermal/thermal_zone0/temp
echo $(($(cat $zone) + 1000)) >$zone
"""


class Bench:
    """A device with a runner, reached directly or through a prefix."""

    def __init__(self, folder, server, remote):
        self.server = server
        self.remote = remote
        self.out = folder / "out dump.etdp"
        self.runner = folder / "runner"
        self.zone = folder / "sys/class/thermal/thermal_zone0"
        self.zone.mkdir(parents=True)
        (self.zone / "type").write_text("cpu-thermal\n")
        (self.zone / "temp").write_text("40000\n")
        write_dumps(folder / "dumps", range(6))
        for name, script in (("phone", PHONE), ("getprop", GETPROP), ("runner", RUNNER)):
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)
        self.flags = ["run", "--server", server.address, "--sysfs", folder / "sys"]
        self.flags += ["--spool", folder / "spool", "--collect", self.out]
        self.flags += ["--via", folder / "phone"] if remote else []

    def launch(self, *args, **options):
        agent(*self.flags, *args, **options)
        return self.server.runs()[::-1]


@pytest.fixture(params=["local", "via"])
def bench(request, tmp_path, server):
    return Bench(tmp_path, server, remote=request.param == "via")


def reasons(runs):
    return [run["context"].get("outcome", {}).get("reason") for run in runs]


def test_each_launch_is_a_run_with_its_conditions(bench):
    runs = bench.launch("--repeat", 3, "--model", "m", "--", bench.runner)
    assert [[run["payload_sha256"]] for run in runs] == [hashes([dump(i)]) for i in range(3)]
    contexts = [run["context"] for run in runs]
    assert len({context["launch_id"] for context in contexts}) == 3
    for when, first in (("conditions_before", 40), ("conditions_after", 41)):
        assert [c[when]["temperature_celsius"] for c in contexts] == [first, first + 1, first + 2]
    labels = runs[0]["labels"]
    assert labels["device"] == ("9A2X" if bench.remote else socket.gethostname())
    assert (labels["device_type"] == "Pixel 8") == bench.remote


def test_stale_dump_is_never_collected(bench):
    bench.out.write_bytes(dump(9))
    [failed] = bench.launch("--", "true", status=2)
    assert failed["format"] == "failure"
    assert "wrote no dump" in reasons([failed])[0]


def test_crash_and_time_out_are_failed_runs(bench, tmp_path):
    bench.launch("--", "sh", "-c", "echo bad tensor >&2; kill -SEGV $$", status=2, cwd=tmp_path)
    bench.launch("--", "sh", "-c", "exit 3", status=2)
    hang = f"echo $$ >{tmp_path}/pid; exec sleep 100"
    crash, status, late = reasons(bench.launch("--timeout", "1s", "--", hang, status=2))
    assert crash.startswith("crashed with signal 11") and "bad tensor" in crash
    assert status.startswith("exited with status 3")
    assert late.startswith("timed out after 1s")
    state = Path("/proc", (tmp_path / "pid").read_text().strip(), "cmdline")
    wait_for(lambda: not state.exists() or b"sleep" not in state.read_bytes(), timeout=30)


def test_missing_command_is_an_error_and_no_run(bench):
    assert bench.launch("--repeat", 3, "--", "/no/such/runner", status=2) == []


def test_two_builds_take_turns(bench):
    versus = ("--versus", bench.runner, "--versus-build", 42)
    runs = bench.launch("--repeat", 3, "--build", 41, *versus, "--", bench.runner)
    assert [run["labels"]["build"] for run in runs] == ["41", "42", "42", "41", "41", "42"]


def test_launch_waits_until_the_device_is_cool(bench, tmp_path):
    with Daemon(tmp_path / "log", *bench.flags, "--cool-to", 35, "--", bench.runner) as daemon:
        wait_for(lambda: daemon.said("cooling from 40.0"))
        assert not bench.out.exists()
        (bench.zone / "new").write_text("34000\n")
        (bench.zone / "new").rename(bench.zone / "temp")
        assert daemon.process.wait(60) == 0
    assert bench.server.runs()[0]["context"]["conditions_before"]["temperature_celsius"] == 34


def test_prefix_that_runs_nothing_is_explained(server):
    flags = ("--server", server.address, "--via", "false", "--collect", "out")
    assert "did not run a command" in agent("run", *flags, "--", "true", status=2).stderr


def test_dump_that_is_printed_is_collected(server, tmp_path):
    owed = write_dumps(tmp_path / "dumps", [0])
    command = ("cat", tmp_path / "dumps/000000.etdp")
    agent("run", "--server", server.address, "--collect", "-", "--", *command)
    assert stored(server) == owed


def assert_embedded_runs(server, launches=1):
    runs = server.runs("--where", "model=tiny,build=41")
    counts = sorted((run["traced"], run["inference_count"]) for run in runs)
    assert counts == [(False, 90)] * launches + [(True, 10)] * launches
    assert len({run["context"]["launch_id"] for run in runs}) == launches
    operators = server.answer("ops", "--where", "model=tiny")["operators"]
    assert "linear" in operators[0]["name"]
    return runs


def test_app_is_silent_with_nothing_set():
    done = run(EMBEDDED)
    assert (done.stdout, done.stderr) == ("output 1\n", "")


def test_app_uploads_by_itself_and_outlasts_a_dead_server(server, tmp_path):
    env = {"FLEETPROF_SERVER": server.address, "FLEETPROF_LABELS": "build=41"}
    assert run(EMBEDDED, env=env).stderr == ""
    assert_embedded_runs(server)
    server.kill()
    env["FLEETPROF_SPOOL"] = tmp_path / "spool"
    assert "2 runs wait" in run(EMBEDDED, env=env).stdout
    server.start()
    run(EMBEDDED, env=env)
    assert_embedded_runs(server, launches=3)


@pytest.mark.parametrize("remote", [False, True])
def test_farm_host_drains_the_spool_of_an_app(server, tmp_path, remote):
    via = ("--via", "sh -c", "--target-spool", tmp_path / "phone") if remote else ()
    flags = ("--server", server.address, "--build", 41, "--device", "a,b", "--repeat", 2)
    agent("run", *flags, *via, "--", SPOOL_ONLY)
    assert assert_embedded_runs(server, launches=2)[0]["labels"]["device"] == "a,b"


def test_only_the_farm_host_uploads_and_it_notices_a_silent_command(server):
    env = {"FLEETPROF_SERVER": server.address}
    done = agent("run", "--build", 41, "--", EMBEDDED, env=env)
    assert "2 runs sent" in done.stdout
    assert "--collect" not in done.stderr
    assert_embedded_runs(server)
    assert "--collect" in agent("run", "--", "true", env=env).stderr


def test_spool_only_form_runs_on_aarch64(server, tmp_path):
    if not (shutil.which("aarch64-linux-gnu-g++") and shutil.which("qemu-aarch64")):
        assert os.environ.get("CI") != "true"
        pytest.skip("needs g++-aarch64-linux-gnu and qemu-user")
    build = BIN.parent / "aarch64"
    cross = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64", "-GNinja"]
    cross += ["-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++", "-DCMAKE_EXE_LINKER_FLAGS=-static"]
    subprocess.run(["cmake", "-S", ROOT / "examples/embedded", "-B", build, *cross], check=True)
    subprocess.run(["cmake", "--build", build, "--parallel", "2"], check=True)

    spool = tmp_path / "spool"
    env = environment(FLEETPROF_SPOOL=spool, FLEETPROF_LABELS="build=41", FLEETPROF_SYSFS=tmp_path)
    subprocess.run(["qemu-aarch64", build / "embedded_spool_only"], check=True, env=env)
    assert spool_status(spool)["spool_runs"] == 2
    agent("drain", "--once", "--spool", spool, "--server", server.address)
    assert assert_embedded_runs(server)[0]["labels"]["device_type"] == "aarch64"
