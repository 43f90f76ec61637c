"""What `watch` makes of files that are written slowly, written again, shared or hostile."""

import hashlib
import json
import os
import shutil
import struct
import subprocess
import zlib

import pytest
from devices import dump, hashes, stored, write_dumps
from harness import BIN, TIMEOUT, environment, wait_for
from watched import PATIENCE, Device, builds, section

# Without this capability, root learns no more about another user's file than anyone does.
AS_A_STRANGER = ("setpriv", "--bounding-set=-lease", "--inh-caps=-lease")


@pytest.fixture
def device(tmp_path):
    return Device(tmp_path)


def labelled(*pairs):
    return sorted((hashes([payload])[0], str(build)) for payload, build in pairs)


def until(condition):
    return wait_for(condition, PATIENCE)


def trace(count):
    events = [{"name": "op", "ph": "X", "ts": 10 * i, "dur": 5, "pid": 1} for i in range(count)]
    return json.dumps(events).encode()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write as another user")
@pytest.mark.parametrize("begun", ["before the agent", "under the agent"])
def test_another_users_slow_files_are_taken_only_whole(device, server, begun):
    contents = {"a.json": trace(40), "b.etdp": dump(1), "c.log": section(1) + section(2)}
    files = {name: (device.dumps / name).open("wb", buffering=0) for name in contents}

    def write(half):
        for name, content in contents.items():
            os.fchown(files[name].fileno(), 12345, 12345)
            middle = len(content) // 2
            files[name].write(content[middle:] if half else content[:middle])

    if begun == "before the agent":
        write(0)
    with device.watch(server.address, "--remove", "--settle", "0s", prefix=AS_A_STRANGER):
        if begun == "under the agent":
            write(0)
        later = write_dumps(device.dumps, [2])
        until(lambda: later[0] in stored(server))
        assert set(contents) <= set(device.names())
        write(1)
        for file in files.values():
            file.close()
        until(lambda: not device.names() and device.status()["spool_runs"] == 0)
    logs = [run for run in server.runs() if run["source_name"] == "c.log"]
    assert sum(run["inference_count"] for run in logs) == 2
    others = [run["payload_sha256"] for run in server.runs() if run not in logs]
    assert sorted(others) == hashes([trace(40), dump(1), dump(2)])


def test_file_that_is_no_profile_is_neither_uploaded_nor_deleted(device, server):
    device.write("model.onnx", b"\x08\x07weights" * 100)
    device.write("cut.etdp", dump(1)[:5000])
    owed = write_dumps(device.dumps, [2])
    said = device.once(server.address, "--remove", status=2).stderr
    assert "model.onnx" in said
    assert device.names() == ["cut.etdp", "model.onnx"]
    assert stored(server) == owed
    assert not any(b"weights" in file.read_bytes() for file in device.spool.rglob("*.run"))


@pytest.mark.parametrize("flags", [(), ("--remove",)])
def test_same_bytes_under_a_new_sidecar_are_a_new_run(device, server, flags):
    for build in (1, 2, 2, 3):
        device.describe("out", build=build)
        device.once(server.address, *flags)  # The sidecar alone is no run.
        device.write("out.etdp", dump(1))
        device.once(server.address, *flags)
    assert builds(server) == labelled((dump(1), 1), (dump(1), 2), (dump(1), 3))


def test_copy_that_keeps_its_time_is_a_new_run_under_other_labels(device, server, tmp_path):
    (tmp_path / "golden").write_bytes(dump(1))
    for build in (1, 2):
        device.describe("out", build=build)
        shutil.copy2(tmp_path / "golden", device.dumps / "out.etdp")
        device.once(server.address, "--remove")
    assert builds(server) == labelled((dump(1), 1), (dump(1), 2))


@pytest.mark.parametrize("how", ["deleted", "overwritten"])
def test_dumps_that_are_replaced_before_they_settle_are_all_sent(device, server, how):
    payloads = [dump(n) + bytes(5 << 20 if how == "overwritten" else 0) for n in range(3)]
    with device.watch(server.address, "--settle", "1h") as watch:
        for build, payload in enumerate(payloads):
            with watch.step():
                device.write("out.etdp", payload)
                device.describe("out", build=build)
            if how == "deleted":
                with watch.step():
                    (device.dumps / "out.etdp").unlink()
        assert watch.stop() == 0
    device.once(server.address)
    assert builds(server) == labelled(*zip(payloads, range(3), strict=True))
    assert watch.missed() == 0


def test_dumps_that_could_not_be_read_in_time_are_counted_and_said(device, server):
    with device.watch(server.address, "--settle", "0s") as watch:
        with watch.step():
            for number in range(5):
                device.write("out.etdp", dump(number))
        until(lambda: stored(server) == hashes([dump(4)]))
    assert watch.missed() == 4
    assert watch.said(f'dumps were missed file="{device.dumps}/out.etdp" count="4"')


