"""What fleetprof-agent run measures from outside the command, and metrics that it prints."""

import sys

import pytest
from devices import dump, write_sysfs
from harness import agent

MIB = 1 << 20
RAPL = "class/powercap/intel-rapl"
BATTERY = "class/power_supply/battery"


@pytest.fixture(params=[(), ("--via", "sh -c")], ids=["local", "via"])
def launch(request, tmp_path, server):
    """Launches a shell command in `tmp_path`, and then has it write a dump."""
    (tmp_path / "made").write_bytes(dump(0))

    def launch(command, *flags):
        flags += ("--server", server.address, "--sysfs", tmp_path / "sys", *request.param)
        agent("run", *flags, "--collect", "out", "--", f"{command}; cp made out", cwd=tmp_path)

    return launch


def readings(server, name):
    metrics = (metric for run in server.runs()[::-1] for metric in run["metrics"])
    return [metric["p50"] for metric in metrics if metric["name"] == name]


def allocate(mebibytes):
    return f"{sys.executable} -S -c 'b\"x\" * ({mebibytes} << 20)'"


def writing(files):
    return "; ".join(f"echo {value} >sys/{path}" for path, value in files.items())


def zone(suffix, name, start):
    files = {"name": name, "energy_uj": start, "max_energy_range_uj": 100_000_000}
    return {f"{RAPL}{suffix}/{file}": value for file, value in files.items()}


def test_peak_memory_is_the_commands_alone(launch, server):
    launch("true")
    launch(allocate(64))
    small, large = readings(server, "peak_memory")
    assert small < 6 * MIB and 64 * MIB < large < 80 * MIB


def test_twice_the_memory_is_a_regression(launch, server):
    for build, mebibytes in ((1, 32), (2, 32), (3, 64)):
        launch(allocate(mebibytes), "--build", build, "--model", "m", "--repeat", 5)
    server.fleetprof("compare", "--base", "build=1", "--head", "build=2")
    said = server.fleetprof("compare", "--base", "build=1", "--head", "build=3", status=1).stdout
    assert "memory" in said


def test_powercap_wraps_and_counts_nothing_twice(launch, server, tmp_path):
    write_sysfs(
        tmp_path / "sys",
        zone(":0", "package-0", 99_000_000)
        | zone(":0:0", "core", 0)
        | zone("-mmio:0", "package-0", 0)
        | zone(":1", "package-1", 5_000_000),
    )
    after = {":0": 2_000_000, ":0:0": 2_000_000, "-mmio:0": 3_000_000, ":1": 9_000_000}
    launch(writing({f"{RAPL}{name}/energy_uj": value for name, value in after.items()}))
    launch("true")  # A counter that stands still measured nothing.
    write_sysfs(tmp_path / "sys", zone(":2", "psys", 0))
    launch(writing({f"{RAPL}:2/energy_uj": 20_000_000, f"{RAPL}:1/energy_uj": 15_000_000}))
    assert readings(server, "energy") == pytest.approx([7, 20])


def test_counter_that_wraps_twice_in_a_long_launch(launch, server, tmp_path):
    write_sysfs(tmp_path / "sys", zone(":0", "package-0", 90_000_000))
    counter = f"{RAPL}:0/energy_uj"
    command = f"{writing({counter: 50_000_000})}; sleep 3; {writing({counter: 10_000_000})}"
    launch(command, "--lease-term", "11s")
    assert readings(server, "energy") == pytest.approx([120])


def test_battery_counts_only_when_it_discharges_in_fine_steps(launch, server, tmp_path):
    for status, end in (
        ("Charging", 2_999_001),
        ("Discharging", 2_970_000),
        ("Discharging", 2_999_001),
    ):
        files = {"type": "Battery", "status": status}
        files |= {"charge_counter": 3_000_000, "voltage_now": 4_000_000}
        write_sysfs(tmp_path / "sys" / BATTERY, files)
        launch(writing({f"{BATTERY}/charge_counter": end}))
    assert readings(server, "energy") == pytest.approx([999e-6 * 3600 * 4])


@pytest.mark.parametrize("collect", [(), ("--collect", "-")])
@pytest.mark.parametrize("via", [(), ("--via", "sh -c")])
def test_printed_metrics_are_shown_and_collected(tmp_path, via, collect):
    line = 'FLEETPROF_METRIC {"name": "latency", "value": 12.5, "unit": "ms"}'
    flags = ("--no-upload", "--spool", tmp_path / "spool", *via, *collect)
    assert line in agent("run", *flags, "--", "echo", line).stderr
    [spooled] = (tmp_path / "spool/runs").iterdir()
    assert f"{line}\n".encode() in spooled.read_bytes()


def test_counter_wins_for_energy_and_the_program_for_memory(launch, server, tmp_path):
    write_sysfs(tmp_path / "sys", zone(":0", "package-0", 0))
    (tmp_path / "lines").write_text(
        'FLEETPROF_METRIC {"name": "energy", "value": 99, "unit": "J"}\n'
        'FLEETPROF_METRIC {"name": "peak_memory", "value": 123, "unit": "MiB"}\n'
    )
    launch(f"cat lines; {writing({f'{RAPL}:0/energy_uj': 5_000_000})}", "--collect", "-")
    assert len(server.runs()) == 2
    assert readings(server, "energy") == pytest.approx([5])
    assert readings(server, "peak_memory") == [123 * MIB]

    launch("cat lines", "--collect", "-")
    assert readings(server, "energy") == pytest.approx([5, 99])
