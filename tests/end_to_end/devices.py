"""Agents, dumps, links and disks for the tests that stand in for a farm."""

import contextlib
import functools
import hashlib
import json
import os
import signal
import socket
import subprocess
import threading
from array import array
from pathlib import Path

from harness import BIN, SAMPLES, TIMEOUT, agent, environment


@functools.cache
def _template():
    """A real dump as 64-bit words, and which of them are its time stamps."""
    one, other = (array("Q", (SAMPLES / f"base/base_0{i}.etdp").read_bytes()) for i in (0, 1))
    return one, [i for i, word in enumerate(one) if word != other[i]]


def dump(number):
    """A real dump, as if launched at another moment for each number."""
    words, stamps = _template()
    words = words[:]
    for i in stamps:
        words[i] += 1_000_000 * number
    return words.tobytes()


def write_dumps(folder, numbers):
    """Writes a file for each number, and gives their sorted hashes."""
    folder.mkdir(exist_ok=True)
    for number in numbers:
        (folder / f"{number:06}.etdp").write_bytes(dump(number))
    return hashes(map(dump, numbers))


def hashes(payloads):
    return sorted(hashlib.sha256(payload).hexdigest() for payload in payloads)


def stored(*servers, **options):
    """The sorted hashes of the payloads on these servers."""
    return sorted(run["payload_sha256"] for server in servers for run in server.runs(**options))


def write_sysfs(folder, files):
    """Gives each file, by its path below the folder, a new line of text in one step."""
    for path, value in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "new").write_text(f"{value}\n")
        (folder / "new").rename(folder / path)


def spool_status(spool):
    return json.loads(agent("status", "--spool", spool, "--format", "json").stdout)


class Daemon:
    """fleetprof-agent in the background. Its output goes to the file `log`."""

    def __init__(self, log, *args, prefix=(), env=None):
        self.log = Path(log)
        self.command = [*prefix, BIN / "fleetprof-agent", *map(str, args)]
        self.env = env or {}
        self.process = None

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=environment(**self.env)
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


class Link:
    """A TCP relay to a server, which counts what clients send and can lose acknowledgements."""

    def __init__(self, address):
        host, port = address.rsplit(":", 1)
        self._server = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = set()
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.sent_bytes = 0
        self.loses_acknowledgements = False
        self.lost = 0

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with client, contextlib.suppress(OSError), socket.create_connection(self._server) as server:
            self._sockets.add(client)
            answers = threading.Thread(target=self._copy, args=(server, client, True), daemon=True)
            answers.start()
            self._copy(client, server, False)
            answers.join()
            self._sockets.discard(client)

    def _copy(self, source, sink, is_answer):
        deaf = False
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                if not is_answer:
                    self.sent_bytes += len(data)
                elif self.loses_acknowledgements and b"etdump" in data:  # A stored run's format.
                    deaf = True
                    self.lost += 1
                if not deaf:
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def reset(self):
        """Cuts the open connections. New ones get their answers."""
        for client in list(self._sockets):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        self.loses_acknowledgements = False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.reset()


class SmallDisk:
    """A file system at `folder` that can be filled, for the programs started with `prefix`."""

    _UNSHARE = ("unshare", "--user", "--map-root-user", "--mount")

    @classmethod
    def available(cls, folder):
        mount = [*cls._UNSHARE, "mount", "-t", "tmpfs", "none", folder]
        return subprocess.run(mount, capture_output=True, check=False).returncode == 0

    def __init__(self, folder, size="64m"):
        folder.mkdir()
        script = f'mount -t tmpfs -o size={size} none "$0" && echo mounted && read -r line'
        self._holder = subprocess.Popen(
            [*self._UNSHARE, "sh", "-c", script, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline() == b"mounted\n"
        pid = str(self._holder.pid)
        self.folder = folder
        self.prefix = ["nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials"]
        self._filler = Path(f"/proc/{pid}/root{folder}/filler")

    def fill(self):
        with self._filler.open("ab", buffering=0) as filler:
            for size in (1 << 20, 4096):
                with contextlib.suppress(OSError):
                    while filler.write(bytes(size)):
                        pass

    def free(self):
        os.unlink(self._filler)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._holder.communicate(timeout=TIMEOUT)
