"""With no option given, runs are kept and files are not uploaded on a guess."""

import json
import os
import random
import shutil
import stat

import pytest
from harness import BIN, EMBEDDED, SAMPLES, agent, fleetprof, run
from watched import section

RECORDER = BIN / "call-capture-example"
LOGGING_DUMP = SAMPLES / "mlp_outputs.etdp"


@pytest.fixture
def user(tmp_path):
    """The variables of a user whose home is the test's folder."""
    return {"HOME": tmp_path, "XDG_STATE_HOME": "", "TMPDIR": tmp_path / "tmp"}


def test_app_without_a_spool_leaves_its_runs_to_the_next_launch_or_drain(server, tmp_path, user):
    env = user | {"FLEETPROF_SERVER": server.address}
    assert agent("drain", "--once", env=env).stdout.startswith("0 runs sent")
    server.kill()
    assert "fleetprof-agent drain" in run(EMBEDDED, env=env).stderr
    assert stat.S_IMODE((tmp_path / ".local/state/fleetprof").stat().st_mode) == 0o700
    assert "Waiting       2 runs" in agent("status", env=env).stdout
    shutil.copytree(tmp_path / ".local/state", tmp_path / "copy")
    server.start()
    drained = agent("drain", "--once", env=env | {"XDG_STATE_HOME": tmp_path / "copy"})
    assert drained.stdout.startswith("2 runs sent")
    assert run(EMBEDDED, env=env).stderr == ""
    assert "Waiting       0 runs" in agent("status", env=env).stdout
    assert len(server.runs()) == 4


def test_default_spool_is_never_behind_a_link(tmp_path, user):
    for folder in ("elsewhere", ".local/state", "tmp"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / ".local/state/fleetprof").symlink_to(tmp_path / "elsewhere")
    status = json.loads(agent("status", "--format", "json", env=user).stdout)
    assert status["spool"].startswith(f"{tmp_path}/tmp/fleetprof-")
    assert not list((tmp_path / "elsewhere").iterdir())


def test_command_without_a_spool_keeps_its_runs_where_a_reboot_leaves_them(server, tmp_path, user):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "uart.log").write_bytes(section(1))
    server.kill()
    flags = "--server", server.address, "--flush-timeout", "100ms"
    spool = agent("serial", tmp_path / "uart.log", *flags, env=user, status=2).stderr.split()[-1]
    assert spool.startswith(f"{tmp_path}/.local/state/fleetprof/")
    server.start()
    agent("drain", "--once", "--spool", spool, "--server", server.address)
    assert len(server.runs()) == 1


@pytest.mark.parametrize("name", ["model.onnx", "pytorch_model.bin", "debug_model.tflite"])
def test_attachment_of_unknown_kind_is_refused(server, tmp_path, name):
    (tmp_path / name).write_bytes(random.Random(1).randbytes(1 << 20))
    for command in (["push", LOGGING_DUMP, "--attach"], ["attach", "--where", "model=m"]):
        said = server.fleetprof(*command, tmp_path / name, status=2).stderr
        assert f"{name}: it is not a .pte" in said
    assert server.runs() == []


def test_debug_buffer_is_known_by_its_name_or_by_its_dump(server, tmp_path):
    tensors = (SAMPLES / "mlp_outputs.debug.bin").read_bytes()
    for name, tail in {"debug_buffer.bin": b"\1" * 999, "outputs.raw": bytes(999)}.items():
        (tmp_path / name).write_bytes(tensors + tail)
        (pushed,) = server.push(LOGGING_DUMP, "--build", name, "--attach", tmp_path / name)
        assert [file["kind"] for file in pushed["artifacts"]] == ["ARTIFACT_KIND_DEBUG_BUFFER"]
    fleetprof("show", SAMPLES / "mlp_x10.etdp", "--attach", tmp_path / "outputs.raw", status=2)


def test_sidecar_takes_values_as_a_script_pastes_them(server, tmp_path):
    dump = shutil.copy(LOGGING_DUMP, tmp_path / "a.etdp")
    sidecar = {"time_unit": " cycles\r", "clock_hz": "", "labels": {"rack": "3\r"}}
    (tmp_path / "a.fleetprof.json").write_text(json.dumps(sidecar))
    (pushed,) = server.push(dump)
    assert (pushed["labels"], pushed["context"]["clock"]["tick"]) == ({"rack": "3"}, "TICK_CYCLE")


def test_recording_is_not_readable_by_every_user(tmp_path):
    run(RECORDER, "run", env={"FLEETPROF_SAVE_CALLS": tmp_path / "calls"}, umask=0o022)
    assert {stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "calls").iterdir()} == {0o640}


def test_serial_never_copies_a_log_onto_itself(tmp_path):
    (tmp_path / "uart.log").write_text("")
    flags = ("--copy", "./uart.log", "--extract", "out")
    said = agent("serial", "uart.log", *flags, cwd=tmp_path, status=2).stderr
    assert "is what is being read" in said

    board, console = os.openpty()
    with open(board), open(console):
        (tmp_path / "by-id").symlink_to(os.ttyname(console))
        flags = ("--copy", "by-id", "--extract", "out")
        said = agent("serial", os.ttyname(console), *flags, cwd=tmp_path, status=2).stderr
    assert "is what is being read" in said
