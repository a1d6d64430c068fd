"""Parquet files. A row's number, from 1, stands in for its line."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

from turnmark.pipelines.files.cells import cell_text
from turnmark.pipelines.files.header import Row
from turnmark.pipelines.files.text import InputFile, check_expansion
from turnmark.schemas.errors import InputError


def parquet_columns(file: InputFile) -> list[str]:
    with _open(file) as table:
        return list(table.schema_arrow.names)


def parquet_rows(file: InputFile) -> Generator[Row, None, None]:
    """Lists and structures read as JSON text."""
    size, done, unpacked = file.path.stat().st_size, 0, 0
    with _open(file) as table:
        for batch in table.iter_batches(batch_size=1024, use_threads=False):
            unpacked += batch.nbytes
            check_expansion(size * 20, unpacked, file.path)  # columns of few values pack far better than text
            columns = [map(cell_text, column.to_pylist()) for column in batch.columns]
            yield from enumerate(map(list, zip(*columns, strict=True)), done + 1)
            done += batch.num_rows
            if file.progress:
                file.progress(size * done // max(table.metadata.num_rows, 1))


@contextmanager
def _open(file: InputFile) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False) as table:
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            check_expansion(file.path.stat().st_size, sum(g.total_byte_size for g in groups), file.path)
            yield table
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"this Parquet file is damaged ({error}).", file.path) from None
