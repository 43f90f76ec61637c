"""What `show` makes of dumps whose right answer is known by construction."""

import csv
import gzip
import json
import random

import pytest
from dumps import delegated, dump, inference, operator, simple, span
from harness import SAMPLES, answer, fleetprof
from rpc import Client


@pytest.fixture
def show(tmp_path):
    def report(payload, *flags):
        (tmp_path / "a.etdp").write_bytes(payload)
        return answer("show", tmp_path / "a.etdp", *flags)

    return report


def events(group):
    return {event["name"]: event for event in group["events"]}


def test_self_time_counts_nothing_twice(show):
    block = inference(
        100,
        1100,
        *operator("add.out", 110, 310, 0),
        delegated("Convolution #1", 410, 710, 1),
        span("DELEGATE_CALL", 400, 900, 1),
    )
    (group,) = show(dump(block))["groups"]
    assert {o["name"]: o["total"] for o in group["operators"]} == {
        "native_call_add.out": 200,
        "Convolution #1": 300,
        "DELEGATE_CALL": 200,
    }
    assert (group["unattributed"], group["delegated_share"]) == (300, 0.5)


def test_qnn_values_keep_their_units(show):
    block = inference(
        1000,
        9000,
        delegated("conv:OpId_17 (cycles)", 0, 5_000_000, 0),
        delegated("DDR traffic (bytes)", 0, 4096, 0),
        delegated("RPC time (us)", 0, 7, 0),
        span("DELEGATE_CALL", 1000, 9000, 0),
    )
    (group,) = show(dump(block))["groups"]
    values = {name: (event["p50"], event["unit"]) for name, event in events(group).items()}
    assert values["conv:OpId_17 (cycles)"] == (5_000_000, "UNIT_CYCLES")
    assert values["DDR traffic (bytes)"] == (4096, "UNIT_BYTES")
    assert values["RPC time (us)"] == (7000, "UNIT_NANOSECONDS")
    assert {o["name"]: o["share"] for o in group["operators"] if "share" in o} == {
        "DELEGATE_CALL": 1
    }


def test_a_gpu_clock_is_not_taken_from_the_host_call(show):
    block = inference(
        10,
        510,
        delegated('{"kernel_name": "conv2d", "dispatch_id": 1}', 10**12, 10**12 + 900, 0),
        span("DELEGATE_CALL", 10, 510, 0),
    )
    (group,) = show(dump(block), "--time-unit", "us")["groups"]
    assert events(group)["DELEGATE_CALL"]["self_total"] == 500_000
    assert group["events"][0]["p50"] == 900


def test_an_inference_without_its_total_failed(show):
    whole = inference(10, 110, *operator("add.out", 20, 50, 0), *operator("mul.out", 60, 90, 1))
    run = show(dump(whole, operator("add.out", 220, 250, 0)))["run"]
    assert (run["inference_count"], run["failure_count"]) == (2, 1)
    assert [latency["p50"] for latency in run["latencies"]] == [100]


def test_unlike_inferences_are_not_pooled(show):
    encode = inference(10, 110, *operator("add.out", 20, 50, 0))
    decode = inference(200, 900, *operator("mm.out", 220, 850, 0))
    groups = show(dump(encode, decode, encode))["groups"]
    assert [(g["latency"]["count"], g["latency"]["p50"]) for g in groups] == [(2, 100), (1, 700)]


def test_nesting_survives_a_32_bit_wrap(show):
    top = 2**32
    (group,) = show(dump(inference(top - 100, 300, *operator("add.out", top - 50, 150, 0))))[
        "groups"
    ]
    assert (group["latency"]["p50"], group["operators"][0]["total"]) == (400, 200)


def test_a_span_of_over_2_to_the_32_ticks_does_not_swallow_the_one_before(show):
    before, long = delegated("A #1", 100, 200, 0), delegated("B #1", 300, 5 * 10**9, 0)
    (group,) = show(dump(inference(1, 6 * 10**9, before, long)))["groups"]
    assert events(group)["B #1"]["self_total"] == 5 * 10**9 - 300


def test_cycles_become_time_only_with_a_rate(show):
    def latency(*flags):
        group = show(simple(1000), *flags)["groups"][0]
        return group["latency"]["p50"], group["unit"]

    assert latency("--time-unit", "cycles") == (1000, "UNIT_CYCLES")
    assert latency("--clock-hz", "500000000") == (2000, "UNIT_NANOSECONDS")
    assert "assumed" in show(simple())["warnings"][0]
    assert show(simple(), "--time-unit", "ns")["warnings"] == []


