"""Adds stores of the current format version to tests/storage/fixtures, if it has none."""

import gzip
import json
import sqlite3
import subprocess
import tarfile
import tempfile
from pathlib import Path

from engines import Postgres
from harness import ROOT, SAMPLES, Server, fleetprof, make_token

FIXTURES = ROOT / "tests" / "storage" / "fixtures"
TRACE = b'[{"name": "conv", "ph": "X", "pid": 1, "tid": 1, "ts": 0, "dur": 25}]'


def fill(server):
    labels = ("--model", "mlp", "--build", "1", "--device", "phone")
    server.push(SAMPLES / "mlp_x10.etdp", *labels, "--attach", SAMPLES / "mlp.bpte")
    assert server.http("/api/v1/push?model=trace", TRACE)[0] == 200
    server.push(SAMPLES / "convnet_x10.etdp", "--model", "deleted")
    fleetprof("admin", "delete", "--where", "model=deleted", "--data", server.data)
    runs = server.runs()
    ops = server.answer("ops", "--where", "model=mlp")["operators"]
    return {
        "runs": [{k: run[k] for k in ("id", "labels", "receive_time")} for run in runs],
        "totals": [row["total"] for row in ops],
        "token": make_token(server.data, "old", "admin"),
    }


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def main():
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        data = Path(scratch) / "data"
        with Server(data) as server:
            expected = fill(server)
        database = sqlite3.connect(data / "fleetprof.db")
        folder = FIXTURES / f"v{database.execute('PRAGMA user_version').fetchone()[0]}"
        database.close()
        folder.mkdir(parents=True)
        (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
        with tarfile.open(folder / "sqlite.tar.gz", "w:gz") as archive:
            for name in ("fleetprof.db", "artifacts"):
                archive.add(data / name, name, filter=anonymous)
        url = postgres.new_database()
        fleetprof("admin", "copy", "--from", data, "--to", url)
        script = subprocess.check_output([postgres.bin / "pg_dump", "--no-owner", url])
        # These commands of psql's are unknown to its older releases.
        lines = script.splitlines(keepends=True)
        kept = (line for line in lines if not line.startswith((b"\\restrict", b"\\unrestrict")))
        (folder / "postgres.sql.gz").write_bytes(gzip.compress(b"".join(kept), mtime=0))


if __name__ == "__main__":
    main()
