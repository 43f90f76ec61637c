"""The text logs of benchmark tools in `show`, `push`, `compare` and `watch`."""

import gzip
import hashlib

import pytest
from harness import answer, fleetprof
from tool_logs import (
    eval_kit,
    generation,
    litert,
    memory,
    metric,
    ort_rows,
    ort_summary,
    profile,
)
from watched import Device

MIB = 2**20
LOGS = {
    "metric-lines": metric("latency", [9, 2, 3], "ms") + metric("accuracy", 0.9, better="higher"),
    "llm-observer": generation(0) + generation(0) + generation(1),
    "litert": litert() + profile(),
    "ort-perf-test": ort_summary() + ort_rows(0.004, 0.005, 0.009),
    "eval-kit": eval_kit(),
}


def figures(report):
    return {
        f"{one['method']} {one['name']}".strip(): (int(one["count"]), round(one["p50"], 6))
        for one in report["metrics"]
        if one["name"] not in ("latency_mean", "latency_p90")
    }


@pytest.fixture
def shown(saved):
    return lambda content: figures(answer("show", saved(content)))


@pytest.fixture
def compared(saved):
    def compare(base, head, status):
        folders = [saved(base, "base/run.log").parent, saved(head, "head/run.log").parent]
        return answer("compare", "--base", folders[0], "--head", folders[1], status=status)

    return compare


def five(launch):
    return "".join(map(launch, range(5)))


def test_metric_lines_give_their_values_and_latency_its_warm_up(shown):
    text = "+ echo '" + metric("latency", 500, "ms") + "FLEETPROF_METRICS=1\n"
    text += metric("latency", [9, 2], "ms") + "done: " + metric("latency", 4000, "us")[:-1] + " ok"
    text += metric("accuracy", 0.9, better="higher", method="top1")
    assert shown(text) == {
        "first_inference": (1, 9e6),
        "latency": (2, 3e6),
        "top1 accuracy": (1, 0.9),
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('FLEETPROF_METRIC {"name": "a", "value": 1', "cut short"),
        ("FLEETPROF_METRIC {'name': 'a'}", "malformed"),
        ('FLEETPROF_METRIC {"name": "a", "value": "1"}', "must be a number"),
        ('FLEETPROF_METRIC {"name": "a", "value": NaN}', "not a finite number"),
        ('FLEETPROF_METRIC {"name": "a"}', '"value" or "values"'),
        ('FLEETPROF_METRIC {"value": 1}', 'no "name"'),
        ('FLEETPROF_METRIC {"name": "a", "value": ' + "[" * 10**6, "cut short"),
        ("FLEETPROF_METRIC a=1", "not followed by a JSON object"),
        (metric("latency", 1, "MB"), "latency takes a time"),
        (metric("score", 1, "ms"), "another unit"),
        ('PyTorchObserver {"prompt_tokens": 1}', "generated_tokens"),
        ("Inference timings in us: Init: 12, First inf", "cut short"),
        ("Session creation time cost: 0,25 s", "malformed"),
    ],
    ids=range(13),
)
def test_a_malformed_line_is_named(saved, line, cause):
    text = "noise\r\n" * 30000 + metric("score", 1) + line + "\n"
    error = fleetprof("show", saved(text), status=2).stderr
    assert "line 30002: " in error
    assert cause in error


def test_other_text_is_of_no_known_format(saved):
    text = 'STARTING!\nInference runtime: 12 ms\nProfile for bob:\na,1.5,7,2,0\necho "hi\n'
    error = fleetprof("show", saved(text), status=2).stderr
    assert "no format that fleetprof knows" in error
    assert "PyTorchObserver lines" in error


def test_observer_lines_give_a_load_and_a_peak_for_each_launch(shown):
    assert shown(generation(0, peak_mib=850) + generation(0) + generation(1)) == {
        "load": (2, 1.5e9),
        "time_to_first_token": (3, 4e8),
        "prefill_rate": (3, 160),
        "decode_rate": (3, 25),
        "peak_memory": (2, 900 * MIB),
    }


def test_logcat_keeps_processes_apart(shown):
    def logged(text, process):
        prefix = f"03-01 12:00:01.250 {process:5} {process:5} I ExecuTorch: "
        return [prefix + line for line in text.splitlines(keepends=True)]

    pairs = zip(logged(generation(0, peak_mib=810), 7), logged(generation(0), 8), strict=True)
    found = shown("".join(a + b for a, b in pairs))
    assert (found["load"], found["peak_memory"]) == ((2, 1.5e9), (2, 900 * MIB))
    lines = [f"I/app( {pid}): " + metric("latency", [9, 2], "ms") for pid in (7, 7, 8)]
    assert shown("".join(lines))["first_inference"] == (2, 9e6)


