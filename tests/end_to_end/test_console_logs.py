"""The Arm runner's console log in `show`, `push`, `watch` and `serial`."""

import base64
import gzip
import hashlib
import json
import os
import textwrap

import pytest
from boards import LiveAgent
from harness import SAMPLES, agent, answer, fleetprof, sides

DUMP = SAMPLES / "mlp_x10.etdp"
BASE64 = base64.b64encode(DUMP.read_bytes()).decode()
WRAPPED = "\n".join(textwrap.wrap(BASE64, 76))
REPORT = textwrap.indent(
    """NPU Inferences : 10
NPU delegations: 20 (2.00 per inference)
ethos-u : cycle_cnt : 9000 cycles (900.00 per inference)
Operator(s) total: 9000 CPU cycles (900.00 per inference)
Inference runtime: 12000 CPU cycles total (1200.00 per inference)
Inference NPU ratio: ?.?? %
cpu_wait_for_npu_cntr : 8500 CPU cycles (850.00 per inference)
Ethos-U PMU report:
ethosu_pmu_cycle_cntr :   8000 (800.00 per inference)
ethosu_pmu_cntr0 : 300 (30.00 per inference)
ethosu_pmu_cntr1 : 2000 (200.00 per inference)
ethosu_pmu_cntr2 : 7 (0.70 per inference)
Ethos-U PMU Events:[ETHOSU_PMU_AXI0_RD_DATA_BEAT_RECEIVED, ETHOSU_PMU_NPU_IDLE, ETHOSU_PMU_NEW]
""",
    "I [executorch:arm_perf_monitor.cpp:160 StopMeasurements()] ",
)
BLOCK = f'#[RUN THIS]\necho "{BASE64}" | base64 -d >etdump.bin\n#[END]\n'
LOG = REPORT + BLOCK + "\x04"
BLOCKS = {
    "current": BLOCK,
    "dashes": f'#---\necho "{BASE64}" | base64 -d >etdump.bin\n#---\n',
    "here string": f'#---\nbase64 -i -d <<<"\\\n{BASE64}\\\n" >etdump.bin\n#---\n',
    "wrapped": f'echo "{WRAPPED}" | base64 -d >etdump.bin\n',
}
LINES = {
    "plain": "{line}\n",
    "CRLF": "{line}\r\n\r\n",
    "colours": "\x1b[1;32m{line}\x1b[0m\x1b[K\n",
    "minicom": "[2026-03-01 12:00:{n:06.3f}] {line}\n",
    "CI": "2026-03-01T12:00:{n:.7f}Z {line}\n",
    "ts": "Mar 01 12:00:{n:02.0f} {line}\n",
    "indented": "    {line}\n",
}


def figures(path):
    report = answer("show", path, "--npu", "u55")
    return report["groups"], report["npu"], report["warnings"]


