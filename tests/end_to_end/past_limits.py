"""Runs that are each just past one limit, with words that the refusal must hold."""

import zlib

from dumps import dump, inference, shared_tables, simple, span

# Heap and thread stacks, as opposed to address space that is only reserved.
MEMORY_CAP = ["prlimit", f"--data={1 << 30}"]


def zeros_after(head, mebibytes):
    packer = zlib.compressobj(1, wbits=31)
    pieces = [packer.compress(head), *(packer.compress(bytes(1 << 20)) for _ in range(mebibytes))]
    return b"".join([*pieces, packer.flush()])


def nested(depth):
    spans = (span(f"s{level}", 9 + level, 9999 - level) for level in reversed(range(depth)))
    return dump(inference(1, 10_000, *spans))


CASES = {
    "bytes": (lambda: {"payload": simple().ljust((256 << 20) + 1, b"\0")}, "256"),
    "decompressed": (lambda: {"payload": zeros_after(simple(), 1100)}, "256"),
    "events": (lambda: {"payload": shared_tables(1000, 5001)}, "limit"),
    "shared tables": (lambda: {"payload": shared_tables(100_000, 100_000)}, "limit"),
    "shared names": (lambda: {"payload": shared_tables(1000, 1000, "n" * 60_000)}, "limit"),
    "blocks": (lambda: {"payload": shared_tables(1, 1_000_001)}, "limit"),
    "name": (lambda: {"payload": shared_tables(1, 1, "n" * 70_000)}, "limit"),
    "nesting": (lambda: {"payload": nested(600)}, "512"),
    "times": (lambda: {"inference_times_ns": [1] * 1_000_001}, "limit"),
    "labels": (lambda: {"payload": simple(), "labels": {f"l{n}": "v" for n in range(65)}}, "64"),
    "label name": (lambda: {"payload": simple(), "labels": {"l" * 65: "v"}}, "64"),
    "label value": (lambda: {"payload": simple(), "labels": {"l": "v" * 513}}, "512"),
    "id": (lambda: {"payload": simple(), "id": "i" * 129}, "128"),
}
