"""A data folder or a backup that is not whole is never taken for one that is."""

import hashlib
import shutil

import pytest
from dumps import simple
from harness import ANY_PORTS, SAMPLES, Server, fleetprof, make_token
from rpc import Client


def fill(server):
    server.push(SAMPLES / "mlp_x10.etdp", "--attach", SAMPLES / "mlp.bpte")


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def upload(server):
    sha256 = hashlib.sha256(b"file").hexdigest()
    return Client(server.address).call("Ingest/UploadArtifact", sha256=sha256, data=b"file")


@pytest.mark.parametrize("replaced", [False, True])
@pytest.mark.parametrize("part", ["", "fleetprof.db", "fleetprof.db-wal", "artifacts"])
def test_a_server_whose_files_are_gone_acknowledges_nothing(server, tmp_path, part, replaced):
    fill(server)
    shutil.copytree(server.data, tmp_path / "copy", ignore=shutil.ignore_patterns("*.sock"))
    remove(server.data / part)
    if replaced:
        (tmp_path / "copy" / part).rename(server.data / part)
    assert server.http("/readyz")[0] == 503
    client = Client(server.address)
    assert "removed or replaced" in client.fails("UNAVAILABLE", "Ingest/Push", payload=simple())
    client.fails("UNAVAILABLE", "Ingest/UploadArtifact", data=b"file")
    assert server.metrics()["fleetprof_store_writable"] == 0
    assert (server.data / part).exists() == replaced


def test_the_scratch_folder_is_made_again(server):
    remove(server.data / "scratch")
    assert upload(server).size_bytes == 4


def test_a_folder_that_lost_its_database_is_not_taken_for_a_new_one(server):
    fill(server)
    server.stop()
    remove(server.data / "fleetprof.db")
    refusal = fleetprof("serve", "--data", server.data, *ANY_PORTS, status=2, timeout=20)
    assert "fleetprof.db is missing or empty" in refusal.stderr


def test_an_incomplete_backup_is_refused_by_name(server, tmp_path):
    fill(server)
    whole, backup, data = tmp_path / "whole", tmp_path / "backup", tmp_path / "restored"
    server.fleetprof("admin", "backup", whole)
    database = (whole / "fleetprof.db").read_bytes()
    (artifact,) = (f"artifacts/{path.name}" for path in (whole / "artifacts").iterdir())
    for part, content, cause in [
        ("fleetprof.db", None, "has no fleetprof.db"),
        ("fleetprof.db", b"", "fleetprof.db is empty"),
        ("fleetprof.db", database[:-4096], "fleetprof.db is damaged"),
        ("fleetprof.db", database[:8192].ljust(len(database), b"\0"), "fleetprof.db is damaged"),
        ("fleetprof.db", b"x" * 8192, "fleetprof.db is damaged"),
        ("artifacts", None, "artifacts lacks 1 file"),
        (artifact, None, artifact[10:] + " is missing"),
        (artifact, b"cut", artifact[10:] + " is damaged"),
    ]:
        shutil.copytree(whole, backup, dirs_exist_ok=True)
        remove(backup / part)
        if content is not None:
            (backup / part).write_bytes(content)
        assert cause in fleetprof("admin", "restore", backup, "--data", data, status=2).stderr
        assert not data.exists() or list(data.iterdir()) == []
    fleetprof("admin", "restore", whole, "--data", data)


def test_a_backup_without_artifacts_needs_no_folder_for_them(server, tmp_path):
    server.fleetprof("admin", "backup", tmp_path / "backup")
    remove(tmp_path / "backup/artifacts")
    fleetprof("admin", "restore", tmp_path / "backup", "--data", tmp_path / "restored")


def test_other_users_cannot_read_a_new_store_or_its_copies(tmp_path):
    served, backup, restored, copy, first = (tmp_path / name for name in "abcde")
    with Server(served) as server:
        server.fleetprof("admin", "backup", backup)
    fleetprof("admin", "restore", backup, "--data", restored)
    fleetprof("admin", "copy", "--from", served, "--to", copy)
    make_token(first, "ci", "read")
    for folder in (served, backup, restored, copy, first):
        assert folder.stat().st_mode & 0o077 == 0, folder


def test_a_restore_revives_no_token_unless_asked_to(server, tmp_path):
    env = {"FLEETPROF_TOKEN": make_token(server.data, "lost", "read")}
    fleetprof("admin", "backup", tmp_path / "backup", "--data", server.data)
    fleetprof("admin", "token", "revoke", "lost", "--data", server.data)

    restore = "admin", "restore", tmp_path / "backup", "--data"
    assert "revoked 1 token" in fleetprof(*restore, tmp_path / "safe").stderr
    with Server(tmp_path / "safe") as restored:
        assert "revoked" in restored.fleetprof("runs", env=env, status=2).stderr
        restored.fleetprof("runs", status=2)
        make_token(restored.data, "lost", "read")
    fleetprof(*restore, tmp_path / "kept", "--keep-tokens")
    with Server(tmp_path / "kept") as restored:
        restored.fleetprof("runs", env=env)