@pytest.mark.parametrize(
    ("declared", "flags", "expected"),
    [
        ({"time_unit": "us"}, ["--counter-bits", 32], 1e6),
        ({"time_unit": "us"}, ["--clock-hz", "2GHz"], 500),
        ({"clock_hz": "2GHz"}, ["--time-unit", "cycles"], 500),
        ({"clock_hz": "2GHz"}, ["--time-unit", "us"], 1e6),
    ],
)
def test_flags_replace_only_what_they_contradict(server, tmp_path, declared, flags, expected):
    (tmp_path / "a.etdp").write_bytes(dump(inference(100, 1100)))
    (tmp_path / "a.fleetprof.json").write_text(json.dumps(declared))
    for target in (tmp_path / "a.etdp", server.push(tmp_path / "a.etdp")[0]["id"]):
        assert server.answer("show", target, *flags)["groups"][0]["latency"]["p50"] == expected


@pytest.mark.parametrize(
    ("declared", "unit", "shown", "listed"),
    [("us", "ms", 1, (1e6, "ns")), ("cycles", "cycles", 1000, (1000, "cycles"))],
)
def test_tables_keep_the_declared_unit(server, tmp_path, declared, unit, shown, listed):
    def row(*args):
        return next(csv.DictReader(server.fleetprof(*args, "--format", "csv").stdout.splitlines()))

    (tmp_path / "a.etdp").write_bytes(dump(inference(100, 1100)))
    (run,) = server.push(tmp_path / "a.etdp", "--time-unit", declared)
    assert float(row("inspect", "--etdump_path", run["id"])[f"p50 ({unit})"]) == shown
    assert (float(row("runs")["median"]), row("runs")["unit"]) == listed


def test_inspect_names_its_own_flag_for_the_clock():
    warning = fleetprof("inspect", "--etdump_path", SAMPLES / "mlp_x10.etdp").stderr
    assert "--source_time_scale declares it" in warning


def test_wrapping_changes_nothing(show):
    block = inference(10, 110, *operator("add.out", 20, 50, 0))
    clean = show(dump(block))["groups"]
    for variant in (dump(block, prefixed=False), dump(block)[4:], dump(block) + b"stale" * 9):
        assert show(variant)["groups"] == clean
        assert show(gzip.compress(variant))["groups"] == clean


