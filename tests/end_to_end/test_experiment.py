"""fleetprof experiment, with runners that report times of the test's choosing."""

import json
import os
import pty
import signal
import subprocess

import pytest
from harness import (
    BIN,
    SAMPLES,
    SPOOL_ONLY,
    TIMEOUT,
    agent,
    answer,
    environment,
    fleetprof,
    wait_for,
)
from launches import STATUS, verdict
from stand_ins import Phone, Sshd

# runner.sh MICROSECONDS [WOBBLE]: a launch's times are up to 6 wobbles more. A lock shows it
# if two compute at once.
RUNNER = r"""
here=${0%/*}
echo $1 >>$here/order
time=$(($1 + $(wc -l <$here/order) * 5 % 7 * ${2:-5}))
values=$((time * 3))
if [ "$FLEETPROF_TURNS" = 1 ]; then
  while echo FLEETPROF_TURN && read count && [ $count -gt 0 ]; do
    [ ! -s $here/computing ] || exit 9
    echo >$here/computing
    values=$values,$((time * 2))
    while [ $((count -= 1)) -gt 0 ]; do values=$values,$time; done
    : >$here/computing
  done
else
  values=$values,$time,$time,$time
fi
line='FLEETPROF_METRIC {"name": "latency", "unit": "us", "values": ['$values']}'
if [ "$3" ]; then echo "$line" >"$3"; else echo "$line"; fi
"""


@pytest.fixture
def runner(tmp_path):
    (tmp_path / "runner.sh").write_text(RUNNER)
    return f"sh {tmp_path}/runner.sh"


def experiment(expected, base, head, *flags):
    status = STATUS.get(expected, 0)
    found = answer("experiment", "--base", base, "--head", head, *flags, status=status)
    assert verdict(found) == expected, found["summary"]
    return found


def order(folder):
    return (folder / "order").read_text().split()


def test_equal_builds_pass_and_a_slower_one_is_found_in_alternating_pairs(runner, tmp_path):
    (cell,) = experiment("UNCHANGED", f"{runner} 10000", f"{runner} 10001")["cells"]
    assert (cell["pairing"], cell["pair_count"]) == ("PAIRING_LAUNCH_PAIRS", 5)
    assert order(tmp_path) == ["10000", "10001", "10001", "10000"] * 2 + ["10000", "10001"]
    done = fleetprof(
        "experiment", "--base", f"{runner} 10000", "--head", f"{runner} 11000", status=1
    )
    assert done.stdout.startswith("Regressed: in build head against build base")
    assert "5 pairs" in done.stderr and len(done.stderr.splitlines()) < 5


def test_compare_gives_the_same_answer_later(runner, server):
    flags = ["--server", server.address, "--model", "net", "--branch", "try"]
    flags += ["--take-turns", "--turn-length", 4]
    found = experiment("REGRESSED", f"{runner} 10000 40", f"{runner} 11000 40", *flags)
    sides = ["--base", f"build={found['base_build']}", "--head", "branch=try"]
    later = server.answer("compare", *sides, status=1)
    assert later["summary"] == found["summary"]
    assert later["cells"][0]["metrics"] == found["cells"][0]["metrics"]
    runs = server.runs()
    assert len(runs) == 2 * found["cells"][0]["pair_count"]
    assert len({run["labels"]["experiment"] for run in runs}) == 1
    assert {run["labels"].get("branch") for run in runs} == {"try", None}


def test_launches_of_run_versus_are_paired(runner, server):
    versus = ["--build", 1, "--versus-build", 2, "--versus", f"{runner} 11000"]
    agent("run", "--server", server.address, "--repeat", 4, *versus, "--", f"{runner} 10000")
    (cell,) = server.answer("compare", "--base", "build=1", "--head", "build=2", status=1)["cells"]
    assert (cell["pairing"], cell["pair_count"]) == ("PAIRING_LAUNCH_PAIRS", 4)


def test_a_broken_head_is_a_verdict_and_a_broken_base_an_error(runner):
    crash = "echo bad tensor >&2; kill -SEGV $$"
    for flags in ([], ["--take-turns"]):
        (cell,) = experiment("BROKEN", f"{runner} 10000", crash, *flags)["cells"]
        assert cell["head"]["attempt_count"] == 3
        for head in (f"{runner} 10000", crash):
            done = fleetprof("experiment", "--base", crash, "--head", head, *flags, status=2)
            assert done.stdout == ""
            assert "the base cannot run" in done.stderr and "bad tensor" in done.stderr


def test_limits_and_ctrl_c_give_what_is_known(runner, tmp_path):
    noisy = f"{runner} 10000 2000", f"{runner} 10300 2000"
    found = experiment("INCONCLUSIVE", *noisy, "--max-pairs", 6)
    assert found["cells"][0]["pair_count"] == 6
    assert "more pairs" in found["summary"]
    hang_later = f"[ $(wc -l <{tmp_path}/order) -lt 16 ] || exec sleep 600; {noisy[1]}"
    command = [BIN / "fleetprof", "experiment", "--base", noisy[0], "--head", hang_later]
    command += ["--format", "json"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE) as process:
        wait_for(lambda: len(order(tmp_path)) >= 17)
        process.send_signal(signal.SIGINT)
        found = json.loads(process.communicate(timeout=TIMEOUT)[0])
    assert (process.returncode, found["cells"][0]["pair_count"]) == (3, 2)
    found = experiment("NO_DATA", noisy[0], "exec sleep 600", "--budget", "1s")
    assert "--budget" in found["warnings"][-1]


