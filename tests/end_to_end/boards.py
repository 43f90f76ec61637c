"""What the tests of `monitor` and `serial` share: Event Recorder bytes and a live agent."""

import binascii
import json
import signal
import struct

from harness import Daemon, wait_for

BASE = 0x6000_0000
RUNNING, ENDED = 1, 0x20


def sample(step, status=RUNNING):
    """A U55's NPU_ACTIVE, MAC_ACTIVE, and AXI0 read and write beats."""
    return {
        "timestamp": 7 * step,
        "qread": 64 * step,
        "status": status,
        "cycleCount": 1000 * step,
        "eventConfig": [5, 6, 40, 45],
        "eventCount": [900 * step, 250 * step, 100 * step, 10 * step],
    }


def job(steps=4):
    return [sample(step, ENDED if step == steps else RUNNING) for step in range(1, steps + 1)]


def records(samples, slots=1 << 20):
    """Each 16-byte record of samples whose words all lie below 2^31."""
    made = []
    for one in samples:
        pairs = [(one["cycleCount"], 0), (one["qread"], one["status"])]
        pairs += zip(one["eventConfig"], one["eventCount"], strict=True)
        for part, pair in enumerate(pairs):
            mark = {0: 1 << 24, len(pairs) - 1: 1 << 25 | 0x800}.get(part, 0xFF00)
            info = 1 << 27 | len(made) // slots % 16 << 20 | mark | part
            made.append(struct.pack("<4I", one["timestamp"], *pair, info))
    return made


def ram(samples, slots=64):
    """A target's memory from BASE on, after its recorder has written `samples`."""
    written = records(samples, slots)
    ring = [bytes(16)] * slots
    for index, record in enumerate(written):
        ring[index % slots] = record
    info = struct.pack("<BxH4IB3x", 1, 0x0101, slots, BASE + 60, 0, BASE + 24, 3)
    crc = binascii.crc_hqx(info, 0xFFFF)
    status = struct.pack("<BxHI20x2I", 1, crc, len(written), 1, 0xE1A5276B)
    return info + status + b"".join(ring)


def memory_flags(file, size):
    """The flags with which `monitor memory` finds BASE at the start of `file`."""
    memory_map = file.with_name("map.json")
    region = {"host": "0", "device": hex(BASE), "size": f"{size:x}"}
    memory_map.write_text(json.dumps({"memoryMap": [region]}))
    return ["memory", "--device-file", file, "--memory-map", memory_map]


def json_lines(text):
    """The objects on the lines of `text` that have ended."""
    return [json.loads(line) for line in text.split("\n")[:-1]]


class LiveAgent(Daemon):
    """An agent whose samples and messages are read as they come."""

    def __init__(self, folder, *args):
        super().__init__(folder / "agent.err", *args, out=folder / "agent.out")

    def until(self, condition):
        wait_for(lambda: self.process.poll() is not None or condition())
        assert condition(), self.log.read_text()

    def says(self, text):
        self.until(lambda: self.said(text))

    def samples(self, count):
        self.until(lambda: self.out.read_text().count("\n") >= count)
        return json_lines(self.out.read_text())

    def interrupt(self):
        """Presses Ctrl-C, and gives all of standard error."""
        assert self.stop(signal.SIGINT) == 0, self.log.read_text()
        return self.log.read_text()
