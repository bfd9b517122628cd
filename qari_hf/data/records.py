"""Records from any of the kinds of file in which people keep tables."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..text.files import open_text, read_text
from .tables import HeaderTest, Record, column_key, read_delimited, read_workbook

_WORKBOOKS = (".xlsx", ".xlsm")
_TABLES = (".csv", ".tsv", ".tab", ".txt", *_WORKBOOKS)
SUFFIXES = (".json", ".jsonl", ".ndjson", *_TABLES, ".parquet")


def is_table(path: Path) -> bool:
    """Whether the file has a header and rows of cells."""
    return path.suffix.lower() in _TABLES


def read_table(path: Path, is_header: HeaderTest, wanted: str) -> Iterator[Record]:
    """The rows under the header of a workbook or of delimited text."""
    read = read_workbook if path.suffix.lower() in _WORKBOOKS else read_delimited
    return read(path, is_header, wanted)


def read_values(path: Path) -> Iterator[tuple[str, Any]]:
    """Each row of JSON Lines or Parquet with its place; or a JSON document, whose place is ""."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return _parquet(path)
    if suffix in (".jsonl", ".ndjson"):
        return _json_lines(path)
    if suffix == ".json":
        return _json(path)
    raise ValueError(f"{path} is of an unknown kind. Save it as one of {', '.join(SUFFIXES)}.")


def read_columns(
    path: Path, names: Mapping[str, Sequence[str]], required: Sequence[str]
) -> Iterator[Record]:
    """The rows that are not empty, each field under its key in `names`. A faulty row is an error.

    `names` gives, for each field, the column names that it may go by, the preferred one first.
    """
    wanted = " and ".join(f"a column `{name}`" for name in required)

    def is_header(columns: Sequence[str]) -> bool:
        return all(set(columns) & set(names[name]) for name in required)

    for where, fields, fault in (
        read_table(path, is_header, wanted) if is_table(path) else _flat(path)
    ):
        if fault or (fields and not is_header(list(fields))):
            raise ValueError(f"{path}, {where}: {fault or f'each record needs {wanted}'}.")
        if fields:
            found = ((name, [key for key in keys if key in fields]) for name, keys in names.items())
            yield Record(where, {name: fields[keys[0]] for name, keys in found if keys})


def first_keys(path: Path) -> set[str]:
    """The names in the first record of a JSON, JSON Lines or Parquet file; none for a table."""
    if not path.is_file() or is_table(path):
        return set()
    return set(next(_flat(path), Record("", {})).fields)


def _flat(path: Path) -> Iterator[Record]:
    for where, value in read_values(path):
        if not where and isinstance(value, Mapping) and len(value) == 1:
            [value] = value.values()  # As in {"data": [...]}.
        listed = isinstance(value, list)
        for n, row in enumerate(value if listed else [value], start=1):
            place = where or f"record {n}"
            if isinstance(row, Mapping):
                yield Record(place, {column_key(name): cell for name, cell in row.items()})
            else:
                yield Record(place, {}, "it is not an object with named fields")


def _parquet(path: Path) -> Iterator[tuple[str, Any]]:
    import pyarrow
    import pyarrow.parquet

    try:
        # By default a whole row group is read at once, and one may hold a million rows.
        file = pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
        batches = file.iter_batches(batch_size=1024)
        for number, row in enumerate((r for batch in batches for r in batch.to_pylist()), start=1):
            yield f"row {number}", row
    except pyarrow.ArrowException as error:
        raise ValueError(f"{path} is not a whole Parquet file; copy it again. {error}") from None


def _json(path: Path) -> Iterator[tuple[str, Any]]:
    try:
        return iter([("", json.loads(read_text(path), strict=False))])
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # `datasets` writes JSON Lines under this suffix.
            return _json_lines(path)
        raise ValueError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "If the file is cut off, copy it again."
        ) from None
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply to hold records.") from None


def _json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            if not line.strip():
                continue
            try:
                yield f"line {number}", json.loads(line.lstrip("\ufeff"), strict=False)
            except (json.JSONDecodeError, RecursionError) as error:
                raise ValueError(
                    f"{path}, line {number}: not valid JSON ({getattr(error, 'msg', 'too deep')}). "
                    "Each line must be one whole record; if the file is cut off, copy it again."
                ) from None
