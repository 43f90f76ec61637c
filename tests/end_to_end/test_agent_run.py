"""fleetprof-agent run on a farm host, and the app in examples/embedded."""

import os
import shutil
import signal
import socket
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest
from devices import dump, hashes, spool_status, stored, write_dumps
from harness import (
    BIN,
    EMBEDDED,
    ROOT,
    SAMPLES,
    SPOOL_ONLY,
    Daemon,
    agent,
    environment,
    run,
    wait_for,
)
from needs import require
from stand_ins import write_script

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
            write_script(folder / name, script)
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


def sleeps(pid_file):
    """Whether the process with the id in that file is a living `sleep`."""
    try:
        return b"sleep" in Path("/proc", pid_file.read_text().strip(), "cmdline").read_bytes()
    except OSError:
        return False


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
    wait_for(lambda: not sleeps(tmp_path / "pid"), timeout=30)


def test_every_dump_of_a_folder_is_collected_whatever_its_name(bench, tmp_path):
    names = ["a\nb", "\nc|d\n", "e\r\nf\r", "g\n/h", "i'\"\\ $j*", "-k"]
    for number, name in enumerate(names):
        (tmp_path / "made" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "made" / name).write_bytes(dump(number))
    bench.flags[bench.flags.index(bench.out)] = tmp_path / "out"
    bench.launch("--", "cp", "-r", tmp_path / "made", tmp_path / "out")
    assert stored(bench.server) == hashes(map(dump, range(len(names))))


def test_prefix_that_makes_a_terminal_keeps_names_whole(server, tmp_path):
    terminal = write_script(tmp_path / "terminal", "#!/bin/sh\nsh -c \"$1\" | sed 's/$/\\r\\r/'\n")
    owed = write_dumps(tmp_path / "dumps", [0])
    (tmp_path / "out").mkdir()
    flags = ("--server", server.address, "--via", terminal, "--collect", tmp_path / "out")
    agent("run", *flags, "--", "cp", tmp_path / "dumps/000000.etdp", tmp_path / "out/a\r\nb")
    assert stored(server) == owed


def test_unreadable_dump_does_not_cost_the_others(bench, tmp_path):
    (tmp_path / "dumps/000002.fleetprof.json").write_text("{")
    bench.flags[bench.flags.index(bench.out)] = tmp_path / "out"
    bench.launch("--", "cp", "-r", tmp_path / "dumps", tmp_path / "out", status=2)
    assert stored(bench.server) == hashes(map(dump, [0, 1, 3, 4, 5]))


def test_runner_gets_neither_the_token_nor_ignored_signals(bench):
    script = f"env; grep SigIgn /proc/self/status; {bench.runner}"
    said = agent(*bench.flags, "--", script, env={"FLEETPROF_TOKEN": "hunter2"}).stderr
    assert "FLEETPROF_LAUNCH_ID" in said and "hunter2" not in said
    ignored = int(said.split("SigIgn:")[1].split()[0], 16)
    assert ignored & (1 << signal.SIGPIPE - 1 | 1 << signal.SIGXFSZ - 1) == 0


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_runner_ends_with_the_agent(bench, tmp_path, how):
    pid = tmp_path / "pid"
    second = f"[ -e '{bench.out}' ] || exec {bench.runner}; sleep 20 & echo $! >{pid}; wait"
    prefix = ["env", "--default-signal=HUP"]
    flags = (*bench.flags, "--repeat", 2, "--lease-term", "11s")
    with Daemon(tmp_path / "log", *flags, "--", second, prefix=prefix) as daemon:
        wait_for(lambda: pid.exists() and sleeps(pid))
        assert daemon.stop(how) == (-how if how == signal.SIGKILL else 2)
    wait_for(lambda: not sleeps(pid), timeout=10)
    agent("drain", "--once", "--spool", tmp_path / "spool", "--server", bench.server.address)
    assert stored(bench.server) == hashes([dump(0)])


def test_hangup_under_nohup_stops_nothing(bench, tmp_path):
    wait = f"touch {tmp_path}/on; timeout 60 sh -c 'until [ -e {tmp_path}/go ]; do sleep .1; done'"
    command = f"{wait}; {bench.runner}"
    with Daemon(tmp_path / "log", *bench.flags, "--", command, prefix=["nohup"]) as daemon:
        wait_for((tmp_path / "on").exists)
        daemon.process.send_signal(signal.SIGHUP)
        (tmp_path / "go").touch()
        assert daemon.process.wait(60) == 0


@pytest.mark.parametrize("trouble", ["closed pipe", "file size limit"])
def test_launches_go_on_when_their_output_cannot_be_written(bench, tmp_path, trouble):
    command = [BIN / "fleetprof-agent", *bench.flags, "--repeat", 2]
    command += ["--", f"head -c 2000000 /dev/zero; {bench.runner}"]
    if trouble == "closed pipe":
        reading, output = os.pipe()
        os.close(reading)
    else:
        output = os.open(tmp_path / "log", os.O_WRONLY | os.O_CREAT)
        command = ["prlimit", "--fsize=1000000", *command]
    options = {"stdout": subprocess.DEVNULL, "stderr": output, "env": environment()}
    done = subprocess.run(list(map(str, command)), check=False, timeout=120, **options)
    os.close(output)
    assert (done.returncode, stored(bench.server)) == (0, hashes([dump(0), dump(1)]))


