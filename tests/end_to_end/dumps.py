"""Writes ETDumps slot by slot, with the FlatBuffers library and none of fleetprof's code."""

import struct

import flatbuffers


def span(name, start, end, instruction=None):
    """A host event. Without an instruction it is outside any, as Method::execute is."""
    chain = -1 if instruction is None else 0
    return dict(name=name, start=start, end=end, chain=chain, instruction=instruction or 0)


def delegated(name, start, end, instruction, metadata=None):
    return span(None, start, end, instruction) | dict(delegate=name, metadata=metadata)


def operator(kernel, start, end, instruction):
    """An instruction and, one tick inside it at each end, its kernel."""
    return [
        span(f"native_call_{kernel}", start + 1, end - 1, instruction),
        span("OPERATOR_CALL", start, end, instruction),
    ]


def inference(start, end, *events):
    return [*events, span("Method::execute", start, end)]


class Writer:
    def __init__(self):
        self.builder = flatbuffers.Builder()

    def vector(self, offsets):
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return self.builder.EndVector()

    def table(self, *slots):
        """A table of offsets, in which None leaves a slot out."""
        self.builder.StartObject(len(slots))
        for slot, offset in enumerate(slots):
            self.builder.PrependUOffsetTRelativeSlot(slot, offset or 0, 0)
        return self.builder.EndObject()

    def event(self, event):
        b = self.builder
        texts = {0: event["name"], 4: event.get("delegate"), 5: event.get("metadata")}
        texts = {slot: b.CreateString(text) for slot, text in texts.items() if text}
        b.StartObject(8)
        b.PrependUint64Slot(6, event["start"], 0)
        b.PrependUint64Slot(7, event["end"], 0)
        b.PrependInt32Slot(1, event["chain"], 0)
        b.PrependInt32Slot(2, event["instruction"], -1)
        for slot, text in texts.items():
            b.PrependUOffsetTRelativeSlot(slot, text, 0)
        return self.table(b.EndObject())

    def block(self, events):
        return self.table(self.builder.CreateString("Execute"), None, None, self.vector(events))

    def finish(self, blocks, prefixed=True):
        root = self.table(None, self.vector(blocks))
        finish = self.builder.FinishSizePrefixed if prefixed else self.builder.Finish
        finish(root, file_identifier=b"ED00")
        return bytes(self.builder.Output())


def dump(*blocks, prefixed=True):
    """A dump with one block named Execute for each list of events."""
    writer = Writer()
    written = [writer.block([writer.event(event) for event in events]) for events in blocks]
    return writer.finish(written, prefixed)


def simple(nanoseconds=1000):
    """A dump of one inference, which differs for each length."""
    return dump(inference(10, 10 + nanoseconds, *operator("add.out", 20, nanoseconds, 0)))


def shared_tables(events, blocks, name="OPERATOR_CALL"):
    """A small dump whose `blocks` all are one table, and whose `events` likewise."""
    writer = Writer()
    block = writer.block([writer.event(span(name, 1, 2, 0))] * events)
    return writer.finish([block] * blocks)


def stretched(data, factor):
    """A real dump in which block `i` takes `factor(i)` times as long. Block 0 is its load."""
    data = bytearray(data)

    def child(table, slot):
        field = table.Offset(4 + 2 * slot)
        return field and flatbuffers.table.Table(data, table.Indirect(table.Pos + field))

    def children(table, slot):
        field = table.Offset(4 + 2 * slot)
        places = (table.Vector(field) + 4 * i for i in range(table.VectorLen(field)))
        return [flatbuffers.table.Table(data, table.Indirect(place)) for place in places]

    root = flatbuffers.table.Table(data, 4 + struct.unpack_from("<I", data, 4)[0])
    for i, block in enumerate(children(root, 1)):
        spans = filter(None, (child(event, 0) for event in children(block, 3)))
        stamps = [one.Pos + one.Offset(4 + 2 * slot) for one in spans for slot in (6, 7)]
        times = [struct.unpack_from("<Q", data, at)[0] for at in stamps]
        first, by = min(times), factor(i)
        for at, time in zip(stamps, times, strict=True):
            struct.pack_into("<Q", data, at, first + round((time - first) * by))
    return bytes(data)