def digest(path):
    return {"bytes": path.stat().st_size, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


@pytest.mark.parametrize("name", ["fvp-2025", "u85-etdump"])
def test_a_report_meets_its_truth(corpus, name):
    truth = json.loads((corpus / f"ethos-u/console/{name}.truth.json").read_text())
    npu = answer("show", corpus / f"ethos-u/console/{name}.log")["npu"]
    assert npu["inferences"] == truth["inferences"]
    assert npu["jobs"] == (truth["delegations"] or truth["inferences"])
    assert npu["backend_cpu_cycles"] == truth["backend_cpu_cycles"]
    assert npu["cpu_cycles"] == truth["runtime_cpu_cycles"]
    assert npu["wait_cpu_cycles"] == truth["cpu_wait_cycles"]
    assert npu["cycles"] == truth["npu_cycles"]
    assert truth["counters"] == [
        {"name": "ETHOSU_PMU_" + event["name"], "value": event["count"]} for event in npu["events"]
    ]


@pytest.mark.parametrize("name", ["fvp-2025", "old-blocks", "u85-etdump"])
def test_the_files_in_a_log_meet_their_truth(corpus, name, tmp_path):
    truth = json.loads((corpus / f"ethos-u/console/{name}.truth.json").read_text())
    agent("serial", corpus / f"ethos-u/console/{name}.log", "--extract", tmp_path)
    for pattern, expected in {
        "*.etdp": truth.get("etdumps") or [truth["etdump"]],
        "*.debug.bin": [truth.get("debug_buffer")],
    }.items():
        assert list(map(digest, sorted(tmp_path.glob(pattern)))) == list(filter(None, expected))


def test_the_dump_is_in_cycles_and_the_report_gives_the_npu_figures(saved):
    groups, npu, _ = figures(saved(LOG))
    assert groups == answer("show", DUMP, "--time-unit", "cycles")["groups"]
    assert (npu["jobs"], npu["utilization"], npu["bytes_moved"]) == (20, 0.75, 2400)
    assert npu["events"][2] == {"name": "NEW", "count": 7, "cycles": 8000}
    timed = answer("show", saved(LOG), "--clock-hz", "500MHz")["groups"][-1]["latency"]
    assert timed["total"] == 2 * groups[-1]["latency"]["total"]


@pytest.mark.parametrize("line_form", LINES)
def test_every_form_of_block_and_line_gives_the_same_result(saved, line_form):
    expected = figures(saved(LOG))
    for name, block in BLOCKS.items():
        lines = enumerate((REPORT + block).splitlines())
        text = "".join(LINES[line_form].format(line=line, n=n / 7) for n, line in lines)
        assert figures(saved(text)) == expected, name


def test_gzip_and_a_long_boot_log_change_nothing(saved, tmp_path):
    packed = tmp_path / "uart.log.gz"
    packed.write_bytes(gzip.compress(b"booting \xff\0\n" * 20000 + LOG.encode()))
    assert figures(packed) == figures(saved(LOG))


def test_zephyrs_bare_counters_are_one_job_each(saved):
    text = "".join(f"ethosu_pmu_cycle_cntr : {n}\nethosu_pmu_cntr0 : 5\n" for n in (100, 300))
    (group,), npu, _ = figures(saved(text))
    assert [block["duration"] for block in group["blocks"]] == [100, 300]
    assert npu["events"] == [{"name": "COUNTER_0", "count": 10, "cycles": 400}]


def test_a_report_cut_at_any_line_gives_the_right_duration_or_none(saved):
    lines = REPORT.splitlines(keepends=True)

    def durations(part):
        groups = answer("show", saved("".join(part)))["groups"]
        return [block["duration"] for group in groups for block in group["blocks"]]

    assert [durations(lines[cut:]) for cut in range(9)] == [[1200]] + [[]] * 6 + [[800]] * 2
    assert all(durations(lines[:cut]) == [1200] for cut in range(5, len(lines)))


def test_delegates_figures_are_kept_apart_and_added_up(saved):
    text = REPORT.split("Ethos-U PMU report")[0] + "\n"
    for n in (1, 2):
        text += f"Ethos-U delegate {n} PMU cycles: {n}00\nEthos-U delegate {n} PMU counter 0: {n}\n"
    report = answer("show", saved(text))
    assert report["npu"]["events"] == [{"name": "COUNTER_0", "count": 3, "cycles": 300}]
    assert {one["name"]: one["total"] for one in report["counters"]}["delegate 2 NPU cycles"] == 200


def test_the_debug_buffer_in_a_log_serves_verify(saved):
    text = ""
    for source, name in (("debug.bin", "debug_buffer"), ("etdp", "etdump")):
        encoded = base64.b64encode((SAMPLES / f"mlp_outputs.{source}").read_bytes()).decode()
        text += f'echo "{encoded}" | base64 -d >{name}.bin\n'
    flags = ["--attach", SAMPLES / "mlp.bpte", "--test-case", "0"]
    buffer = ["--attach", SAMPLES / "mlp_outputs.debug.bin"]
    expected = fleetprof("verify", SAMPLES / "mlp_outputs.etdp", *flags, *buffer).stdout
    assert fleetprof("verify", saved(text), *flags).stdout == expected


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        (BLOCK[:500], "is cut short"),
        (BLOCK[:500] + BLOCK[501:], "lost or garbled bytes"),
        ('echo "AAAA" | base64 -d >etdump.bin\n', "is not an ETDump"),
    ],
    ids=["cut", "garbled", "other"],
)
def test_a_damaged_dump_is_named_and_the_report_is_kept(saved, block, cause):
    assert cause in fleetprof("show", saved(block), status=2).stderr
    _, npu, warnings = figures(saved(REPORT + block))
    assert npu["cycles"] == 8000
    assert cause in " ".join(warnings)


def logs_as_sides(tmp_path, base, head):
    for side, text in {"base": base, "head": head}.items():
        (tmp_path / side).mkdir()
        (tmp_path / side / "uart.log").write_text(text)
    return sides(tmp_path)


def test_each_start_in_a_log_is_a_launch_with_its_own_first_inference(saved):
    def counts(text):
        return {one["name"]: int(one["count"]) for one in answer("show", saved(text))["metrics"]}

    assert counts(LOG * 3) == {name: 3 * count for name, count in counts(LOG).items()}


