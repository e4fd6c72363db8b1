"""Parquet as a table. It is measured before it is unpacked."""

from typing import Any

from analysis.common import limits
from analysis.common.errors import InputError
from annotation.files.inputs import size_limits
from annotation.files.inputs.input_file import InputFile
from annotation.files.tables import headers, records
from annotation.files.tables.column import Column
from annotation.files.tables.table import Table

MAGIC = b"PAR1\x15"


def from_parquet(file: InputFile, raw: bytes) -> Table:
    import pyarrow as pa

    try:
        read = _unpacked(file, raw)
        if any(pa.types.is_nested(field.type) for field in read.schema):
            size_limits.check_repeated_text(file, sum(map(_characters, read.columns)), len(raw))
            return records.from_records(file, list(map(_as_json, read.to_pylist())), range(1, len(read) + 1), "row")
        spellings = headers.distinct_headers(read.column_names)
        columns = dict(zip(spellings, map(_column, read.columns), strict=True))
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        raise InputError(f"{file} is not a Parquet file that can be read. Save it again, or as CSV.") from None
    table = Table(file, columns, range(1, len(read) + 1), spellings=spellings)
    for name in columns:
        table.check_characters(name)
    return table


def _unpacked(file: InputFile, raw: bytes) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    about = pq.read_metadata(pa.BufferReader(raw))
    groups = map(about.row_group, range(about.num_row_groups))
    parts = [group.column(position) for group in groups for position in range(group.num_columns)]
    size_limits.check_extent(file, about.num_rows, about.num_columns)
    size_limits.check_cells(file, sum(part.num_values for part in parts))
    # Values of a fixed width get that much room each, though the file may hold one for all.
    widths = {column.path: column.length or 0 for column in map(about.schema.column, range(about.num_columns))}
    size = sum(max(part.total_uncompressed_size, part.num_values * widths[part.path_in_schema]) for part in parts)
    size_limits.count_unpacked(file, size)
    _measure_differences(file, raw, [part for part in parts if "DELTA_BYTE_ARRAY" in part.encodings], size)
    # A text that the file holds once stays one text, however many rows have it.
    shared = {part.path_in_schema for part in parts if part.has_dictionary_page}
    return pq.ParquetFile(pa.BufferReader(raw), read_dictionary=list(shared)).read(use_threads=False)


def _measure_differences(file: InputFile, raw: bytes, parts: list[Any], size: int) -> None:
    """Counts the texts that are stored as their difference from the one before, so few at a time that they fit."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if parts:
        rows = limits.UPLOAD_BYTES // max(1, *(part.total_uncompressed_size for part in parts))
        names = list({part.path_in_schema for part in parts})
        for batch in pq.ParquetFile(pa.BufferReader(raw)).iter_batches(max(rows, 4), columns=names, use_threads=False):
            size_limits.count_unpacked(file, size := size + batch.nbytes)


def _column(cells: Any) -> Column:
    import pyarrow as pa

    if not (pa.types.is_dictionary(cells.type) and pa.types.is_string(cells.type.value_type)):
        is_bytes = "binary" in str(cells.type)
        return Column.repeating("", len(cells)) if is_bytes else _texts(cells.cast(pa.large_string()))
    return _texts(cells)


def _texts(cells: Any) -> Column:
    return Column.from_arrow(cells).map(str.strip)


def _characters(cells: Any) -> int:
    """Returns how long the shared texts are, once every cell has its own copy."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(cells, pa.ChunkedArray | pa.StructArray):
        return sum(map(_characters, cells.chunks if isinstance(cells, pa.ChunkedArray) else cells.flatten()))
    if pa.types.is_nested(cells.type):
        return _characters(cells.values)
    if pa.types.is_dictionary(cells.type) and any(word in str(cells.type) for word in ("string", "binary")):
        lengths: Any = pc.binary_length(cells.dictionary)
        return int(pc.sum(lengths.take(cells.indices)).as_py() or 0)
    return 0


def _as_json(value: Any) -> Any:
    """Returns the value as JSON would have given it, with numbers as text."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        is_map = bool(value) and isinstance(value[0], tuple)
        return {str(key): _as_json(item) for key, item in value} if is_map else list(map(_as_json, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if value is None or isinstance(value, bool) else None if isinstance(value, bytes) else str(value)
