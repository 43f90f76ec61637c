"""A file system that a test can fill."""

import contextlib
import os
import subprocess
from pathlib import Path

from harness import TIMEOUT, Server


class SmallDisk:
    """It is at `folder` for the programs that are started with `prefix`."""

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

    def server(self):
        """One whose data is on this disk, and whose log is beside it."""
        server = Server(self.folder / "data", prefix=self.prefix)
        server.log = self.folder.with_suffix(".log")
        return server

    def fill(self, leaving=0):
        with self._filler.open("ab", buffering=0) as filler:
            for size in (1 << 20, 4096):
                with contextlib.suppress(OSError):
                    while filler.write(bytes(size)):
                        pass
            filler.truncate(filler.tell() - leaving)

    def free(self):
        os.unlink(self._filler)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._holder.communicate(timeout=TIMEOUT)
