"""Writes results in the shapes that benchmark tools give them."""

import csv
import io
import json
import statistics


def llama_test(prompt, generated, rates, **fields):
    nanoseconds = [round(1e9 * (prompt + generated) / rate) for rate in rates]
    return {
        "build_commit": "abc1234",
        "build_number": 7,
        "cpu_info": "OpenBLAS, Cortex-A76",
        "gpu_info": "",
        "backends": "BLAS",
        "model_filename": "/builds/41/tiny.gguf",
        "model_size": 1000,
        "n_threads": 4,
        "flash_attn": False,
        "n_prompt": prompt,
        "n_gen": generated,
        "n_depth": 0,
        "test_time": "2026-01-02T03:04:05Z",
        "avg_ns": round(statistics.mean(nanoseconds)),
        "avg_ts": statistics.mean(rates),
        "stddev_ts": 0.5,
        "samples_ns": nanoseconds,
        "samples_ts": rates,
    } | fields


def as_json(records):
    return json.dumps(records, indent=2) + "\n"


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_csv(records):
    columns = [name for name in records[0] if not name.startswith("samples_")]
    text = io.StringIO()
    text.write(",".join(columns) + "\n")
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(
        [int(r[name]) if isinstance(r[name], bool) else r[name] for name in columns]
        for r in records
    )
    return text.getvalue()


def google_row(name, microseconds, **fields):
    return {
        "name": name,
        "run_name": name,
        "run_type": "iteration",
        "iterations": 500,
        "real_time": microseconds,
        "time_unit": "us",
    } | fields


def google(*rows):
    return as_json({"context": {"host_name": "rig-3", "num_cpus": 8}, "benchmarks": rows})


def app(figures, system="14", **fields):
    """ExecuTorch's benchmark_results.json, from pairs of a metric and its value."""
    device = {"device": "google", "arch": "Pixel 8", "os": system}
    if system.startswith("iOS"):
        device |= {"device": "iPhone 15", "arch": "arm64"}
    model = {"name": "mv2", "backend": "xnnpack", "quantization": "q8"}
    return as_json(
        [
            {"benchmarkModel": model, "deviceInfo": device, "metric": name, "actualValue": value}
            | fields
            for name, value in figures
        ]
    )


def androidx_test(name, metrics, **fields):
    return {
        "name": name,
        "params": {},
        "className": "com.example.ModelBenchmark",
        "metrics": {
            metric: {"minimum": min(runs), "median": statistics.median(runs), "runs": runs}
            for metric, runs in metrics.items()
        },
        "repeatIterations": 2000,
    } | fields


def androidx(*tests):
    build = {"fingerprint": "google/shiba/shiba:14/UD1A", "model": "Pixel 8"}
    return as_json({"context": {"build": build, "cpuLocked": True}, "benchmarks": tests})
