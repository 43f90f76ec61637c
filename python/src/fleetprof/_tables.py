"""Turns the server's answers into Arrow's tables."""

import itertools
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from fleetprof._errors import Error
from fleetprof.v1.operators_pb2 import ListOperatorsResponse
from fleetprof.v1.run_pb2 import Phase, Unit
from fleetprof.v1.tables_pb2 import Column, TableBatch

# What a column's 64-bit floats are cast to, in turn.
_CASTS = {
    Column.TYPE_INTEGER: [pa.int32()],
    Column.TYPE_BOOLEAN: [pa.bool_()],
    Column.TYPE_TIME: [pa.int64(), pa.timestamp("us", "UTC")],
}


def _unpack(data: bytes, kind: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(kind, len(data) // kind.byte_width, [None, pa.py_buffer(data)])


def _values(column: Column) -> pa.Array:
    if column.type == Column.TYPE_TEXT:
        return pa.array([text or None for text in column.texts], pa.string()).dictionary_encode()
    values = _unpack(column.numbers, pa.float64())
    values = pc.if_else(pc.is_nan(values), None, values)
    for kind in _CASTS.get(column.type, ()):
        values = values.cast(kind)
    return values


def _record_batch(batch: TableBatch) -> pa.RecordBatch:
    indices = [_unpack(data, pa.uint32()) for data in batch.indices]
    # Many columns of text have one value or none in a batch, and can share their memory.
    zeros = pa.repeat(pa.scalar(0, pa.int32()), batch.row_count)
    nulls = pa.nulls(batch.row_count, pa.int32())

    def rows(column: Column) -> pa.Array:
        values = _values(column)
        if len(set(column.texts)) == 1:
            codes = zeros if column.texts[0] else nulls
            return pa.DictionaryArray.from_arrays(codes, values.dictionary, safe=False)
        return values.take(indices[column.index]) if column.HasField("index") else values

    arrays = [rows(column) for column in batch.columns]
    return pa.RecordBatch.from_arrays(arrays, [column.name for column in batch.columns])


def reader(batches: Iterator[TableBatch]) -> pa.RecordBatchReader:
    """Waits for the first batch, which has the columns. Text is dictionary-encoded."""
    converted = map(_record_batch, batches)
    first = next(converted, None)
    if first is None:
        raise Error("the server sent a table with no columns", "INTERNAL")
    return pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], converted))


def operator_table(answer: ListOperatorsResponse, labels: Sequence[str]) -> pa.Table:
    """With the columns of `fleetprof ops --format csv`."""
    rows = answer.operators
    sections = [answer.sections[row.section] for row in rows]

    def texts(values: list[str]) -> pa.Array:
        return pa.array([value or None for value in values], pa.string())

    columns = {
        name: texts([getattr(section, name) for section in sections])
        for name in ("model", "method", "program_sha256", "signature")
    }
    columns["phase"] = texts([_word(Phase.Name(section.phase)) for section in sections])
    instructions = [row.instruction_id if row.instruction_id >= 0 else None for row in rows]
    columns["instruction_id"] = pa.array(instructions, pa.int32())
    for name in ("name", "type", "backend", "module", "source"):
        columns[name] = texts([getattr(row, name) for row in rows])
    columns["unit"] = texts([_word(Unit.Name(row.unit)) for row in rows])
    columns["count"] = pa.array([int(row.count) for row in rows], pa.int64())
    for name in ("p50", "p90", "p99", "total"):
        columns[name] = pa.array([getattr(row, name) for row in rows], pa.float64())
    shares = [row.share if row.HasField("share") else None for row in rows]
    columns["share"] = pa.array(shares, pa.float64())
    for label in labels:
        columns[f"label_{label}"] = texts([section.labels.get(label, "") for section in sections])
    return pa.table(columns)


def _word(enum_name: str) -> str:
    word = enum_name.partition("_")[2].lower()
    return {"nanoseconds": "ns", "unspecified": ""}.get(word, word)
