"""Launches made by stretching the times of real dumps, and pushed over gRPC."""

import itertools
import math

from dumps import stretched
from harness import SAMPLES
from rpc import Client

CONVNET = (SAMPLES / "convnet_x10.etdp").read_bytes()
MLP = (SAMPLES / "mlp_x10.etdp").read_bytes()
NUMBERS = itertools.count()
# The exit status of each verdict that does not pass.
STATUS = {"BROKEN": 1, "REGRESSED": 1, "INCONCLUSIVE": 3, "NO_DATA": 3}


def verdict(message):
    return message["verdict"].removeprefix("VERDICT_")


class Farm:
    def __init__(self, server):
        self.server = server
        self.client = Client(server.address)

    def push(self, labels, context=(), **run):
        context = {"launch_id": str(next(NUMBERS)), "clock": {"tick": 1}} | dict(context)
        labels = {"model": "net"} | {name: str(value) for name, value in labels.items()}
        return self.client.call("Ingest/Push", labels=labels, context=context, **run).run

    def launch(self, build, factor=1, count=6, spread=0.004, dump=CONVNET, context=(), **labels):
        """`factor` is a number, or a function of a block's position. Launches differ evenly."""
        of_block = factor if callable(factor) else lambda _: factor
        for i in range(count):
            own = math.exp(spread * (2 * i / (count - 1) - 1)) if count > 1 else 1
            payload = stretched(dump, lambda block, own=own: own * of_block(block))
            self.push(labels | {"build": build}, context, payload=payload)

    def crash(self, build, count=6, **labels):
        for _ in range(count):
            self.push(labels | {"build": build}, {"outcome": {"result": 2, "reason": "SIGSEGV"}})

    def compare(self, expected, *flags, base="build=1", head="build=2", **options):
        """The answer, which must have that verdict and its exit status."""
        status = STATUS.get(expected, 0)
        sides = ["--base", base, "--head", head]
        found = self.server.answer("compare", *sides, *flags, status=None, **options)
        assert verdict(found) == expected, found["summary"]
        self.server.fleetprof("compare", *sides, *flags, status=status, **options)
        return found