def test_a_terminal_has_its_lines_redrawn(runner):
    ours, theirs = pty.openpty()
    command = [
        BIN / "fleetprof",
        "experiment",
        "--base",
        f"{runner} 100",
        "--head",
        f"{runner} 900",
    ]
    subprocess.run(command, env=environment(TERM="xterm"), stderr=theirs, timeout=TIMEOUT)
    shown = os.read(ours, 65536).decode()
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert all(f": {pairs} pairs" in shown for pairs in (2, 3, 4, 5))
    assert "\x1b[1A" in shown


@pytest.mark.parametrize("place", ["here", "ssh", "phone"])
def test_turns_leave_out_cold_inferences_and_share_a_path(place, runner, tmp_path):
    out = tmp_path / "out.log"
    flags = ["--take-turns", "--turn-length", 3, "--collect", out]
    commands = f"{runner} 10000 0 {out}", f"{runner} 12000 0 {out}"
    if place == "ssh":
        with Sshd(tmp_path / "ssh", "sh") as sshd:
            found = experiment("REGRESSED", *commands, *flags, "--via", sshd.via)
    else:
        flags += ["--via", Phone(tmp_path, "9A2X").via] if place == "phone" else []
        found = experiment("REGRESSED", *commands, *flags)
    metrics = {one["name"]: one for one in found["cells"][0]["metrics"]}
    for name in ("latency", "latency_mean", "latency_p90"):
        assert (metrics[name]["base"], metrics[name]["head"]) == pytest.approx((1e7, 1.2e7))


def test_a_runner_that_takes_no_turns_or_hangs_is_an_error(runner):
    for head, message in [
        ("true", "`true` does not take turns"),
        ("exec sleep 600", "printed no line FLEETPROF_TURN within 2s after its start"),
        ("echo FLEETPROF_TURN; exec sleep 600", "after it was given a turn"),
    ]:
        flags = ["--head", head, "--take-turns", "--turn-timeout", "2s"]
        done = fleetprof("experiment", "--base", f"{runner} 10000", *flags, status=2)
        assert message in done.stderr


def test_a_pool_goes_on_only_where_a_case_is_open(runner, tmp_path):
    entries = [
        f'[[device]]\nvia = "env KIND={kind} sh -c"\nname = "{kind}"\ntype = "{kind}"\n'
        for kind in ("calm", "noisy")
    ]
    (tmp_path / "farm.toml").write_text("".join(entries))
    wobble = "$([ $KIND = calm ] && echo 0 || echo 3000)"
    flags = ["--devices", tmp_path / "farm.toml", "--max-pairs", 8, "--margin", "0.5%"]
    flags += ["--policy", tmp_path / "policy.toml"]
    (tmp_path / "policy.toml").write_text("metrics.peak_memory.ignore = true")
    found = experiment("INCONCLUSIVE", *[f"{runner} 10000 {wobble}"] * 2, *flags)
    pairs = {cell["device_type"]: cell["pair_count"] for cell in found["cells"]}
    assert pairs == {"calm": 5, "noisy": 8}


def test_real_dumps_get_their_operator_named(tmp_path):
    def replay(side):
        count = f"$(($(wc -l <{tmp_path}/{side}) % 7 + 1))"
        chosen = f"$(ls {SAMPLES}/{side}/*.etdp | sed -n {count}p)"
        return f"echo >>{tmp_path}/{side}; cp {chosen} {tmp_path}/out.etdp"

    flags = ["--collect", tmp_path / "out.etdp", "--attach", SAMPLES / "convnet.etrecord"]
    found = experiment("REGRESSED", replay("base"), replay("slow"), *flags)
    assert "instruction 5 in block3.conv" in found["summary"]


def test_an_app_is_judged_untraced_and_blamed_from_its_traces():
    found = experiment("REGRESSED", f"{SPOOL_ONLY} 1", f"{SPOOL_ONLY} 4", "--take-turns")
    untraced, traced = found["cells"]
    assert (untraced["traced"], traced["only_for_blame"]) == (False, True)
    assert "Operator native_call_linear.out" in found["summary"]


def test_a_case_that_is_only_for_blame_may_improve(runner, tmp_path):
    def side(dump):
        return f"cp {SAMPLES / dump} {tmp_path}/out.etdp; {runner} 10000 3000 {tmp_path}/out.log"

    (tmp_path / "policy.toml").write_text("metrics.first_inference.primary = true")
    flags = ["--collect", tmp_path / "out.etdp", "--collect", tmp_path / "out.log"]
    flags += ["--policy", tmp_path / "policy.toml", "--max-pairs", 8]
    found = experiment(
        "INCONCLUSIVE", side("mobilenet_v2_x10.etdp"), side("convnet_x10.etdp"), *flags
    )
    assert [verdict(cell) for cell in found["cells"] if cell["only_for_blame"]] == ["IMPROVED"]


def test_noise_collects_the_bases_files_on_both_sides(server, runner, tmp_path):
    log = tmp_path / "out.log"
    flags = ["experiment", "--noise", "--base", f"{runner} 10000 100 {log}", "--base-collect", log]
    assert server.answer(*flags, "--max-pairs", 5)["cells"][0]["launch_count"] == 5
    assert "no verdict" in server.fleetprof(*flags, "--format", "junit", status=2).stderr


def test_noise_says_what_the_device_supports(runner):
    (cell,) = answer("experiment", "--noise", "--base", f"{runner} 10000 100")["cells"]
    assert cell["launch_count"] == 20
    assert cell["pair_noise"] == pytest.approx(0.03, abs=0.005)
    assert 0.015 < cell["supported_margin"] < 0.03
    assert 10 <= cell["launches_for_margin"] <= 25
