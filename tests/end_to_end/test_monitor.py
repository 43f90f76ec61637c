"""`monitor file` and `monitor memory`, and what `show` and /metrics make of their samples."""

import gzip
import json
from pathlib import Path

import pytest
from boards import BASE, LiveAgent, job, json_lines, memory_flags, ram, records, sample
from harness import agent, answer, fleetprof

CAPTURES = ["basic", "interleaved", "locked", "overflow", "reinit", "torn", "u85-mixed"]
AT_BASE = ["--info-address", hex(BASE)]


@pytest.fixture
def recorder(corpus):
    return corpus / "ethos-u" / "recorder"


@pytest.fixture
def capture(tmp_path):
    path = tmp_path / "capture.bin"
    path.write_bytes(b"".join(records(job() * 3)))
    return path


def target(folder, image):
    file = folder / "ram"
    file.write_bytes(image)
    return file, memory_flags(file, len(image))


def write_while_polled(file, image):
    """Stores the ring before the status that announces it."""
    with file.open("r+b", buffering=0) as memory:
        memory.seek(60)
        memory.write(image[60:])
        memory.seek(0)
        memory.write(image[:60])


@pytest.mark.parametrize("name", CAPTURES)
def test_a_capture_meets_its_truth_and_arms_bytes_where_they_are_right(recorder, name):
    truth = json.loads((recorder / f"{name}.truth.json").read_text())
    printed = agent("monitor", "file", recorder / f"{name}.bin", text=False).stdout
    assert json_lines(printed.decode()) == truth["samples"]
    arms = (recorder / f"{name}.expected.json").read_bytes()
    assert (printed == arms) == truth["same_as_upstream"]