@pytest.mark.parametrize(
    ("rate", "status", "verdict"), [(0.9, 1, "REGRESSED"), (1.1, 0, "IMPROVED")]
)
def test_the_decode_rate_is_judged_the_right_way_round(server, saved, rate, status, verdict):
    for build, factor in {"1": 1, "2": rate}.items():
        log = five(lambda n, factor=factor: generation(n, round(3960 / factor) + n))
        server.push(saved(log), "--build", build, "--model", "llama")
    found = server.answer("compare", "--base", "build=1", "--head", "build=2", status=status)
    assert found["verdict"].endswith(verdict)
    (decode,) = (one for one in found["cells"][0]["metrics"] if one["name"] == "decode_rate")
    assert decode["change"] == pytest.approx(rate - 1, abs=0.002)


def test_litert_gives_the_median_or_else_the_mean_of_its_measured_calls(shown):
    expected = {
        "latency": (1, 1e7),
        "load": (1, 12e6),
        "first_inference": (1, 1e9),
        "peak_memory": (1, 40 * MIB),
        "memory_growth": (1, 30 * MIB),
    }
    assert shown(litert()) == expected
    assert shown(litert(median=" p5=1 median=9000 p95=3"))["latency"] == (1, 9e6)
    newer = litert().split("INFO: Inference timings")[0] + (
        "Model initialization: 12.00 ms\nWarmup (first):       1000.00 ms\n"
        "Inference (avg):      10.00 ms (50 runs)\nOverall footprint:    30.00 MB\n"
        "Peak memory:          40.00 MB\n"
    )
    assert shown(newer) == expected
    old = "Average inference timings in us: Warmup: 9, Init: 12000, no stats: 800\n"
    assert shown(old * 2) == {"latency": (2, 8e5), "load": (2, 12e6)}


@pytest.mark.parametrize("form", ["text", "csv", "csv alone"])
def test_a_litert_operator_is_blamed(compared, form):
    def side(conv_ms, build):
        def launch(n):
            timings = litert(1000 * (conv_ms + 6) + n, f"/builds/{build}/net.tflite")
            table = profile(conv_ms + n / 1000, csv=form != "text")
            return table if form == "csv alone" else timings + table

        return five(launch)

    found = compared(side(4, 41), side(6, 42), status=1)
    (blamed,) = found["operators"]
    assert (blamed["name"], blamed["type"]) == ("net/conv, net/bias", "CONV_2D")
    assert blamed["head"] - blamed["base"] == pytest.approx(2e6)


def test_litert_counts_each_call_and_a_delegates_inside_once(saved):
    (group,) = answer("show", saved(litert() + profile()))["groups"]
    assert {one["name"]: one["total"] for one in group["operators"]} == {
        "net/conv, net/bias": 4e6,
        "Delegate/Add (ND, F32)": 3e6,
        "net/out": 1e6,
        "Delegate/softmax": 2e6,
    }


def test_half_a_table_is_left_out_and_named(saved):
    text = litert() + profile()
    text = text[: text.index("Delegate/Add")]
    report = answer("show", saved(text))
    line = text[: text.rindex("Run Order")].count("\n") + 1
    assert report["warnings"][0].startswith(f"line {line}: the table of operators is cut short")
    assert (report["groups"], figures(report)["latency"]) == ([], (1, 1e7))


def test_two_models_in_a_log_are_not_pooled(shown):
    found = shown(litert(1000, "a.tflite") + litert(5000, "b.tflite"))
    assert (found["a latency"], found["b latency"]) == ((1, 1e6), (1, 5e6))


def test_ort_gives_its_calls_where_it_lists_them(shown):
    summary = {
        "latency": (1, 5e6),
        "load": (1, 25e7),
        "first_inference": (1, 9e6),
        "peak_memory": (1, 50 * MIB),
    }
    assert shown(ort_summary()) == summary
    assert shown(ort_summary() + "P50 Latency: 0.004 s\n")["latency"] == (1, 4e6)
    calls = "".join(f"iteration:{n},time_cost:0.00{n}\n" for n in (1, 2, 3))
    assert shown(calls + ort_summary()) == summary | {"latency": (3, 2e6)}
    assert shown(ort_summary() + ort_rows(0.001, 0.002, 0.003)) == summary | {"latency": (3, 2e6)}
    rows = ort_rows(0.004, 0.006) + "\nP50 Latency: 0.006 s\n"
    assert shown(rows * 2) == {"latency": (4, 5e6), "peak_memory": (2, 50 * MIB)}


def test_ort_names_a_row_that_is_cut(saved):
    error = fleetprof("show", saved(ort_rows(0.004, 0.006)[:-9]), status=2).stderr
    assert "line 2: the row is cut short" in error
    error = fleetprof("show", saved(ort_rows("nan", 0.006) + ort_rows(1)), status=2).stderr
    assert "line 2: the row is of call 1, but call 0 comes next" in error


@pytest.mark.parametrize("old", [False, True])
def test_the_evaluation_kit_gives_npu_cycles(compared, old):
    found = compared(eval_kit(old=old) * 5, eval_kit(220_000, old) * 5, status=1)
    (cycles,) = found["cells"][0]["metrics"]
    assert (cycles["name"], cycles["change"]) == ("npu_cycles", pytest.approx(0.1))


