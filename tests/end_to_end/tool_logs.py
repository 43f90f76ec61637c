"""Constructed logs, in the shapes that benchmark tools print."""

import json


def metric(name, value, unit="", **more):
    key = "values" if isinstance(value, list) else "value"
    return f"FLEETPROF_METRIC {json.dumps({'name': name, key: value, 'unit': unit, **more})}\n"


def memory(stage, mib):
    prefix = "I 00:00:01.250000 executorch:text_llm_runner.cpp:42] "
    return f"{prefix}RSS after {stage}: {mib:f} MiB (0 if unsupported)\n"


def generation(launch=0, decode_ms=3960, peak_mib=900):
    """Loads in 1.5 s, takes 64 tokens in 400 ms, and makes 99 more."""
    loaded = 1_790_000_000_000 + launch * 60_000
    stamps = {
        "prompt_tokens": 64,
        "generated_tokens": 99,
        "model_load_start_ms": loaded - 1500,
        "model_load_end_ms": loaded,
        "inference_start_ms": loaded,
        "inference_end_ms": loaded + 400 + decode_ms,
        "prompt_eval_end_ms": loaded + 400,
        "first_token_ms": loaded + 400,
        "aggregate_sampling_time_ms": 12,
        "SCALING_FACTOR_UNITS_PER_SECOND": 1000,
    }
    return (
        memory("loading model", 700)
        + memory("prompt prefill", 800)
        + memory("finishing text generation", peak_mib)
        + f"a story of the PyTorchObserver classPyTorchObserver {json.dumps(stamps)}\n"
    )


def operator_table(rows, csv=False):
    """`rows` are of a type, the milliseconds of a call, the calls and a name."""
    total = sum(ms * calls for _, ms, calls, _ in rows)
    names = ["node type", "first", "avg ms", "%", "cdf%", "mem KB", "times called", "Name"]
    if csv:
        table = "node type, first, avg_ms, %, cdf%, mem KB, times called, name\n"
    else:
        table = "".join(f"\t{f'[{name}]':>12}" for name in names) + "\n"
    for kind, ms, calls, name in rows:
        share = f"{100 * ms * calls / total:.3f}%"
        cells = [kind, f"{ms * 9:.3f}", f"{ms:.3f}", share, share, "0.000", str(calls)]
        if csv:
            table += ", ".join([*cells, name.replace(",", "\t")]) + "\n"
        else:
            table += "".join(f"\t{cell:>12}" for cell in cells) + f"\t{name}\n"
    bar = "=" * 30
    return (
        f"{bar} Run Order {bar}\n{table}\n{bar} Top by Computation Time {bar}\n{table}\n"
        f"Number of nodes executed: {len(rows)}\n"
        f"Timings (microseconds): count=50 first=1 curr=1 min=1 max=1 avg={total * 1000} std=0\n"
    )


def profile(conv_ms=4.0, csv=False):
    """Its operators take 6 ms more than the convolution."""
    rows = [
        ("CONV_2D", conv_ms, 1, "[net/conv, net/bias]:0"),
        ("Add (ND, F32)", 1, 3, "Delegate/Add (ND, F32):1"),
        ("TfLiteGpuDelegateV2", 3, 1, "[net/out]:2"),
    ]
    return (
        "INFO: Profiling Info for Benchmark Initialization:\n"
        + operator_table([("AllocateTensors", 50, 1, "AllocateTensors/0")], csv)
        + "INFO: Operator-wise Profiling Info for Regular Benchmark Runs:\n"
        + operator_table(rows, csv)
        + "Delegate internal: \n"
        + operator_table([("softmax", 2, 1, "Delegate/softmax:0")], csv)
    )


def litert(us=10_000, path="/builds/41/net.tflite", median=""):
    running = "INFO: Running benchmark for at least 1 iterations and at least 0.5 seconds\n"
    return (
        f"INFO: STARTING!\nINFO: Graph: [{path}]\n"
        "INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n"
        f"{running}INFO: count=2 first=1000000 curr=8 min=8 max=9 avg=9 std=1 median=77\n\n"
        f"{running}INFO: count=50 first=9 curr=9 min=9 max=9 avg={us} std=1{median}\n\n"
        "INFO: Inference timings in us: Init: 12000, First inference: 1000000, "
        f"Warmup (avg): 1e+06, Inference (avg): {us}\n"
        "INFO: Memory footprint delta from the start of the tool (MB): init=2 overall=30\n"
        "INFO: Overall peak memory footprint (MB) via periodic monitoring: 40\n"
    )


def ort_summary(ms=5.0):
    return (
        "Session creation time cost: 0.25 s\nFirst inference time cost: 9 ms\n"
        "Total inference time cost: 0.015 s\nTotal inference requests: 3\n"
        f"Average inference time cost: {ms} ms\nTotal inference run time: 0.016 s\n"
        "Avg CPU usage: 25 %\nPeak working set size: 52428800 bytes\n"
        "Avg CPU usage:25\nPeak working set size:52428800\nRuns:3\n"
    )


def ort_rows(*seconds):
    return "".join(f"net,{one},52428800,25,{i}\n" for i, one in enumerate(seconds))


def eval_kit(cycles=200_000, old=False):
    figures = [
        ("ACTIVE", cycles - 1000, "cycles"),
        ("AXI0_RD_DATA_BEAT_RECEIVED", 1000, "beats"),
        ("IDLE", 1000, "cycles"),
        ("TOTAL", cycles, "cycles"),
    ]
    form = "INFO - NPU {0} {2}: {1}\n" if old else "INFO - NPU {0}: {1} {2}\n"
    return (
        "INFO - Total number of inferences: 2\nINFO - Profile for Inference:\n"
        + "".join(form.format(*figure) for figure in figures)
        + "INFO - Main loop terminated.\n"
    )
