"""Benchmark tools' JSON and CSV, from a file to a verdict."""

import gzip
import json
import random
import statistics

import pytest
from harness import BIN, agent, answer, fleetprof, run
from tool_logs import metric
from tool_results import (
    androidx,
    androidx_test,
    app,
    as_csv,
    as_json,
    as_lines,
    google,
    google_row,
    llama_test,
)

# Each writes results that took `slow` times as long, and names the metric that shows it.
TOOLS = {
    "llama-json": (lambda slow: as_json(llama(slow)), "decode_rate"),
    "llama-lines": (lambda slow: as_lines(llama(slow)), "decode_rate"),
    "llama-csv": (lambda slow: as_csv(llama(slow)), "decode_rate"),
    "google": (lambda slow: google(google_row("A", 5), google_row("B/8", 10 * slow)), "latency"),
    "app": (lambda slow: app([("load_status", 0), (AVERAGE, 8.5 * slow)]), "latency"),
    "androidx": (lambda slow: androidx(androidx_test("run", {"timeNs": [90 * slow]})), "latency"),
}
AVERAGE = "avg_inference_latency(ms)"
every_tool = pytest.mark.parametrize("tool", TOOLS)


def llama(slow=1):
    return [llama_test(512, 0, [200 + slow] * 2), llama_test(0, 128, [25 / slow] * 3)]


@pytest.fixture
def show(saved):
    return lambda text, *flags: answer("show", saved(text), *flags)


@pytest.fixture
def refusal(saved):
    return lambda text: fleetprof("show", saved(text), status=2).stderr


def figures(report):
    """The count and the median of each test's metrics, less the statistics of latency."""
    return {
        (metric["method"], metric["name"]): (metric["count"], pytest.approx(metric["p50"]))
        for metric in report["metrics"]
        if not metric["name"].startswith("latency_")
    }


def with_verdict(comparison, verdict):
    return [
        metric["name"]
        for cell in comparison["cells"]
        for metric in cell["metrics"]
        if metric["verdict"].endswith(verdict)
    ]


def write_side(folder, write, slow):
    folder.mkdir()
    rng = random.Random(folder.name)
    for launch in range(5):
        text = write(slow * rng.uniform(0.998, 1.002))
        (folder / f"{launch}.json").write_text(text.replace("/41/", f"/{folder.name}/"))
    return folder


@every_tool
def test_a_tenth_slower_fails_and_a_tenth_faster_passes(tool, server, tmp_path):
    write, metric = TOOLS[tool]
    for build, slow in (("base", 1), ("slow", 1 / 0.9), ("fast", 1 / 1.1)):
        runs = server.push(write_side(tmp_path / build, write, slow), "--build", build)
    stored = ("compare", "--base", "build=base", "--head")
    assert metric in with_verdict(server.answer(*stored, "build=slow", status=1), "REGRESSED")
    assert metric in with_verdict(server.answer(*stored, "build=fast"), "IMPROVED")
    local = answer("compare", "--base", tmp_path / "base", "--head", tmp_path / "slow", status=1)
    assert metric in with_verdict(local, "REGRESSED")
    original = server.fleetprof("export", runs[0]["id"], "--to", "original", "-o", "-").stdout
    assert original in [file.read_text() for file in (tmp_path / "fast").iterdir()]


@every_tool
def test_wrapping_changes_nothing(tool, show):
    text = TOOLS[tool][0](1)
    clean = show(text)
    assert clean["metrics"] and not clean["warnings"]
    log = '[INFO] loaded [2] {"level": 1} "quoted {"half\n} ] done\n'
    between = text.replace("},\n  {", "}load: 5%, [ok]\n,\n  {").replace("}\n{", "}\nnext\n{")
    for variant in (
        "\ufeff" + text.replace("\n", "\r\n"),
        log + between + log,
        gzip.compress(text.encode()),
    ):
        report = show(variant)
        assert (report["metrics"], report["warnings"]) == (clean["metrics"], [])


@every_tool
def test_a_cut_is_never_a_silent_pass(tool, saved):
    text = TOOLS[tool][0](1)
    last = max(text.rfind("]"), 0) if tool not in ("llama-lines", "llama-csv") else len(text) - 2
    for size in random.Random(1).sample(range(1, last), 12):
        if tool in ("llama-lines", "llama-csv") and "\n" in text[size - 1 : size + 1]:
            continue  # Whole lines make a whole file.
        done = fleetprof("show", saved(text[:size]), "--format", "json", status=None)
        if done.returncode != 2:
            report = json.loads(done.stdout)
            assert report["run"]["failure_count"] == 1, text[:size]
            assert "cut short at line" in report["warnings"][0]


