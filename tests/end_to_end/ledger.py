"""A farm under load and random faults, with its own ledger of what the servers owe.

with Farm(folder, servers) as farm:  # Running servers that share one store.
    farm.shake(kills=200, faults=[restart_the_database])
    farm.audit()
"""

import contextlib
import hashlib
import http.client
import itertools
import json
import os
import random
import subprocess
import threading
import time
from collections import Counter

from devices import dump, hashes, stored
from harness import BIN, Daemon, environment, wait_for
from link import Link

KILLS = int(os.environ.get("FLEETPROF_KILLS", 20 if os.environ.get("CI") == "true" else 200))
AGENTS = 3


class Farm:
    """Runners that write dumps for watching agents, and a client that pushes over HTTP.

    With `agent_disk`, a SmallDisk, the spools are on it.
    """

    def __init__(self, folder, servers, agent_disk=None, seed=1):
        self.servers = servers
        self.random = random.Random(seed)
        self.written = []  # Numbers of the dumps that agents were given.
        self.acknowledged = {}  # The number of each dump that the client got an id for.
        self.counts = Counter()  # Of the faults so far.
        self.links = [Link(server.address) for server in servers]
        self.agents = []
        self._folders = [folder / f"dumps-{i}" for i in range(AGENTS)]
        self._numbers = itertools.count()
        self._quiet = threading.Event()
        self._load = [threading.Thread(target=f, daemon=True) for f in (self._write, self._push)]
        self._cleanup = contextlib.ExitStack()
        spools = agent_disk.folder if agent_disk else folder
        for i, dumps in enumerate(self._folders):
            dumps.mkdir()
            flags = ["--spool", spools / f"spool-{i}", "--device", f"phone-{i}", "--settle", "0s"]
            flags += ["--server", ",".join(link.address for link in self.links)]
            # With the dump deleted, the spool and then the store hold the only copy.
            flags += ["--remove"] if i > 0 else []
            prefix = agent_disk.prefix if agent_disk else ()
            self.agents.append(
                Daemon(folder / f"agent-{i}.log", "watch", dumps, *flags, prefix=prefix)
            )

    def __enter__(self):
        for part in (*self.links, *self.agents):
            self._cleanup.enter_context(part)
        for thread in self._load:
            thread.start()
        return self

    def __exit__(self, *error):
        self._quiet.set()
        self._cleanup.close()

    def _write(self):
        while not self._quiet.wait(0.02):
            number = next(self._numbers)
            (self._folders[len(self.written) % AGENTS] / f"{number}.etdp").write_bytes(dump(number))
            self.written.append(number)

    def _push(self):
        servers = itertools.cycle(self.servers)
        while not self._quiet.wait(0.03):
            number = next(self._numbers)
            # It tries until it has an id, and never again after that.
            self.acknowledged[wait_for(lambda n=number: self._try_push(next(servers), n))] = number

    @staticmethod
    def _try_push(server, number):
        try:
            status, _, body = server.http("/api/v1/push?device=client", dump(number))
        except (OSError, http.client.HTTPException):
            return None
        return json.loads(body)["run"]["id"] if status == 200 else None

    def pause(self, longest=0.4):
        time.sleep(self.random.uniform(0, longest))

    def kill_server(self):
        self._kill(self.random.choice(self.servers))

    def kill_agent(self):
        self._kill(self.random.choice(self.agents))

    def _kill(self, victim):
        assert victim.process.poll() is None, victim.log.read_text()
        victim.kill()
        self.counts["kills"] += 1
        self.pause(0.1)
        victim.start()

    def lose_acknowledgements(self):
        before = sum(link.lost for link in self.links)
        for link in self.links:
            link.loses_acknowledgements = True
        wait_for(lambda: sum(link.lost for link in self.links) > before)
        for link in self.links:
            link.reset()

    def shake(self, kills=KILLS, faults=()):
        """Kills at random. Among the kills come lost answers and `faults`, each at least twice."""
        others = [self.lose_acknowledgements, *faults]
        plan = [self.kill_server, self.kill_agent] * (kills // 2) + others * max(2, kills // 10)
        self.random.shuffle(plan)
        for fault in plan:
            self.pause()
            fault()
            self.counts[fault.__name__] += 1

    def audit(self):
        """Stops the load, lets the agents finish, and holds every server to the ledger."""
        self._quiet.set()
        for thread in self._load:
            thread.join()
        under_faults = len(stored(self.servers[0]))
        assert under_faults > len(self.acknowledged) > 0, "the load did not get through"
        owed = hashes(map(dump, [*self.written, *self.acknowledged.values()]))
        for daemon in self.agents:
            daemon.kill()  # Spares the wait for its back-off.
            daemon.command.append("--once")
            assert daemon.start().process.wait(120) == 0, daemon.log.read_text()[-2000:]

        for server in self.servers:
            runs = {run["id"]: run["payload_sha256"] for run in server.runs()}
            assert sorted(runs.values()) == owed
            for run_id, number in self.acknowledged.items():
                assert [runs[run_id]] == hashes([dump(number)])
        for server, (run_id, sha256) in zip(itertools.cycle(self.servers), runs.items()):
            original = server.http(f"/api/v1/DownloadRun?id={run_id}")[2]
            assert hashlib.sha256(original).hexdigest() == sha256
        self.check(len(owed))
        print(f"{len(owed)} runs, {under_faults} stored during {dict(self.counts)}")

    def check(self, run_count):
        """`admin check`, through the socket in the first server's data folder."""
        server = self.servers[0]
        command = [*server.prefix, BIN / "fleetprof", "admin", "check", "--data", server.data]
        checked = json.loads(
            subprocess.check_output([*command, "--format", "json"], env=environment(**server.env))
        )
        assert (int(checked["run_count"]), checked["problems"]) == (run_count, [])
