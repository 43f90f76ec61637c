"""Runs the real programs for the end-to-end tests."""

import json
import os
import re
import signal
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("FLEETPROF_BIN", ROOT / "build" / "bin")).resolve()
SAMPLES = ROOT / "examples" / "samples"
CORPUS = Path(os.environ.get("FLEETPROF_CORPUS", ROOT.parent / "shared" / "corpus")).resolve()
EMBEDDED = BIN.parent / "examples/embedded/embedded"
SPOOL_ONLY = EMBEDDED.with_name("embedded_spool_only")
ANY_PORTS = "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"
TIMEOUT = 120
# A sanitizer reserves more memory than any cap allows.
SANITIZED = "ASAN_OPTIONS" in os.environ or "TSAN_OPTIONS" in os.environ


def environment(**variables):
    """This process's environment without its fleetprof settings, plus `variables`."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("FLEETPROF_")}
    # Each test has a state folder: it waits for no other's lease, and reads no real sensor.
    if state := kept.get("XDG_STATE_HOME"):
        kept |= {"FLEETPROF_LEASE_DIR": state, "FLEETPROF_SYSFS": state}
    return kept | {k: str(v) for k, v in variables.items()}


def run(program, *args, status=0, env=None, **options):
    """Runs a built program to its end. `status` is the exit status to expect, or None for any."""
    options.setdefault("text", True)
    options.setdefault("timeout", TIMEOUT)
    done = subprocess.run(
        [BIN / program, *map(str, args)],
        capture_output=True,
        check=False,
        env=environment(**(env or {})),
        **options,
    )
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
    return done


def fleetprof(*args, **options):
    return run("fleetprof", *args, **options)


def agent(*args, **options):
    return run("fleetprof-agent", *args, **options)


def answer(*args, **options):
    """What a fleetprof command prints with --format json."""
    return json.loads(fleetprof(*args, "--format", "json", **options).stdout)


def make_token(data, name, role, *flags):
    """The secret of a new token in that data folder."""
    made = answer("admin", "token", "create", name, "--role", role, "--data", data, *flags)
    return made["secret"]


def sides(folder):
    return ["--base", folder / "base", "--head", folder / "head"]


def wait_for(condition, timeout=TIMEOUT):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def certificate(folder, name, days=90, host="127.0.0.1"):
    """Writes a self-signed NAME.pem and its NAME.key, and gives their paths."""
    command = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days {days}
        -subj /CN={name} -addext subjectAltName=IP:{host} -keyout {name}.key -out {name}.pem"""
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.pem", folder / f"{name}.key"


class Daemon:
    """fleetprof-agent in the background. It writes to the file `log`, and its results to `out`."""

    def __init__(self, log, *args, out=None, prefix=(), env=None):
        self.log = Path(log)
        self.out = Path(out or log)
        self.command = [*prefix, BIN / "fleetprof-agent", *map(str, args)]
        self.env = env or {}
        self.process = None

    def start(self):
        with self.log.open("a") as log, self.out.open("a") as out:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=log,
                env=environment(**self.env),
            )
        return self

    def stop(self, how=signal.SIGTERM):
        """Ends the process, which must have been running, and gives its exit status."""
        assert self.process.poll() is None, self.log.read_text()
        self.process.send_signal(how)
        return self.process.wait(TIMEOUT)

    def kill(self):
        self.stop(signal.SIGKILL)

    def said(self, text):
        return text in self.log.read_text()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait(TIMEOUT)


class Server:
    """`fleetprof serve` on free loopback ports, which it keeps across restarts."""

    def __init__(self, data, *flags, prefix=(), env=None):
        self.data = Path(data)
        self.flags = [str(flag) for flag in flags]
        self.prefix = list(prefix)
        self.env = env or {}
        self.log = self.data.with_name(self.data.name + ".log")
        self.address = self.http_address = "127.0.0.1:0"
        self.url = self.process = self.tls_context = None

    def start(self):
        command = [*self.prefix, BIN / "fleetprof", "serve", "--data", self.data, *self.flags]
        command += ["--grpc", self.address, "--http", self.http_address]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, text=True, env=environment(**self.env)
            )
        line = self.process.stdout.readline()
        found = re.search(r"gRPC (\S+), web page (\w+://([^/]+))/", line)
        assert found, self.log.read_text()
        self.address, self.url, self.http_address = found.groups()
        return self

    def stop(self, how=signal.SIGTERM):
        """Ends the process and gives its exit status."""
        self.process.send_signal(how)
        self.process.stdout.close()
        return self.process.wait(TIMEOUT)

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        if self.process.poll() is None:
            assert self.stop() == 0, self.log.read_text()

    def fleetprof(self, *args, **options):
        return fleetprof(*args, "--server", self.address, **options)

    def answer(self, *args, **options):
        return answer(*args, "--server", self.address, **options)

    def push(self, *args, **options):
        """Pushes files and gives their runs."""
        return self.answer("push", *args, **options)["runs"]

    def runs(self, *args, **options):
        return self.answer("runs", "--limit", 0, *args, **options)["runs"]

    def http(self, path, data=None, headers=None):
        """Gives the status, headers and body of a GET or, with `data`, a POST."""
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.tls_context)
        )
        request = urllib.request.Request(self.url + path, data, headers or {})
        try:
            response = opener.open(request, timeout=TIMEOUT)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.headers, response.read()

    def api(self, path):
        status, _, body = self.http("/api/v1/" + path)
        assert status == 200, body
        return json.loads(body)

    def metrics(self):
        """Each series of /metrics, by its name and labels as they are printed."""
        lines = self.http("/metrics")[2].decode().splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {series: float(value) for series, value in pairs}

    def total(self, metric, holding=""):
        """The sum of a metric's series whose labels hold that text."""
        series = ((*key.partition("{")[::2], value) for key, value in self.metrics().items())
        return sum(value for name, labels, value in series if name == metric and holding in labels)