def test_a_fatal_error_fails_its_launch(tmp_path):
    fatal = "Model PTE file loaded\nF [executorch:runner.cpp:9] out of memory\n"
    found = answer("compare", *logs_as_sides(tmp_path, LOG * 3, fatal * 3), status=1)
    assert found["verdict"].endswith("BROKEN")
    assert "out of memory" in answer("show", tmp_path / "head/uart.log")["warnings"][0]


@pytest.mark.parametrize("form", ["{metric}{log}", "{log}{metric}"])
def test_metric_lines_in_a_runners_log_stay_with_their_launch(tmp_path, form):
    def log(joules):
        line = 'FLEETPROF_METRIC {"name": "energy", "value": %s, "unit": "J"}\n'
        return "".join(form.format(metric=line % (joules + n / 99), log=LOG) for n in range(5))

    (cell,) = answer("compare", *logs_as_sides(tmp_path, log(1), log(2)), status=1)["cells"]
    found = {one["name"]: one for one in cell["metrics"]}
    assert found["energy"]["verdict"].endswith("REGRESSED")
    assert found["energy"]["base"] == pytest.approx(1 + 2 / 99, rel=0.001)
    assert found["npu_cycles"]["base"] == pytest.approx(800)


def test_a_log_neither_runs_commands_nor_names_files(saved, tmp_path):
    text = 'echo "$(touch ran)" | base64 -d >debug_buffer.bin\n'
    text += BLOCK.replace(">etdump.bin", ">../etdump.bin; touch ran")
    agent("serial", saved(text), "--extract", "out", cwd=tmp_path)
    files = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.*")}
    assert files == {"run.log", "out/0001.etdp", "out/0001.fleetprof.json"}
    assert not list(tmp_path.rglob("ran"))
    assert answer("show", tmp_path / "out/0001.etdp")["groups"] == figures(saved(LOG))[0]


def test_push_and_watch_store_the_log_as_it_is(server, saved, tmp_path):
    (tmp_path / "logs").mkdir()
    log = saved(LOG, "logs/uart.log")
    server.push(log, "--npu", "u55")
    flags = ["--spool", tmp_path / "spool", "--once", "--npu", "u55", "--server", server.address]
    agent("watch", log.parent, *flags, "--build", "2")
    runs = server.runs()
    assert [run["payload_sha256"] for run in runs] == [hashlib.sha256(LOG.encode()).hexdigest()] * 2
    assert server.answer("show", runs[0]["id"])["npu"] == figures(saved(LOG))[1]
    assert 4800 in [v for k, v in server.metrics().items() if "npu_moved_bytes_total" in k]


def test_serial_sends_each_start_in_a_saved_log_as_a_launch_once(server, saved):
    for _ in range(2):
        agent("serial", saved(LOG * 3), "--server", server.address)
    launches = [run["context"]["launch_id"] for run in server.runs()]
    assert len(launches) == len(set(launches)) == 3


def test_serial_follows_a_port_that_goes_and_comes_back(server, saved, tmp_path):
    port = tmp_path / "ttyUSB0"

    def plug_in():
        board, host = os.openpty()
        port.symlink_to(os.ttyname(host))
        os.close(host)
        return open(board, "w")

    flags = ["--server", server.address, "--npu", "u55", "--quiet-time", "200ms"]
    board = plug_in()
    with LiveAgent(tmp_path, "serial", port, *flags) as serial:
        with board:
            serial.says("following")
            print(LOG, end="", file=board, flush=True)
            serial.until(server.runs)
            (run,) = server.runs()
            port.unlink()
        serial.says("waiting for the port")
        with plug_in() as board:
            serial.says("the port is back")
            print("F [executorch:runner.cpp:9] out of memory", file=board, flush=True)
            serial.until(lambda: len(server.runs()) == 2)
            serial.interrupt()
    report = server.answer("show", run["id"])
    assert (report["groups"], report["npu"]) == figures(saved(LOG))[:2]
    (failed,) = (one for one in server.runs() if one["failure_count"])
    assert "out of memory" in failed["context"]["outcome"]["reason"]


def test_serial_sends_only_what_a_saved_log_has_gained(server, saved):
    def stored(log):
        agent("serial", saved(log), "--server", server.address)
        launches = [run["context"]["launch_id"] for run in server.runs()]
        assert len(launches) == len(set(launches))
        return len(launches)

    assert [stored(LOG * count) for count in (1, 3, 3, 4)] == [1, 3, 3, 4]
    assert stored("another day\n" + LOG) == 5