def test_the_evaluation_kits_log_meets_its_truth(corpus):
    npu = answer("show", corpus / "faults/eval-kit/uart.log", "--npu", "u55")["npu"]
    assert (npu["inferences"], npu["cycles"], npu["bytes_moved"]) == (1, 200_000, 3500 * 8)
    assert npu["utilization"] == pytest.approx(0.995)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (generation, memory("loading model", 700)),
        (lambda _: litert(), litert() + "ERROR: Benchmarking failed.\n"),
        (lambda _: litert(), litert().split("INFO: count=50")[0]),
        (lambda _: ort_summary(), "Run failed:failed to initialize.\n"),
        (lambda _: eval_kit(), "INFO - Processor internal clock: 1Hz\nERROR - Invoke failed.\n"),
    ],
    ids=["observer", "litert", "litert dies", "ort", "eval-kit"],
)
def test_failed_launches_break_the_build(compared, good, bad):
    assert compared(five(good), bad * 5, status=1)["verdict"].endswith("BROKEN")


@pytest.mark.parametrize("form", ["{line}{tool}", "{tool}{line}"])
def test_metric_lines_beside_a_tools_stay_with_their_launch(shown, form):
    line = metric("latency", [9, 2], "ms")
    found = shown(five(lambda n: form.format(line=line, tool=generation(n))))
    assert [found[name] for name in ("first_inference", "latency", "decode_rate")] == [
        (5, 9e6),
        (5, 2e6),
        (5, 25),
    ]


@pytest.mark.parametrize("name", LOGS)
def test_what_is_around_the_lines_changes_nothing(saved, name):
    def seen(content):
        report = answer("show", saved(content))
        return figures(report), report["groups"], report["warnings"]

    text = LOGS[name]
    expected = seen(text)
    for form in (
        "{}\r\n",
        "\x1b[1;32m{}\x1b[0m\n",
        "2026-03-01T12:00:01.1234567Z {}\n",
        "03-01 12:00:01.250  4321  4321 I tflite  : {}\nother output, 5% of it\n",
    ):
        assert seen("".join(map(form.format, text.splitlines()))) == expected, form
    assert seen(text.replace(" ", "\N{NO-BREAK SPACE}")) == expected
    assert seen(text.encode("utf-16")) == expected
    assert seen(gzip.compress(b"booting \xff\0\n" * 300_000 + text.encode())) == expected
    assert seen("." * (3 * MIB - 9) + text) == expected


def test_push_keeps_the_original_and_fills_the_labels(server, saved):
    for name, text in LOGS.items():
        (run,) = server.push(saved(text))
        assert run["format"] == name
        assert run["payload_sha256"] == hashlib.sha256(text.encode()).hexdigest()
        assert figures(server.answer("show", run["id"])) == figures(answer("show", saved(text)))
    (run,) = server.push(saved(litert()), "--backend", "mine")
    assert (run["labels"]["model"], run["labels"]["backend"]) == ("net", "mine")
    assert server.push(saved(litert(7)))[0]["labels"]["backend"] == "xnnpack"


GROWING = {
    "metric-lines": ([metric("latency", n, "ms") for n in (9, 2, 3)], 1),
    "llm-observer": ([generation(0), generation(0), generation(1)], 2),
    "litert": ([litert(n) + profile() for n in (10_000, 11_000, 12_000)], 3),
    "ort-perf-test": ([ort_summary(n) for n in (4, 5, 6)], 3),
    "eval-kit": ([eval_kit(n) for n in (2000, 3000, 4000)], 3),
}


def test_watch_counts_each_reading_of_a_growing_log_once(tmp_path, server, shown):
    device = Device(tmp_path)
    with device.watch(server.address, "--settle", "0s", "--patience", "1h") as watch:
        for result in range(3):
            for third in range(3):
                with watch.step():
                    for name, (results, _) in GROWING.items():
                        size = len(results[result])
                        piece = results[result][size * third // 3 : size * (third + 1) // 3]
                        device.append(f"{name}.log", piece.encode())
        assert watch.stop() == 0
    device.once(server.address)
    for name, (results, launches) in GROWING.items():
        runs = [run for run in server.runs() if run["format"] == name]
        assert len({run["context"]["launch_id"] for run in runs}) == launches, name
        parts = [figures(server.answer("show", run["id"])) for run in runs]
        for figure, (count, _) in shown("".join(results)).items():
            # Each part of a launch has the peak so far.
            if (name, figure) != ("llm-observer", "peak_memory"):
                assert sum(part.get(figure, [0])[0] for part in parts) == count, (name, figure)


def test_watch_goes_on_after_a_malformed_line(tmp_path, server):
    device = Device(tmp_path)
    for line in (metric("score", 1), "FLEETPROF_METRIC {oops}\n", metric("score", 3)):
        device.append("run.log", line.encode())
        device.once(server.address, "--patience", "0s", status=None)
    scores = [figures(server.answer("show", run["id"]))["score"] for run in server.runs()]
    assert sorted(scores) == [(1, 1), (1, 3)]