@pytest.mark.parametrize("write", [as_json, as_lines, as_csv])
def test_a_crash_keeps_finished_tests_and_breaks_the_build(write, show, tmp_path):
    def crashed(slow):
        return write(llama(slow))[:-30] + "\nSegmentation fault\n"

    assert list(figures(show(crashed(1)))) == [("pp512", "prefill_rate")]
    base = write_side(tmp_path / "base", lambda slow: write(llama(slow)), 1)
    head = write_side(tmp_path / "head", crashed, 1)
    cells = answer("compare", "--base", base, "--head", head, status=1)["cells"]
    assert [cell["method"] for cell in cells if cell["verdict"].endswith("BROKEN")] == ["tg128"]


def test_damage_is_named_with_its_line(refusal):
    lines = as_lines(llama())
    assert "line 1: the JSON is damaged" in refusal(lines.replace('"n_gen": 0', '"n_gen" 0'))
    assert "line 2: " in refusal(lines.replace('\n{"', "\n{"))
    assert 'line 2: "n_gen" needs a finite number, not "x"' in refusal(lines.replace("128", '"x"'))
    assert "line 2: the row" in refusal(as_csv(llama()).replace('"512",', ""))
    unquoted = as_csv(llama()).replace('"abc1234"', "abc1234")
    assert "line 3: the row" in refusal(unquoted.replace("Cortex", "Cor\ntex", 1))
    assert 'line 7: "real_time"' in refusal(google(google_row("A", float("nan"))))
    assert "no test ran" in refusal(google())


def test_hostile_results_are_refused(refusal):
    start = as_lines(llama())
    assert "limit of 64" in refusal(gzip.compress(start.encode() + b" " * 2**26, 1))
    assert "limit of 16" in refusal(start + '{"n_gen": "' + "x" * 2**24 + '"}')
    assert "line 3" in refusal(start + '{"n_gen":' + "[" * 10**6 + "]" * 10**6 + "}")


def test_a_chrome_trace_with_a_tools_keys_is_a_chrome_trace(show):
    event = {"ph": "X", "name": "a", "ts": 0, "dur": 5, "args": llama()[0]}
    assert show(json.dumps([event]))["run"]["format"] == "chrome"


def test_results_longer_than_what_recognises_them(show):
    rows = [google_row(f"BM/{i}", i + 1) for i in range(1000)]
    assert len(figures(show(google(*rows)))) == 1000


def test_llama_bench_tests_and_labels(show):
    tests = [
        llama_test(0, 32, [32, 16, 10]),
        llama_test(0, 32, [40], n_threads=8),
        llama_test(0, 32, [5], n_depth=1024),
        llama_test(8, 32, [50]),
    ]
    report = show(as_json(tests))
    assert figures(report) == {
        ("tg32 n_threads=4", "decode_rate"): (3, 16),
        ("tg32 n_threads=8", "decode_rate"): (1, 40),
        ("tg32 @ d1024", "decode_rate"): (1, 5),
        ("pp8+tg32", "token_rate"): (1, 50),
    }
    labels = {"model": "tiny", "backend": "BLAS", "device_type": "Cortex-A76", "build": "abc1234"}
    assert report["run"]["labels"] == labels
    assert figures(show(as_csv([llama_test(0, 32, [32, 16])]))) == {
        ("tg32", "decode_rate"): (1, 24)
    }


def test_llama_bench_keeps_models_and_builds_apart(show, refusal):
    first = llama_test(0, 32, [10])
    report = show(as_json([first, llama_test(0, 32, [20], model_filename="C:\\m\\big.gguf")]))
    assert {method for method, _ in figures(report)} == {"tg32 model=tiny", "tg32 model=big"}
    assert "model" not in report["run"]["labels"]
    assert "differ in their model" in report["warnings"][0]
    assert "line 2: the build changes" in refusal(as_lines([first, first | {"build_commit": "f"}]))
    failed = show(as_lines([first]) + "main: error: failed to load model 'b.gguf'\n")
    assert failed["run"]["failure_count"] == 1


