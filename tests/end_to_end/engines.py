"""Real PostgreSQL and SeaweedFS servers on loopback, in temporary folders.

Run as a program, it starts those that are installed and prints their settings as NAME=VALUE lines
and an empty one. It stops them when its standard input ends.
"""

import contextlib
import itertools
import json
import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

PASSWORD = "horse-battery-staple"
KEY_ID = "fleetprof-test-key"
SECRET = "correct-orange-lantern"
BUCKET = "profiles"


def free_ports(count: int) -> list[int]:
    """Below those that the kernel hands out, so that each is still free at a restart."""
    ports: list[int] = []
    while len(ports) < count:
        port = random.SystemRandom().randrange(20000, 32000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            ports += [] if port in ports else [port]
    return ports


class Engine:
    process: "subprocess.Popen[bytes]"

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="fleetprof-engine-"))
        self._numbers = itertools.count()

    def _launch(self, command: list[str], ready: Callable[[], bool], **options: Any) -> None:
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                command, stdout=output, stderr=output, cwd=self.folder, **options
            )
        deadline = time.monotonic() + 120
        while not ready():
            assert self.process.poll() is None, log.read_text()[-2000:]
            assert time.monotonic() < deadline, log.read_text()[-2000:]
            time.sleep(0.1)

    def start(self) -> None:
        raise NotImplementedError

    def crash(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        if hasattr(self, "process"):
            self.crash()
        shutil.rmtree(self.folder)


class Postgres(Engine):
    """With its default settings. Its user `fleetprof` is no superuser."""

    @staticmethod
    def programs() -> Path | None:
        on_path = shutil.which("initdb")
        found = [Path(on_path)] if on_path else Path("/usr/lib/postgresql").glob("*/bin/initdb")
        return max((path.resolve().parent for path in found), default=None)

    def __init__(self) -> None:
        super().__init__()
        programs = self.programs()
        assert programs is not None
        self.bin = programs
        (self.port,) = free_ports(1)
        self._user: dict[str, Any] = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def start(self) -> None:
        is_new = not (self.folder / "data").exists()
        if is_new:
            command = [str(self.bin / "initdb"), "data", "--username=admin", "--no-sync"]
            command += ["--auth-local=trust", "--auth-host=scram-sha-256", "--no-locale"]
            subprocess.run(command, cwd=self.folder, check=True, capture_output=True, **self._user)
        where = ["-h", "127.0.0.1", "-p", str(self.port)]
        ready = [str(self.bin / "pg_isready"), "-q", "-U", "admin", *where]
        self._launch(
            [str(self.bin / "postgres"), "-D", "data", "-k", str(self.folder), *where],
            lambda: subprocess.run(ready, check=False).returncode == 0,
            **self._user,
        )
        if is_new:
            self.sql(f"CREATE USER fleetprof CREATEDB PASSWORD '{PASSWORD}'")

    def crash(self) -> None:
        """Ends every process at once, so that the next start recovers from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def sql(self, script: str, database: str = "postgres", user: str = "admin") -> str:
        command = [str(self.bin / "psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", "-U", user]
        command += ["-h", str(self.folder), "-p", str(self.port), database]
        return subprocess.check_output(command, input=script, text=True).strip()

    def url(self, database: str) -> str:
        return f"postgres://fleetprof:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self) -> str:
        name = f"store{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER fleetprof")
        return self.url(name)


class Seaweed(Engine):
    """SeaweedFS with one bucket, which takes only signed requests."""

    @staticmethod
    def program() -> str | None:
        return shutil.which("weed")

    def __init__(self) -> None:
        super().__init__()
        parts = ("s3", "master", "volume", "filer")
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.env = {
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{self._ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_SESSION_TOKEN": "",
            "no_proxy": "127.0.0.1",
        }

    def start(self) -> None:
        keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
        identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [str(self.program()), "-logtostderr", "server", "-s3", "-s3.config=s3.json"]
        command += [f"-dir={self.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += [f"-{name}={port}" for name, port in self._ports.items()]
        command += [f"-{part}.localSocket={self.folder}/{part}.sock" for part in ("s3", "filer")]
        command += ["-s3.port.iceberg=0", "-master.peers=none", "-master.telemetry=false"]
        command += ["-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0"]
        self._launch(command, self._takes_objects)

    def _takes_objects(self) -> bool:
        made = self.request("PUT", "")[0] in (200, 409)
        return made and self.request("PUT", "/ready", b"yes")[0] == 200

    def request(self, method: str, target: str, body: bytes = b"") -> tuple[int, bytes]:
        command = ["curl", "--silent", "--noproxy", "*", "--max-time", "30", "-w", "%{http_code}"]
        command += ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{KEY_ID}:{SECRET}"]
        command += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-X", method]
        command += ["-H", "Content-Type: text/plain", "--data-binary", "@-"] if body else []
        command += [f"{self.env['AWS_ENDPOINT_URL_S3']}/{BUCKET}{target}"]
        output = subprocess.run(command, input=body, capture_output=True, check=False).stdout
        return int(output[-3:]), output[:-3]

    def new_prefix(self) -> str:
        return f"s3://{BUCKET}/farm{next(self._numbers)}"


def main() -> None:
    with contextlib.ExitStack() as running:
        if Postgres.programs():
            print(f"FLEETPROF_TEST_POSTGRES={running.enter_context(Postgres()).url('postgres')}")
        if Postgres.programs() and Seaweed.program():
            print(f"FLEETPROF_TEST_BUCKET=s3://{BUCKET}")
            for name, value in running.enter_context(Seaweed()).env.items():
                print(f"{name}={value}")
        print(flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
