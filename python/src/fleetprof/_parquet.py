"""Parquet files of tables that need not fit in memory."""

import os
import secrets
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def write_parquet(table: pa.RecordBatchReader | pa.Table, path: str | os.PathLike[str]) -> int:
    """Writes a batch at a time, and gives the number of rows. A failure leaves `path` as it was."""
    batches = table.to_reader() if isinstance(table, pa.Table) else table
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file")
    draft = target.with_name(f".fleetprof-{secrets.token_hex(8)}.tmp")
    rows = 0
    try:
        with pq.ParquetWriter(draft, batches.schema, compression="zstd") as writer:
            for batch in batches:
                writer.write_batch(batch)
                rows += batch.num_rows
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return rows