@pytest.mark.parametrize("prefixed", [True, False])
def test_a_misaligned_name_is_damage(tmp_path, prefixed):
    name = b"..\3\0\0\0add\0"  # Holds a whole string, two bytes in.
    data = bytearray(dump(inference(1, 9, span(name, 2, 3, 0)), prefixed=prefixed))
    words = memoryview(data).cast("I")
    string = data.index(name) - 4
    (reference,) = (i for i in range(string // 4) if 4 * i + words[i] == string)
    words[reference] += 6
    (tmp_path / "a.etdp").write_bytes(data)
    assert "damaged" in fleetprof("show", tmp_path / "a.etdp", status=2).stderr


def test_a_dump_whose_prefix_was_cut_off_comes_back_exactly(server, tmp_path):
    for length in (1000, 2000):
        (tmp_path / "a.etdp").write_bytes(simple(length)[4:])
        (run,) = server.push(tmp_path / "a.etdp")
        server.fleetprof("export", run["id"], "--to", "original", "-o", tmp_path / "b")
        assert (tmp_path / "b").read_bytes() == simple(length)[4:]


def test_names_stay_text(show, tmp_path):
    names = [b"\x1b[31mred\xff", b"=HYPERLINK(1)"]
    show(dump(inference(1, 99, *(delegated(name, 5, 9, i) for i, name in enumerate(names)))))
    assert "\x1b" not in fleetprof("show", tmp_path / "a.etdp").stdout
    assert "'=HYPERLINK" in fleetprof("show", tmp_path / "a.etdp", "--format", "csv").stdout


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
BAD = {
    "empty": b"",
    "cut": simple()[:-20],
    "damaged": simple()[:12] + b"\xff" * (len(simple()) - 12),
    "program": (SAMPLES / "convnet.pte").read_bytes(),
    "git lfs pull": LFS,
    "event tracer": dump([]),
    "gzip": gzip.compress(simple())[:-12],
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_names_the_file_and_the_cause(tmp_path, cause):
    (tmp_path / "a.etdp").write_bytes(BAD[cause])
    message = fleetprof("show", "a.etdp", cwd=tmp_path, status=2).stderr
    assert "a.etdp" in message
    assert cause in message.lower()


def test_one_bad_file_does_not_stop_a_folder(server, tmp_path):
    folder = tmp_path / "dumps"
    folder.mkdir()
    for name, payload in {"a": simple(100), "b": BAD["cut"], "c": simple(300)}.items():
        (folder / f"{name}.etdp").write_bytes(payload)
    assert "b.etdp" in server.fleetprof("push", folder, status=2).stderr
    assert [run["source_name"] for run in server.runs()] == ["c.etdp", "a.etdp"]


def test_a_debug_buffer_in_the_folder_is_no_run(server, tmp_path):
    (tmp_path / "dumps").mkdir()
    (tmp_path / "dumps/a.etdp").write_bytes(simple())
    (tmp_path / "dumps/debug.bin").write_bytes(bytes(64))
    assert len(server.push(tmp_path / "dumps")) == 1


def test_runs_go_on_between_large_attachments(server, tmp_path):
    (tmp_path / "dumps").mkdir()
    for n in range(5):
        (tmp_path / f"dumps/{n}.etdp").write_bytes(simple(100 + n))
    for n in (1, 3):
        (tmp_path / f"dumps/{n}.debug.bin").write_bytes(bytes(n << 21))
        (tmp_path / f"dumps/{n}.fleetprof.json").write_text(f'{{"attach": ["{n}.debug.bin"]}}')
    assert [len(run["artifacts"]) for run in server.push(tmp_path / "dumps")] == [0, 1, 0, 1, 0]


def test_a_sidecar_is_found_among_names_in_capitals(server, tmp_path):
    (tmp_path / "A.ETDP.GZ").write_bytes(gzip.compress(simple()))
    (tmp_path / "A.FLEETPROF.JSON").write_text('{"model": "mlp"}')
    assert server.push(tmp_path / "A.ETDP.GZ")[0]["labels"] == {"model": "mlp"}


def test_space_around_a_label_is_not_part_of_it(server):
    (run,) = server.push(SAMPLES / "mlp_x10.etdp", "--build", "41\r", "--label", "rack= 3")
    assert run["labels"] == {"build": "41", "rack": "3"}


def test_random_damage_is_refused_or_comes_back_exactly(server):
    seeded = random.Random(7)
    sample = (SAMPLES / "mlp_x10.etdp").read_bytes()
    payloads = []
    for _ in range(400):
        damaged = bytearray(sample)
        for _ in range(seeded.randint(1, 4)):
            damaged[seeded.randrange(len(damaged))] = seeded.randrange(256)
        payloads.append(bytes(damaged))
    client = Client(server.address)
    answers = list(client.stream("Ingest/PushStream", [{"run": {"payload": p}} for p in payloads]))
    assert {answer.code for answer in answers} == {0, 3}
    for payload, stored in zip(payloads, answers, strict=True):
        if stored.code == 0:
            assert client.download("Query/DownloadRun", id=stored.stored.run.id) == payload


def test_an_inference_longer_than_its_counter(server, tmp_path):
    turn, length = 2**32, 2 * 10**9
    operators = [
        event
        for i in range(5)
        for event in operator("conv.out", (10 + i * length) % turn, (i + 1) * length % turn, i)
    ]
    block = inference(5, (5 * length + 95) % turn, *operators)
    after = inference((5 * length + 105) % turn, (5 * length + 205) % turn)
    path = tmp_path / "long.etdp"
    path.write_bytes(dump(block, after))
    (run,) = server.push(path, "--time-unit", "cycles")
    group = server.answer("show", run["id"])["groups"][0]
    assert group["latency"]["p50"] == 5 * length + 90
    exported = server.fleetprof("export", run["id"], "--to", "csv", "-o", "-").stdout
    rows = [row for row in csv.DictReader(exported.splitlines()) if "conv" not in row["name"]]
    starts = [5 + i * length for i in range(5)] + [0, 5 * length + 100]
    assert [float(row["start"]) for row in rows] == starts
    server.fleetprof("export", run["id"], "--to", "original", "-o", tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == path.read_bytes()


def test_operators_that_overlap_show_no_wrap(show):
    both = [delegated(name, 20, 90, 0) for name in ("A #1", "B #1")]
    (group,) = show(dump(inference(1, 101, *both, span("DELEGATE_CALL", 10, 95, 0))))["groups"]
    assert group["latency"]["p50"] == 100


def test_the_long_inference_of_the_corpus(corpus):
    report = answer("show", corpus / "faults/long-inference/long.etdp", "--time-unit", "cycles")
    assert report["groups"][1]["latency"]["p50"] == 6_000_000_095
