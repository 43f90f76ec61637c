"""Which policy applies, and that every answer follows it alike."""

import random
import re

import pytest
from harness import SAMPLES, answer, fleetprof
from launches import Farm, verdict

FOLDERS = ["--base", SAMPLES / "base", "--head", SAMPLES / "slow"]


def with_margin(path, margin):
    path.write_text(f'[metrics]\nlatency = {{ margin = "{margin}" }}\n')
    return path


def test_the_flag_then_the_working_folder_then_the_server_then_the_defaults(server, tmp_path):
    farm = Farm(server)
    farm.launch(1)
    farm.launch(2, 1.15)
    (work := tmp_path / "work").mkdir()

    def applied(expected, *flags):
        found = farm.compare(expected, *flags, cwd=work)
        trend = server.answer("trend", *flags, cwd=work)
        assert (trend["policy"], trend["margin"]) == (found["policy"], found["margin"])
        assert verdict(trend["series"][0]["points"][-1]) == expected
        return found["policy"], found["margin"]

    assert applied("REGRESSED") == ("the defaults", 0.03)
    stored = with_margin(tmp_path / "stored.toml", "50%")
    server.fleetprof("admin", "policy", "set", stored)
    assert applied("UNCHANGED") == ("the server's", 0.5)
    assert server.answer("compare", *FOLDERS)["policy"] == "the server's"
    assert answer("compare", *FOLDERS, status=1)["policy"] == "the defaults"
    with_margin(work / "fleetprof.toml", "5%")
    assert applied("REGRESSED") == ("fleetprof.toml", 0.05)
    assert applied("UNCHANGED", "--policy", stored) == (str(stored), 0.5)
    assert applied("REGRESSED", "--policy", stored, "--margin", "1%") == (str(stored), 0.01)

    server.stop()
    for command in (["compare", *FOLDERS], ["experiment", "--base=true", "--head=true"]):
        refused = server.fleetprof(*command, status=2)
        assert refused.stdout == "" and "policy could not be read" in refused.stderr
    server.fleetprof("compare", *FOLDERS, "--policy", "/dev/null", status=1)
    shown = fleetprof("admin", "policy", "show", "--data", server.data)
    assert shown.stdout == stored.read_text()


def test_a_faulty_policy_is_refused_everywhere(server, tmp_path):
    (bad := tmp_path / "bad.toml").write_text("[metrics]\nlatency = { budget = '5 MB' }\n")
    for command in (["compare", *FOLDERS, "--policy"], ["admin", "policy", "set"]):
        assert f"{bad}: line 2: budget" in server.fleetprof(*command, bad, status=2).stderr
    client = Farm(server).client
    deep = {"text": "a" + ".a" * 40_000 + " = 1"}
    assert "16 parts" in client.fails("INVALID_ARGUMENT", "Admin/SetPolicy", policy=deep)
    assert "16 parts" in client.fails("INVALID_ARGUMENT", "Query/Compare", policy=deep)
    bad.write_text(deep["text"])
    assert "16 parts" in fleetprof("serve", "--config", bad, status=2, cwd=tmp_path).stderr
    assert "no policy" in server.fleetprof("admin", "policy", "show").stderr


def random_policy(draw, build):
    return "\n".join(
        entry
        for entry in [
            f'metrics.latency.margin = "{draw.choice([0, 1, 8])}%"',
            '[[case]]\nwhere = "model=a"\nmetrics.latency_p90.ignore = true',
            '[[case]]\nwhere = "device_type=y"\ndeterministic = true',
            '[[case]]\nwhere = "backend=npu"\nmetrics.latency.budget = "10.5ms"',
            f'[[accept]]\nwhere = "build={build}"\nmetric = "latency"\nup_to = "9%"\nreason = "r"',
        ]
        if draw.random() < 0.4
    )


def launch_at_random(farm, draw, labels):
    """Drifts, steps, long tails, crashes and cases that come and go."""
    level = 1e7
    for build in range(1, draw.randint(3, 7)):
        level *= draw.choice([1, 1, 1.025, 1.025, 1.07, 1.3, 0.8])
        noise, failing = draw.choice([0.002, 0.02]), draw.choice([0] * 6 + [0.4, 1])
        tail = draw.choice([1] * 7 + [2])
        for launch in range(draw.choice([0, 2, 4, 6, 6, 6])):
            own = labels | {"build": build, "device": f"{labels['device_type']}{launch % 2}"}
            if draw.random() < failing:
                farm.crash(count=1, **own)
                continue
            time = level * draw.lognormvariate(0, noise)
            farm.push(own, inference_times_ns=[int(time * by) for by in (2, 1, 1, 1, tail)])


@pytest.mark.parametrize("seed", range(12))
def test_compare_overview_trend_and_gauges_agree(server, tmp_path, seed):
    draw = random.Random(seed)
    farm = Farm(server)
    for labels in [
        {"model": model, "device_type": kind, "backend": backend}
        for model in "ab"
        for kind in "xy"
        for backend in ("cpu", "npu")
    ]:
        launch_at_random(farm, draw, labels)
    (policy := tmp_path / "policy.toml").write_text(random_policy(draw, draw.randint(2, 5)))
    server.fleetprof("admin", "policy", "set", policy)

    def key(message):
        return message["model"], message["device_type"], message["backend"]

    gauges = {}
    for series, value in server.metrics().items():
        if series.startswith("fleetprof_latest_build_verdict") and value == 1:
            labels = dict(re.findall(r'(\w+)="([^"]*)"', series))
            assert gauges.setdefault(key(labels), labels) is labels
    trends = {key(series): series for series in server.api("GetTrend")["series"]}
    judged = [cell for cell in server.api("GetOverview")["cells"] if cell["previous_build"]]
    assert len(judged) >= 3
    for cell in judged:
        case = key(cell["trend"])
        sides = f"base=build%3D{cell['previous_build']}&head=build%3D{cell['build']}"
        (compared,) = (c for c in server.api(f"Compare?{sides}")["cells"] if key(c) == case)
        latest = trends[case]["points"][-1]
        assert latest["build"] == cell["build"]
        assert verdict(compared) == verdict(cell) == verdict(latest)
        assert verdict(compared) == gauges[case]["verdict"].upper()
        assert cell.get("change") == compared.get("latency")
        if "step" in latest:
            assert latest["step"] == compared["latency"]
        elif "latency" in compared and "budget" not in compared["finding"]:
            assert verdict(compared["latency"]) not in ("REGRESSED", "IMPROVED")
