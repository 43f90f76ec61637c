"""fleetprof-agent run through ssh, and on a device that behaves as a phone does."""

import os
import shutil
import subprocess

import pytest
from devices import dump, hashes, stored, write_sysfs
from harness import BIN, SAMPLES, SPOOL_ONLY, TIMEOUT, Daemon, agent, environment, wait_for
from stand_ins import OLD_SETSID, Phone, Sshd
from test_agent_run import assert_embedded_runs, reasons, sleeps

THERMAL = """IsStatusOverride: false
Thermal Status: {status}
Cached temperatures:
\tTemperature{{mValue=71.0, mType=0, mName=big, mStatus=3}}
HAL Ready: true
Current temperatures from HAL:
\tTemperature{{mValue=42.5, mType=0, mName=big, mStatus=0}}
\tTemperature{{mValue=NaN, mType=0, mName=little, mStatus=0}}
\tTemperature{{mValue=97.0, mType=8, mName=socd, mStatus=2}}
\tTemperature{{mValue=50.0, mType=3, mName=skin, mStatus=0}}
Current cooling devices from HAL:
\tCoolingDevice{{mValue=90, mType=2, mName=cpu0}}
"""
BATTERY = """Current Battery Service state:
  USB powered: true
  Max charging voltage: 5000000
  status: 2
  present: true
  level: {level}
  scale: 100
"""


@pytest.fixture(params=["ssh sh", "ssh zsh", "toybox", "old setsid"])
def device(request, tmp_path):
    """A prefix, and the folder in which its commands start."""
    if request.param.startswith("ssh"):
        with Sshd(tmp_path / "ssh", request.param.split()[1]) as sshd:
            yield sshd.via, sshd.folder
        return
    phone = Phone(tmp_path, "9A2X")
    if request.param == "old setsid":
        phone.install("setsid", OLD_SETSID)
    yield phone.via, phone.home


@pytest.fixture
def phone(tmp_path):
    return Phone(tmp_path, "9A2X")


def on(phone, server, *flags):
    flags += ("--server", server.address, "--via", phone.via, "--collect", "out")
    return "run", *flags, "--", "cp", "dump0", "out"


def test_dumps_statuses_and_time_outs_get_through(device, server, tmp_path):
    via, home = device
    (tmp_path / "made").write_bytes(dump(0))
    flags = ("run", "--server", server.address, "--via", via, "--collect", "o*t")
    send = ("--send", f"{tmp_path}/made:it's $here/")
    crash = ("--build", 1, "--versus-build", 2, "--versus", "echo bad tensor >&2; kill -SEGV $$")
    agent(*flags, *send, *crash, "--", "cp", "it's $here/made", "out", status=2)
    hang = ("--build", 3, "--versus-build", 4, "--versus", "sleep 60 & echo $! >pid; wait")
    agent(*flags, *hang, "--timeout", "3s", "--", "exit 11", status=2)

    good, *failed = server.runs()[::-1]
    assert [good["payload_sha256"]] == hashes([dump(0)])
    assert "peak_memory" in [metric["name"] for metric in good["metrics"]]
    crashed, status, late = reasons(failed)
    assert crashed.startswith("crashed with signal 11") and "bad tensor" in crashed
    assert status.startswith("exited with status 11") and late.startswith("timed out")
    assert (home / "pid").exists()
    wait_for(lambda: not sleeps(home / "pid"), timeout=3)


@pytest.mark.parametrize(
    ("missing", "said"), [("known_hosts", "Host key"), ("user.pub", "Permission denied")]
)
def test_ssh_that_would_prompt_fails_and_says_why(server, tmp_path, missing, said):
    with Sshd(tmp_path / "ssh") as sshd:
        (sshd.folder / missing).unlink()
        ours, terminal = os.openpty()
        command = ["setsid", "--ctty", "--wait", BIN / "fleetprof-agent", "run"]
        command += ["--server", server.address, "--via", sshd.via, "--", "true"]
        options = {"capture_output": True, "text": True, "timeout": TIMEOUT, "env": environment()}
        done = subprocess.run(command, stdin=terminal, check=False, **options)
        os.close(ours)
        os.close(terminal)
    assert done.returncode == 2
    assert said in done.stderr and "ssh-agent" in done.stderr