@pytest.mark.parametrize("write", [as_json, as_lines, as_csv])
def test_appended_results_are_launches_and_repetitions_are_not(write, saved):
    file = saved("".join(write(llama(1 + launch / 1000)) for launch in range(4)))
    cells = answer("compare", "--base", file, "--head", file, status=None)["cells"]
    assert [cell["head"]["launch_count"] for cell in cells] == [4, 4]


def test_google_benchmark_aggregates_are_no_samples(show):
    def aggregate(name, kind, value):
        return google_row(name, value, run_type="aggregate", aggregate_name=kind)

    old = [{"name": n, "real_time": t} for n, t in (("Old", 3), ("Old_mean", 9), ("Old_stddev", 1))]
    report = show(
        google(
            aggregate("Add/8", "mean", 99),
            google_row("Add/8", 10),
            google_row("Add/8", 14),
            aggregate("Add/8", "cv", float("nan")),
            aggregate("Only", "mean", 7),
            aggregate("Only", "stddev", 1),
            {"name": "Add_BigO", "run_name": "Add", "run_type": "aggregate", "big_o": "N"},
            google_row("Skipped", 0, skipped=True, skip_message="no GPU"),
            google_row("Twice", 1, family_index=4),
            google_row("Twice", 2, family_index=5),
            *old,
        )
    )
    assert figures(report) == {
        ("Add/8", "latency"): (2, 12_000),
        ("Only", "latency"): (1, 7000),
        ("Twice", "latency"): (1, 1000),
        ("Twice copy=2", "latency"): (1, 2000),
        ("Old", "latency"): (1, 3),
    }
    assert report["run"]["labels"] == {"device": "rig-3"}
    assert report["warnings"] == ["Skipped was skipped: no GPU"]


def test_app_metrics(show):
    report = show(app([("model_load_time(ms)", 30), (AVERAGE, 8.5), ("ram_pss_usage(mb)", 2)]))
    assert figures(report) == {
        ("forward", "load"): (1, 30e6),
        ("forward", "latency"): (1, 8.5e6),
        ("forward", "pss_growth"): (1, 2**21),
    }
    labels = {"model": "mv2", "backend": "xnnpack", "device_type": "Pixel 8"}
    assert report["run"]["labels"] == labels
    llm = [("model_load_time(ms)", 1), ("llm_model_load_time(ms)", 900), ("token_per_sec", 25)]
    assert figures(show(app(llm))) == {
        ("generate", "module_load"): (1, 1e6),
        ("generate", "load"): (1, 900e6),
        ("generate", "decode_rate"): (1, 25),
    }
    apple = [("token_per_sec", 20), ("peak_inference_mem_usage(mb)", 16)]
    report = show(app(apple, "iOS 17.4", method="generate"))
    assert figures(report) == {
        ("generate", "token_rate"): (1, 20),
        ("generate", "peak_memory"): (1, 16_384_000),
    }
    assert report["run"]["labels"]["device_type"] == "iPhone 15"
    report = show(app([(AVERAGE, 1), ("ram_pss_usage(mb)", float("nan"))]))
    assert report["warnings"] == ["left out ram_pss_usage(mb), which is NaN"]
    exported = [{"metric": {"name": AVERAGE, "benchmark_values": [2]}, "model": {"name": "m"}}]
    assert figures(show(as_json(exported))) == {("forward", "latency"): (1, 2e6)}


@pytest.mark.parametrize(
    "text",
    [
        app([("load_status", 0), ("model_load_time(ms)", 3), ("load_status", 34)]),
        app([("load_status", 0), ("token_per_sec", 0)]),
        as_json([{"metric": {"name": "FAILURE_REPORT", "benchmark_values": 0}}]),
    ],
    ids=["status", "no tokens", "report"],
)
def test_app_failures(text, show):
    report = show(text)
    assert (report["run"]["failure_count"], report["metrics"]) == (1, [])


def test_androidx_metrics(show):
    micro = androidx_test("run", {"timeNs": [100, 140, 90], "allocationCount": [2]})
    frames = {"frameOverrunMs": {"P50": -2, "P90": 4, "runs": [[-3, -2], [5]]}}
    macro = androidx_test("scroll", {}, sampledMetrics=frames, thermalThrottleSleepSeconds=90)
    report = show(androidx(micro, macro))
    assert figures(report) == {
        ("ModelBenchmark.run", "latency"): (3, 100),
        ("ModelBenchmark.run", "allocationCount"): (1, 2),
        ("ModelBenchmark.scroll", "frameOverrunMs"): (3, -2e6),
        ("ModelBenchmark.scroll", "p90_frameOverrunMs"): (1, 4e6),
    }
    assert report["run"]["labels"] == {"device_type": "Pixel 8"}
    assert "ModelBenchmark.scroll paused" in report["warnings"][0]