def test_spool_under_a_file_size_limit_stops_the_launches_in_order(server, tmp_path):
    write_dumps(tmp_path / "dumps", [0])
    flags = (
        "--server",
        server.address,
        "--spool",
        tmp_path / "spool",
        "--collect",
        tmp_path / "out",
    )
    command = ("ln", tmp_path / "dumps/000000.etdp", tmp_path / "out")
    with Daemon(
        tmp_path / "log", "run", *flags, "--", *command, prefix=["prlimit", "--fsize=2000"]
    ) as daemon:
        assert daemon.process.wait(60) == 2
        assert daemon.said("File too large")


def test_missing_command_is_an_error_and_no_run(bench):
    assert bench.launch("--repeat", 3, "--", "/no/such/runner", status=2) == []


def test_two_builds_take_turns(bench):
    versus = ("--versus", bench.runner, "--versus-build", 42)
    runs = bench.launch("--repeat", 3, "--build", 41, *versus, "--", bench.runner)
    assert [run["labels"]["build"] for run in runs] == ["41", "42", "42", "41", "41", "42"]


def test_other_build_has_only_the_branch_and_time_that_it_is_given(bench):
    first = ("--build", 41, "--branch", "main", "--build-time", "2026-01-02", "--")
    versus = ("--versus", bench.runner, "--versus-build")
    bench.launch(*versus, 42, *first, bench.runner)
    own = ("--versus-branch", "pr-7", "--versus-build-time", "2025-03-04")
    runs = bench.launch(*versus, 43, *own, *first, bench.runner)
    assert {
        run["labels"]["build"]: (run["labels"].get("branch"), run["context"].get("build_time"))
        for run in runs
    } == {
        "41": ("main", "2026-01-02T00:00:00Z"),
        "42": (None, None),
        "43": ("pr-7", "2025-03-04T00:00:00Z"),
    }


def test_launch_is_dated_by_the_host(bench):
    start = time.time()
    [launch] = bench.launch("--", bench.runner)
    assert start <= datetime.fromisoformat(launch["context"]["device_time"]).timestamp()


def test_collect_is_repeated_and_takes_globs(bench, tmp_path):
    (tmp_path / "a $b-stale.etdp").write_bytes(dump(9))
    (tmp_path / "a $b-1.fleetprof.json").write_text('{"model": "one"}')
    command = f"{bench.runner}; cd {tmp_path}; cp dumps/000001.etdp 'a $b-1.etdp'; "
    command += "cp dumps/000002.etdp 'a $b-2.etdp'; touch 'a $b-2.pte'; cat dumps/000003.etdp"
    globs = ("--collect", tmp_path / "a $b-*", "--collect", tmp_path / "a ?b-[12].etdp")
    runs = bench.launch(*globs, "--collect", "-", "--", command)
    assert stored(bench.server) == hashes(map(dump, range(4)))
    assert len({run["context"]["launch_id"] for run in runs}) == 1
    assert [run["labels"].get("model") for run in runs].count("one") == 1
    assert sum(len(run["context"].get("metrics", [])) for run in runs) == 1

    failed = bench.launch("--collect", tmp_path / "*.log", "--", bench.runner, status=2)[-1]
    assert reasons([failed]) == [f"it wrote no dump to {tmp_path}/*.log"]


def test_what_a_sidecar_attaches_comes_along(bench, tmp_path):
    shutil.copy(SAMPLES / "mlp.bpte", tmp_path)
    (tmp_path / "out dump.fleetprof.json").write_text('{"attach": ["mlp.bpte"]}')
    [launch] = bench.launch("--", "cp", SAMPLES / "mlp_x10.etdp", bench.out)
    assert "mlp.bpte" in [artifact["name"] for artifact in launch["artifacts"]]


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


def test_only_the_farm_host_uploads(server):
    env = {"FLEETPROF_SERVER": server.address}
    done = agent("run", "--build", 41, "--", EMBEDDED, env=env)
    assert "2 runs sent" in done.stdout
    assert "--collect" not in done.stderr
    assert_embedded_runs(server)


@pytest.mark.parametrize("remote", [False, True])
def test_command_that_reports_nothing_is_an_error(server, tmp_path, remote):
    via = ("--via", "sh -c", "--target-spool", tmp_path / "phone") if remote else ()
    flags = ("run", "--server", server.address, "--spool", tmp_path / "spool", "--repeat", 3, *via)
    said = agent(*flags, "--", f"echo >>{tmp_path}/launches", status=2).stderr
    assert "reported no run" in said and "--collect" in said
    assert ((tmp_path / "launches").read_text(), server.runs()) == ("\n", [])

    once = f"mkdir {tmp_path}/once && {SPOOL_ONLY}; true"
    assert "2 launches failed" in agent(*flags, "--", once, status=2).stderr
    assert sum("it reported no run" in str(reason) for reason in reasons(server.runs())) == 2


def test_runs_of_an_earlier_launch_do_not_count_as_reported(server, tmp_path):
    run(SPOOL_ONLY, env={"FLEETPROF_SPOOL": tmp_path / "phone", "FLEETPROF_LABELS": "build=40"})
    flags = ("run", "--server", server.address, "--via", "sh -c", "--build", 41)
    flags += ("--target-spool", tmp_path / "phone", "--")
    assert "reported no run" in agent(*flags, "true", status=2).stderr
    agent(*flags, SPOOL_ONLY)
    assert_embedded_runs(server)
    assert len(server.runs("--where", "build=40")) == 2
    assert spool_status(tmp_path / "phone")["spool_runs"] == 0


def test_spool_only_form_runs_on_aarch64(server, tmp_path):
    found = shutil.which("aarch64-linux-gnu-g++") and shutil.which("qemu-aarch64")
    require(found, "needs g++-aarch64-linux-gnu and qemu-user")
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