@pytest.mark.parametrize("name", CAPTURES)
def test_binary_output_is_the_whole_records_as_they_were(recorder, name, tmp_path):
    source, copy = recorder / f"{name}.bin", tmp_path / "copy.bin"
    agent("monitor", "file", "--output-format", "binary", "-o", copy, source)
    assert copy.read_bytes() == source.read_bytes()[: source.stat().st_size // 16 * 16]


def test_a_semihosting_log_meets_its_truth(recorder):
    truth = json.loads((recorder / "u85-mixed.EventRecorder.truth.json").read_text())
    printed = agent("monitor", "file", recorder / "u85-mixed.EventRecorder.log").stdout
    assert json_lines(printed) == truth["samples"]


def test_what_precedes_damage_in_a_semihosting_log_is_kept(recorder, tmp_path):
    log = tmp_path / "EventRecorder.log"
    log.write_bytes((recorder / "u85-mixed.EventRecorder.log").read_bytes() + b"\x09" * 40)
    done = agent("monitor", "file", log, status=2)
    assert len(json_lines(done.stdout)) == 6
    assert f"{log}: at byte 1168" in done.stderr


def test_the_recorded_ring_gives_arms_records_through_its_memory_map(recorder, tmp_path):
    last = tmp_path / "ram"
    last.write_bytes((recorder / "basic.polls.ram").read_bytes()[-4336:])
    flags = ["--device-file", last, "--memory-map", recorder / "basic.memory-map.json", *AT_BASE]
    done = agent("monitor", "memory", *flags, "--once", "--output-format", "binary", text=False)
    # Arm's monitor skips the two records that were there before it.
    assert done.stdout[32:] == (recorder / "basic.bin").read_bytes()


def test_gzip_standard_input_and_json_lines_give_the_same_samples(capture):
    lines = agent("monitor", "file", capture).stdout
    assert json_lines(lines) == job() * 3
    typed = "\ufeffMonitoring\r\n\r\n" + lines.replace("\n", "\r\n").rstrip()
    for form in (gzip.compress(capture.read_bytes()), lines.encode(), typed.encode()):
        assert agent("monitor", "file", "-", input=form, text=False).stdout.decode() == lines


def test_a_bad_file_or_command_line_is_named(capture, tmp_path):
    assert "daplink" in agent("monitor", status=2).stderr
    assert (
        "both read and written" in agent("monitor", "file", capture, "-o", capture, status=2).stderr
    )
    assert f"{__file__}: it is not" in agent("monitor", "file", __file__, status=2).stderr
    assert "No such file" in agent("monitor", "file", tmp_path / "none", status=2).stderr
    assert "u55" in agent("monitor", "file", capture, "--npu", "u99", status=2).stderr


def test_show_gives_a_block_for_each_job_and_the_npu_figures(capture):
    report = answer("show", capture, "--npu", "u55")
    (group,) = report["groups"]
    assert [block["duration"] for block in group["blocks"]] == [4000] * 3
    assert group["unit"] == "UNIT_CYCLES"
    npu = report["npu"]
    assert (npu["jobs"], npu["utilization"], npu["mac_activity"]) == (3, 0.9, 0.25)
    assert npu["bytes_moved"] == 3 * 440 * 8
    assert answer("show", capture, "--npu", "U65")["npu"]["bytes_moved"] == 3 * 440 * 16
    text = fleetprof("show", capture, "--npu", "u55").stdout
    assert all(words in text for words in ("NPU utilisation", "MAC activity", "bytes moved"))
    assert text.count("NPU_ACTIVE") == 1


def test_without_an_npu_no_figure_is_guessed(capture):
    npu = answer("show", capture)["npu"]
    assert not npu.keys() & {"utilization", "mac_activity", "bytes_moved"}
    assert npu["events"][0] == {"name": "EVENT_5", "count": 10800, "cycles": 12000}


def test_show_finds_the_three_recorded_jobs(recorder):
    samples = json.loads((recorder / "basic.truth.json").read_text())["samples"]
    (group,) = answer("show", recorder / "basic.bin", "--npu", "u55")["groups"]
    assert [block["duration"] for block in group["blocks"]] == [
        last["cycleCount"] for last in samples[11::12]
    ]


@pytest.mark.parametrize("name", CAPTURES)
def test_json_lines_give_the_same_jobs_as_their_records(recorder, name, tmp_path):
    agent("monitor", "file", recorder / f"{name}.bin", "-o", tmp_path / "lines.json")
    lines, binary = (
        answer("show", tmp_path / "lines.json"),
        answer("show", recorder / f"{name}.bin"),
    )
    assert (lines["groups"], lines["npu"]) == (binary["groups"], binary["npu"])


def test_a_replay_reaches_the_server_and_its_metrics_once(server, capture):
    for _ in range(2):
        agent("monitor", "file", capture, "--server", server.address, "--npu=u55", "--model=kws")
    (run,) = server.runs()
    assert server.answer("show", run["id"])["npu"] == answer("show", capture, "--npu=u55")["npu"]

    def total(name):
        return server.total(f"fleetprof_npu_{name}")

    assert (total("jobs_total"), total("cycles_total")) == (3, 12000)
    assert (total("active_cycles_total"), total("utilization_ratio")) == (10800, 0.9)
    assert (total("mac_active_cycles_total"), total("mac_activity_ratio")) == (3000, 0.25)
    assert total("moved_bytes_total") == 3 * 440 * 8


def inferences(server):
    return sum(run["inference_count"] for run in server.runs())


def test_a_capture_that_grows_adds_each_job_once(server, capture):
    samples = job() * 5
    for count, jobs in [(4, 1), (10, 2), (10, 2), (20, 5)]:
        capture.write_bytes(b"".join(records(samples[:count])))
        done = agent("monitor", "file", capture, "--server", server.address)
        assert json_lines(done.stdout) == samples[:count]
        assert inferences(server) == jobs


def test_a_monitor_that_attaches_again_sends_each_job_once(server, tmp_path):
    def attach(samples, **options):
        flags = [*target(tmp_path, ram(samples, slots=256))[1], *AT_BASE, "--once"]
        return agent("monitor", *flags, "--server", server.address, **options)

    samples = job() * 5
    for count, jobs in [(4, 1), (4, 1), (10, 2), (20, 5)]:
        assert json_lines(attach(samples[:count]).stdout) == samples[:count]
        assert inferences(server) == jobs
    attach(job(3) * 7)  # The firmware has started afresh.
    assert inferences(server) == 12

    flags = [*target(tmp_path, ram(job(), slots=256))[1], *AT_BASE, "--server", server.address]
    with LiveAgent(tmp_path, "monitor", *flags) as first:
        first.samples(4)
        assert "another monitor" in agent("monitor", *flags, "--once", status=2).stderr


def test_an_overflow_is_salvaged_counted_and_flushed_on_ctrl_c(server, tmp_path):
    file, flags = target(tmp_path, ram(job()))
    flags += [*AT_BASE, "--server", server.address, "--poll-interval=1h", "--run-interval=1h"]
    with LiveAgent(tmp_path, "monitor", *flags) as monitor:
        monitor.samples(4)
        write_while_polled(file, ram(job() * 6))
        assert "88 records read, 56 lost; 14 samples" in monitor.interrupt()
        assert monitor.samples(14) == job() + (job() * 3)[2:]
    (run,) = server.runs()
    assert (run["inference_count"], int(run["context"]["dropped_events"])) == (4, 56)


def test_it_waits_for_a_ring_and_sleeps_while_nothing_comes(tmp_path):
    file, flags = target(tmp_path, bytes(len(ram([]))))
    with LiveAgent(tmp_path, "monitor", *flags, *AT_BASE, "--wait", "2m") as monitor:
        monitor.says("waiting for the target")
        write_while_polled(file, ram([sample(1)]))
        assert monitor.samples(1) == [sample(1)]
        state = Path(f"/proc/{monitor.process.pid}/status")
        monitor.until(lambda: "sleeping" in state.read_text())


def test_a_replaced_ram_file_is_opened_again(tmp_path):
    file, flags = target(tmp_path, ram(job()))
    with LiveAgent(tmp_path, "monitor", *flags, *AT_BASE) as monitor:
        monitor.samples(4)
        (tmp_path / "new").write_bytes(ram(job(2)))
        (tmp_path / "new").replace(file)
        assert monitor.samples(6) == job() + job(2)
        assert "restarted" in monitor.interrupt()


@pytest.mark.parametrize(
    ("image", "address", "cause"),
    [
        (ram([]), 0x2000_0000, "24 bytes at 0x20000000 are outside the memory map"),
        (ram(job())[:100], BASE, "outside the memory map"),
        (ram([]), BASE + 64, "no EventRecorderInfo at 0x60000040"),
        (ram([])[:24] + bytes(2000), BASE, "ring is not initialised"),
    ],
    ids=["info outside", "ring outside", "wrong address", "not initialised"],
)
def test_a_target_that_cannot_be_read_is_explained(tmp_path, image, address, cause):
    earlier = tmp_path / "earlier.json"
    earlier.write_text("kept")
    flags = [*target(tmp_path, image)[1], "--info-address", hex(address), "-o", earlier]
    assert cause in agent("monitor", *flags, "--wait", "0s", status=2).stderr
    assert earlier.read_text() == "kept"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[", "not JSON"),
        ('{"memoryMap": []}', "it must be like"),
        ('{"memoryMap": [{"host": 0}]}', 'entry 1: "host" must be a string'),
    ],
)
def test_a_bad_memory_map_is_explained(tmp_path, text, cause):
    _, flags = target(tmp_path, ram([]))
    flags[-1].write_text(text)
    error = agent("monitor", *flags, *AT_BASE, status=2).stderr
    assert str(flags[-1]) in error
    assert cause in error