def test_androidx_cold_starts_are_launches(saved):
    starts = {"timeToInitialDisplayMs": [300, 310, 305]}
    tests = [androidx_test("start", starts, params={"mode": mode}) for mode in ("COLD", "WARM")]
    file = saved(androidx(*tests))
    cells = answer("compare", "--base", file, "--head", file, status=None)["cells"]
    assert {cell["method"]: cell["head"]["launch_count"] for cell in cells} == {
        "ModelBenchmark.start mode=COLD": 3,
        "ModelBenchmark.start mode=WARM": 1,
    }


def known_benchmarks(chosen, *flags):
    flags = [f"--benchmark_filter={chosen}", "--benchmark_format=json", *flags]
    return run("known-benchmarks", *flags).stdout


def test_real_google_benchmark_figures_are_its_own(show, tmp_path):
    out = tmp_path / "out.json"
    printed = known_benchmarks(
        "Step|Add|Fail", "--benchmark_repetitions=3", f"--benchmark_out={out}"
    )
    own = {
        row["run_name"]: row
        for row in json.loads(out.read_text())["benchmarks"]
        if row.get("aggregate_name") == "median"
    }
    (step, step_row), (add, add_row) = own.items()
    assert "[INFO]" in printed
    for text in (printed, out.read_text()):
        report = show(text)
        assert figures(report) == {
            (step, "latency"): (3, step_row["real_time"]),
            (step, "cpu_time"): (3, step_row["cpu_time"]),
            (step, "items_per_second"): (3, step_row["items_per_second"]),
            (step, "cache_misses"): (3, 7),
            (add, "latency"): (3, add_row["real_time"] * 1000),
            (add, "cpu_time"): (3, add_row["cpu_time"] * 1000),
        }
        assert report["run"]["failure_count"] == 1
        assert report["warnings"] == ["BM_Fail failed: no such delegate"]
    crashed = show(known_benchmarks("Step|Crash"))
    assert crashed["run"]["failure_count"] == 1
    assert figures(crashed)[step, "latency"] == (1, 100_000)


def test_real_google_benchmark_from_the_agent_to_a_verdict(server, tmp_path):
    out = tmp_path / "out.json"
    for build, micros in (("1", 100), ("2", 120)):
        agent(
            *("run", "--server", server.address, "--build", build, "--repeat", 5),
            *("--collect", out, "--", BIN / "known-benchmarks", "--benchmark_filter=Step"),
            *("--benchmark_repetitions=3", f"--benchmark_out={out}"),
            env={"STEP_US": micros},
        )
    comparison = server.answer("compare", "--base", "build=1", "--head", "build=2", status=1)
    (cell,) = comparison["cells"]
    (latency,) = (metric for metric in cell["metrics"] if metric["name"] == "latency")
    rows = json.loads(out.read_text())["benchmarks"]
    own = statistics.median(row["real_time"] for row in rows if row["run_type"] == "iteration")
    assert (cell["head"]["launch_count"], latency["head"]) == (5, pytest.approx(own))
    assert latency["change"] == pytest.approx(0.2)
    assert {"latency", "items_per_second"} <= set(with_verdict(comparison, "REGRESSED"))


@every_tool
def test_metric_lines_among_the_results_are_read(saved, tool):
    def metrics(text):
        return answer("show", saved(text))["metrics"]

    results = TOOLS[tool][0](1)
    before, after = metric("accuracy", [0.5] * 30), metric("score", 7)
    found = metrics(before + results + after)
    own = {one["name"]: one["p50"] for one in found if one not in metrics(results)}
    assert own == {"accuracy": 0.5, "score": 7}
    assert "line 1" in fleetprof("show", saved("FLEETPROF_METRIC {\n" + results), status=2).stderr
    twice = fleetprof("show", saved((results + after) * 2), status=2)
    assert "give each launch a file" in twice.stderr


def test_run_takes_results_that_hold_a_metric_line(saved, server):
    output = saved(google(google_row("A", 5)).replace("}\n  ]", "}" + metric("score", 7) + "]"))
    agent("run", "--server", server.address, "--", "cat", output)
    (stored,) = server.runs()
    names = {one["name"] for one in server.answer("show", stored["id"])["metrics"]}
    assert {"latency", "score"} <= names