def test_sidecar_of_the_next_launch_is_not_given_to_the_last_dump(device, server):
    with device.watch(server.address, "--settle", "1h") as watch:
        with watch.step():
            device.describe("out", build=1)
        for build in (1, 2):
            with watch.step():
                device.write("out.etdp", dump(build))
                device.describe("out", build=build + 1)
        assert watch.stop() == 0
    device.once(server.address)
    assert builds(server) == labelled((dump(1), 1), (dump(2), 2))


def test_sidecars_that_follow_their_dumps_stay_in_step_past_a_missed_one(device, server):
    with device.watch(server.address, "--settle", "1h") as watch:
        with watch.step():
            device.write("out.etdp", dump(1))
        with watch.step():
            device.describe("out", build=1)
            device.write("out.etdp", dump(2))
            (device.dumps / "out.etdp").unlink()
        with watch.step():
            device.describe("out", build=2)
        with watch.step():
            device.write("out.etdp", dump(3))
            device.describe("out", build=3)
        assert watch.stop() == 0
    device.once(server.address)
    assert builds(server) == labelled((dump(1), 1), (dump(3), 3))
    assert watch.missed() == 1


def test_shared_sidecar_goes_with_the_last_of_its_dumps(device, server):
    device.describe("run", build=7, time_unit="cycles")
    for name, payload in {"run.0": dump(0), "run.1": dump(1), "run.json": trace(3)}.items():
        device.write(name, payload)
    device.once(server.address, "--remove")
    assert builds(server) == labelled((dump(0), 7), (dump(1), 7), (trace(3), 7))
    assert device.names() == []


def test_removed_sidecar_still_describes_the_dumps_that_come_later(device, server):
    device.describe("run", build=7)
    with device.watch(server.address, "--remove", "--settle", "0s"):
        for number in range(3):
            device.write(f"run.{number}", dump(number))
            until(lambda: not device.names())
        until(lambda: len(stored(server)) == 3)
    assert builds(server) == labelled(*((dump(number), 7) for number in range(3)))


def test_growing_log_gives_each_inference_once_in_one_launch(device, server):
    one, two, three, four = map(section, range(1, 5))
    in_a_dump, after_a_report = len(two) - 100, three.index(b"#[RUN")
    for piece in (
        one + two[:in_a_dump],
        two[in_a_dump:] + three[:after_a_report],
        three[after_a_report:] + b"some chatter\n",
        b"more chatter\n" + four[:20],
    ):
        device.append("uart.log", piece)
        device.once(server.address, "--patience", "1h")
    (device.dumps / "uart.log").rename(device.dumps / "uart.log.1")
    device.append("uart.log.1", four[20:])
    device.once(server.address)
    runs = server.runs()[::-1]
    assert [server.answer("show", run["id"])["npu"]["cycles"] for run in runs] == [1, 2, 3, 4]
    assert [run["inference_count"] for run in runs] == [1] * 4
    assert [int(run["context"].get("first_inference_index", 0)) for run in runs] == [0, 1, 2, 3]
    assert len({run["context"]["launch_id"] for run in runs}) == 1

    device.append("uart.log.1", b"Program complete, exiting\n" + section(5))
    device.once(server.address)
    assert len({run["context"]["launch_id"] for run in server.runs()}) == 2


def test_deleted_spool_is_made_again_and_what_waited_in_it_is_sent(device, server):
    owed = write_dumps(device.dumps, [1])
    with device.watch(server.address, "--settle", "0s") as watch:
        until(lambda: stored(server) == owed)
        server.kill()
        owed += write_dumps(device.dumps, [2])
        until(lambda: device.status()["spool_runs"] >= 1)
        device.spool.rename(device.folder / "deleted")
        watch.wait_to_say("the spool was deleted")
        server.start()
        owed += write_dumps(device.dumps, [3])
        until(lambda: stored(server) == sorted(owed) and device.status()["spool_runs"] == 0)
        assert device.status()["uploader_running"]
        assert "another agent" in device.once(server.address, status=2).stderr
        assert watch.stop() == 0
    assert device.once(server.address).stdout.startswith("0 runs sent")


def test_repointed_link_is_followed(device, server, tmp_path):
    def point_at(folder):
        (tmp_path / "link").symlink_to(folder)
        (tmp_path / "link").rename(device.dumps)

    device.dumps.rmdir()
    owed = write_dumps(tmp_path / "old", [1])
    point_at("old")
    with device.watch(server.address, "--settle", "0s"):
        until(lambda: stored(server) == owed)
        owed += write_dumps(tmp_path / "old", [2]) + write_dumps(tmp_path / "new", [3])
        point_at("new")
        until(lambda: stored(server) == sorted(owed))
        point_at("old")
        owed += write_dumps(tmp_path / "old", [4])
        until(lambda: stored(server) == sorted(owed))


