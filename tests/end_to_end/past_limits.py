"""Runs that are each just past one limit, with words that the refusal must hold."""

import base64
import gzip
import json
import zlib

from dumps import Writer, dump, inference, shared_tables, simple, span

# Heap and thread stacks, as opposed to address space that is only reserved.
MEMORY_CAP = ["prlimit", f"--data={1 << 30}"]


def zeros_after(head, mebibytes):
    packer = zlib.compressobj(1, wbits=31)
    pieces = [packer.compress(head), *(packer.compress(bytes(1 << 20)) for _ in range(mebibytes))]
    return b"".join([*pieces, packer.flush()])


def nested(depth):
    spans = (span(f"s{level}", 9 + level, 9999 - level) for level in reversed(range(depth)))
    return dump(inference(1, 10_000, *spans))


def long_names(count, first=0):
    return (f"{number:05}".ljust(60_000, "n") for number in range(first, first + count))


def trace_of(names, phase="X"):
    events = [
        {"ph": phase, "name": name, "ts": 10 * at, "dur": 5, "args": {"v": 1}}
        for at, name in enumerate(names)
    ]
    return gzip.compress(json.dumps(events).encode(), 1)


def dump_of(names):
    spans = (span(name, 10 * at + 2, 10 * at + 7) for at, name in enumerate(names))
    return dump(inference(1, 10**6, *spans))


def log_of(*dumps):
    line = b'#[RUN THIS]\necho "%s" | base64 -d >etdump.bin\n#[END]\n'
    return b"".join(line % base64.b64encode(one) for one in dumps)


def blocks_named(name, count):
    writer = Writer()
    events = writer.vector([writer.event(span("Method::execute", 1, 2))])
    block = writer.table(writer.builder.CreateString(name), None, None, events)
    return writer.finish([block] * count)


CASES = {
    "bytes": (lambda: {"payload": simple().ljust((256 << 20) + 1, b"\0")}, "256"),
    "decompressed": (lambda: {"payload": zeros_after(simple(), 1100)}, "256"),
    "events": (lambda: {"payload": shared_tables(1000, 5001)}, "limit"),
    "shared tables": (lambda: {"payload": shared_tables(100_000, 100_000)}, "limit"),
    "shared names": (lambda: {"payload": shared_tables(1000, 1000, "n" * 60_000)}, "limit"),
    "blocks": (lambda: {"payload": shared_tables(1, 1_000_001)}, "limit"),
    "name": (lambda: {"payload": shared_tables(1, 1, "n" * 70_000)}, "limit"),
    "block name": (lambda: {"payload": blocks_named("n" * 70_000, 1)}, "64.0 KiB"),
    "block names": (lambda: {"payload": blocks_named("n" * 60_000, 600)}, "32.0 MiB"),
    "dump names": (lambda: {"payload": dump_of(long_names(600))}, "32.0 MiB"),
    "trace names": (lambda: {"payload": trace_of(long_names(600))}, "32.0 MiB"),
    "counter names": (lambda: {"payload": trace_of(long_names(600), "C")}, "32.0 MiB"),
    "log names": (
        lambda: {"payload": log_of(*(dump_of(long_names(200, 200 * n)) for n in range(3)))},
        "32.0 MiB",
    ),
    "nesting": (lambda: {"payload": nested(600)}, "512"),
    "times": (lambda: {"inference_times_ns": [1] * 1_000_001}, "limit"),
    "labels": (lambda: {"payload": simple(), "labels": {f"l{n}": "v" for n in range(65)}}, "64"),
    "label name": (lambda: {"payload": simple(), "labels": {"l" * 65: "v"}}, "64"),
    "label value": (lambda: {"payload": simple(), "labels": {"l": "v" * 513}}, "512"),
    "id": (lambda: {"payload": simple(), "id": "i" * 129}, "128"),
}
