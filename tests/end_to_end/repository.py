"""A real git repository whose commits each have a speed."""

import subprocess

from harness import TIMEOUT, environment

# One second for all, so that only ancestry can order them.
IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in [("NAME", "t"), ("EMAIL", "t@example.com"), ("DATE", "1700000000 +0000")]
} | {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}

# sh runner.sh FILE: its latency in microseconds is in the file, give or take a little.
RUNNER = """
time=$(($(cat "$1") + $$ % 7))
echo 'FLEETPROF_METRIC {"name": "latency", "unit": "us", "values": ['$time,$time,$time']}'
"""


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "-b", "main")
        self.runner = folder.parent / "runner.sh"
        self.runner.write_text(RUNNER)

    def git(self, *args):
        command = ["git", "-C", self.folder, *args]
        options = {"env": environment(**IDENTITY), "timeout": TIMEOUT, "text": True}
        return subprocess.run(command, check=True, capture_output=True, **options).stdout.strip()

    def commit(self, subject, speed=10000):
        (self.folder / "speed").write_text(f"{speed}\n")
        self.git("add", "speed")
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")