@pytest.mark.parametrize(
    ("hostile", "why"),
    [("nested", "nested deeper"), ("fifo", "not a regular"), ("attached fifo", "not a regular")],
)
def test_hostile_sidecar_is_refused_and_other_files_go_on(device, server, hostile, why):
    device.write("0.etdp", dump(0))
    os.mkfifo(device.dumps / "pipe.etdp")
    if hostile == "nested":
        device.write("0.fleetprof.json", b'{"labels":' + b"[" * 100_000 + b"]" * 100_000 + b"}")
    elif hostile == "fifo":
        os.mkfifo(device.dumps / "0.fleetprof.json")
    else:
        device.describe("0", attach="pipe.etdp")
    device.write("1.etdp", dump(1))
    said = device.once(server.address, "--remove", status=2, timeout=PATIENCE).stderr
    assert "0.fleetprof.json" in said
    assert why in said
    assert stored(server) == hashes([dump(1)])
    assert why in server.fleetprof("push", device.dumps, status=2, timeout=PATIENCE).stderr


def test_dump_is_taken_once_its_sidecar_is_put_right(device, server):
    device.write("a.fleetprof.json", b'{"biuld": 1}')
    device.write("a.etdp", dump(1))
    with device.watch(server.address, "--settle", "0s") as watch:
        watch.wait_to_say("no such setting")
        device.describe("a", build=1)
        until(lambda: builds(server) == labelled((dump(1), 1)))


def test_pipe_is_refused_as_the_folder(device, server):
    device.dumps.rmdir()
    os.mkfifo(device.dumps)
    assert "not a folder" in device.once(server.address, status=2, timeout=PATIENCE).stderr


def test_closed_output_loses_no_run(device, server):
    owed = write_dumps(device.dumps, range(3))
    device.write("0-junk", b"so that there is something to say first")
    reader, writer = os.pipe()
    os.close(reader)
    command = [BIN / "fleetprof-agent", "watch", device.dumps, "--spool", device.spool, "--once"]
    command += ["--settle", "0s", "--server", server.address]
    with open(writer, "wb") as closed:
        options = dict(stdout=closed, stderr=closed, env=environment(), timeout=TIMEOUT)
        assert subprocess.run(command, check=False, **options).returncode == 2
    assert stored(server) == owed


def test_limit_on_file_size_holds_up_only_the_dump_that_is_too_large(device, server):
    device.write("0.etdp", dump(0) + bytes(2 << 20))
    owed = write_dumps(device.dumps, [1])
    limited = ("prlimit", f"--fsize={1 << 20}")
    with device.watch(server.address, "--settle", "0s", "--remove", prefix=limited) as watch:
        watch.wait_to_say("File too large")
        until(lambda: stored(server) == owed)
        assert watch.stop() == 0
    assert device.names() == ["0.etdp"]
    device.once(server.address)
    assert len(stored(server)) == 2


def write_short_ledger(device):
    """Notes every file as taken, with the two records that release 0.1 writes for each."""

    def digest(data):
        return int(hashlib.sha256(data).hexdigest()[:16], 16)

    log = b""
    for path in sorted(set(device.dumps.iterdir()) - set(device.dumps.glob("*.fleetprof.json"))):
        info, content = path.stat(), path.read_bytes()
        stamp = f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}".encode()
        identity = f"{info.st_ino} {info.st_size} {info.st_mtime_ns}".encode()
        for fields in (
            (digest(bytes(path)), digest(stamp), digest(f"{hashes([content])[0]}  ".encode())),
            (digest(identity), 0, digest(content)),
        ):
            record = struct.pack("<3Q", *fields)
            log += record + struct.pack("<I", zlib.crc32(record))
    state = device.spool / "watched" / hashes([bytes(device.dumps)])[0][:16]
    state.mkdir(parents=True)
    (state / "taken").write_bytes(log)


def test_ledger_of_the_first_release_is_honoured(device, server):
    write_dumps(device.dumps, range(3))
    device.describe("000000", build=1)
    device.write("uart.log", section(1))
    device.write("junk", b"junk")
    write_short_ledger(device)
    (device.dumps / "000001.etdp").touch()
    (device.dumps / "000002.etdp").rename(device.dumps / "moved.etdp")
    assert device.once(server.address).stdout.startswith("0 runs sent")
    device.append("uart.log", section(2))
    device.describe("000000", build=2)
    device.write("000000.etdp", dump(0))
    device.once(server.address)
    assert builds(server) == labelled((section(2), ""), (dump(0), 2))