def test_run_as_reaches_the_spool_of_an_app(phone, server):
    (phone.home / "data/com.app").mkdir(parents=True)
    phone.dumpsys(thermalservice=THERMAL.format(status=0))
    phone.install("dumpsys", '#!/bin/sh\n[ -z "$PACKAGE" ] && cat "$HOME/$1.txt"\n')
    flags = ("--server", server.address, "--via", f"{phone.via} run-as com.app")
    flags += ("--target-spool", "files/spool")
    agent("run", *flags, "--build", 41, "--", SPOOL_ONLY)
    runs = assert_embedded_runs(server)
    assert runs[0]["context"]["conditions_before"]["temperature_celsius"] == 42.5

    spool = {"FLEETPROF_SPOOL": phone.home / "data/com.app/files/spool"}
    subprocess.run([SPOOL_ONLY], check=True, env=environment(**spool))
    assert "2 runs sent" in agent("drain", "--once", *flags).stdout


def test_zones_that_hold_no_temperature_are_passed_over(phone, server, tmp_path):
    for number, (kind, value) in enumerate([("cpu-0-0", 41000), ("socd", 97), ("ibat", 90000)]):
        zone = tmp_path / f"sys/class/thermal/thermal_zone{number}"
        write_sysfs(zone, {"type": kind, "temp": value})
    agent(*on(phone, server, "--sysfs", tmp_path / "sys"))
    assert server.runs()[0]["context"]["conditions_before"]["temperature_celsius"] == 41


def test_hot_phone_is_waited_for_and_read_through_dumpsys(phone, server, tmp_path):
    phone.dumpsys(thermalservice=THERMAL.format(status=2), battery=BATTERY.format(level=80))
    with Daemon(tmp_path / "log", *on(phone, server, "--cool-to", 45)) as job:
        wait_for(lambda: job.said("waiting while it is throttling (thermal status 2)"))
        assert not (phone.home / "out").exists()
        phone.dumpsys(thermalservice=THERMAL.format(status=0))
        assert job.process.wait(TIMEOUT) == 0
    conditions = server.runs()[0]["context"]["conditions_before"]
    assert (conditions["temperature_celsius"], conditions["battery_percent"]) == (42.5, 80)


def test_unfit_device_is_passed_over_with_the_reason(phone, server, tmp_path):
    flags = ("--fit-timeout", "0s", "--sysfs", tmp_path / "sys")
    cooling = tmp_path / "sys/class/thermal/cooling_device0"
    write_sysfs(cooling, {"type": "cpufreq-cpu0", "cur_state": 2})
    assert "throttling (cpufreq-cpu0)" in agent(*on(phone, server, *flags), status=2).stderr
    write_sysfs(cooling, {"type": "pwm-fan"})
    phone.dumpsys(battery=BATTERY.format(level=4))
    said = agent(*on(phone, server, *flags), status=2).stderr
    assert "passed over after 0: its battery is at 4%" in said
    assert server.runs() == []

    agent(*on(phone, server, *flags, "--allow-unfit"))
    forced = THERMAL.format(status=3).replace("Override: false", "Override: true")
    phone.dumpsys(thermalservice=forced, battery="(UPDATES STOPPED)\n" + BATTERY.format(level=4))
    agent(*on(phone, server, *flags))


def test_launch_costs_at_most_three_round_trips_beside_its_command(phone, server):
    shutil.copy(SAMPLES / "mlp.bpte", phone.home)
    (phone.home / "out.fleetprof.json").write_text('{"attach": ["mlp.bpte"]}')
    flags = ("run", "--server", server.address, "--via", phone.via, "--collect", "out")
    flags += ("--collect", "more/*", "--target-spool", "spool", "--lease-term", "1h")
    command = f"cp {SAMPLES}/mlp_x10.etdp out; mkdir -p more; cp dump? more; {SPOOL_ONLY}"
    agent(*flags, "--", command)
    one = phone.round_trips()
    agent(*flags, "--repeat", 3, "--", command)
    assert phone.round_trips() - 2 * one <= 2 * (1 + 3)
    assert len(stored(server)) == 4 * 7
