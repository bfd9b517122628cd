"""Rows of CSV, TSV and Excel files, found by the names in their header."""

import csv
import datetime
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import regex

from ..text.files import open_text

HeaderTest = Callable[[Sequence[str]], bool]
_HEADER_WITHIN = 50
_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"
_MAX_CELL_CHARS = 2**31 - 1


class Record(NamedTuple):
    """One row: where a person would look for it, its cells by name, and what is wrong with it."""

    where: str
    fields: dict[str, Any]
    fault: str | None = None


def column_key(name: object) -> str:
    """`Answer Start`, `answer-start` and `answerStart` are all `answer_start`."""
    words = regex.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return "_".join(regex.findall(r"[\p{L}\p{M}\p{N}]+", words.lower()))


def read_delimited(path: Path, is_header: HeaderTest, wanted: str) -> Iterator[Record]:
    """Stream the rows under the header. The separator is the one that makes a header appear."""
    csv.field_size_limit(_MAX_CELL_CHARS)
    with open_text(path) as file:
        opening = list(islice(file, _HEADER_WITHIN))
        found = (
            (number, separator)
            for number, line in enumerate(opening)
            for separator in _SEPARATORS
            if is_header([column_key(cell) for cell in line.split(separator)])
        )
        skipped, separator = next(found, (-1, ""))
        if skipped < 0:
            raise _no_header(path, wanted, opening[0] if opening else "")
        if separator not in opening[skipped]:
            separator = _NO_SEPARATOR  # In a table of one column, a comma is only a comma.
        file.seek(0)
        lines = islice(file, skipped, None)
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=separator != _NO_SEPARATOR)
        yield from _records(path, _numbered(path, rows, skipped + 1), "row")
        file.seek(0)
        _check_closed(path, islice(file, skipped, None), separator, skipped + 1)


def _numbered(path: Path, rows: Iterable[list[str]], first: int) -> Iterator[tuple[int, list[str]]]:
    try:
        yield from enumerate(rows, start=first)
    except csv.Error as error:
        raise ValueError(f"{path} cannot be read as a table: {error}") from None


def _check_closed(path: Path, lines: Iterable[str], separator: str, first: int) -> None:
    """An open quotation mark would swallow the rows after it without a word."""
    number = first - 1
    try:
        for _ in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            number += 1
    except csv.Error:
        raise ValueError(
            f"{path}, row {number + 1}: a quotation mark is left open or closes before its cell "
            "ends. If the file is cut off, copy it again; otherwise put the whole cell in "
            'quotation marks and double those inside it ("").'
        ) from None


def read_workbook(path: Path, is_header: HeaderTest, wanted: str) -> Iterator[Record]:
    """The rows of every visible sheet that has the header, with cells as Excel shows them."""
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValueError(f"{path} is not a whole Excel workbook ({error}).") from None
    found = False
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        grid = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
        for merged in sheet.merged_cells.ranges:
            for row in grid[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = grid[merged.min_row - 1][merged.min_col - 1]
        for skipped, row in enumerate(grid[:_HEADER_WITHIN]):
            if is_header([column_key(cell) for cell in row]):
                found = True
                rows = enumerate(grid[skipped:], start=skipped + 1)
                yield from _records(path, rows, f"sheet {sheet.title}, row")
                break
    if not found:
        raise _no_header(path, wanted, "")


def _shown(cell: Any) -> Any:
    value, style = cell.value, cell.number_format
    if isinstance(value, bool | str | datetime.date | datetime.time | datetime.timedelta):
        return value
    if value is None:
        return ""
    if not any(sign in style for sign in "%,."):
        return value
    decimals = len(match[1]) if (match := regex.search(r"\.(0+)", style)) else 0
    return format(value, f"{',' * (',' in style)}.{decimals}{'%' if '%' in style else 'f'}")


def _records(path: Path, rows: Iterable[tuple[int, Sequence[Any]]], unit: str) -> Iterator[Record]:
    rows = iter(rows)
    names = [column_key(cell) for cell in next(rows)[1]]
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise ValueError(f"{path} has two columns named {twice[0]}. Rename or remove one.")
    width = max(i for i, name in enumerate(names, start=1) if name)
    for number, cells in rows:
        filled = [i for i, cell in enumerate(cells, start=1) if str(cell).strip()]
        # In a table of one column, `""` is an empty value, unlike an empty line.
        if not filled and not (len(names) == 1 and list(cells) == [""]):
            yield Record(f"{unit} {number}", {})
        elif len(cells) < width or max(filled, default=0) > len(names):
            fault = (
                f"it has {len(cells)} cells where the header has {len(names)}; a cell that holds "
                "the separator needs quotation marks"
            )
            yield Record(f"{unit} {number}", {}, fault)
        elif not _repeats(cells, names):
            yield Record(f"{unit} {number}", dict(zip(names, cells, strict=False)))


def _repeats(cells: Sequence[Any], names: Sequence[str]) -> bool:
    """Whether the row is the header again, as in files joined end to end."""
    pairs = zip(cells, names, strict=False)
    return len(names) > 1 and all(column_key(str(cell)[:80]) == name for cell, name in pairs)


def _no_header(path: Path, wanted: str, first_line: str) -> ValueError:
    seen = f" It begins: {first_line.strip()[:80]}" if first_line.strip() else ""
    return ValueError(f"{path} needs a header row that names {wanted}.{seen}")
