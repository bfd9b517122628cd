"""Records from wherever questions are kept: files, the Hub or Python objects."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from .records import SUFFIXES, is_table, read_table, read_values
from .tables import Record, column_key

# A field's names, the preferred one first.
NAMES = {
    "question": ("question", "questions", "question_text", "query", "سوال", "प्रश्न"),
    "context": ("context", "contexts", "passage", "passage_text", "paragraph", "text", "عبارت"),
    "answers": ("answers", "answer", "answer_text", "answers_text", "جواب", "उत्तर"),
    "start": ("answer_start", "answers_answer_start", "answer_starts"),
    "impossible": ("is_impossible", "impossible", "unanswerable"),
    "id": ("id", "qid", "question_id"),
    "place": ("paragraph",),
    "group": ("article", "title"),
}
_WANTED = "a question column and a context column"
_key = lru_cache(maxsize=1024)(column_key)


def field(fields: Mapping[str, Any], name: str) -> Any:
    """The value under any of the field's names, or None."""
    return next((fields[key] for key in NAMES[name] if key in fields), None)


def read_records(source: Any, splits: Sequence[str]) -> Iterator[Record]:
    """Stream the records of a path, a Hub dataset name, a `datasets` object or a list of dicts.

    Of a dataset's splits, the first that `splits` names is read.
    """
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.is_file():
            return _read_file(path)
        if path.suffix.lower() in SUFFIXES and not path.is_dir():
            raise FileNotFoundError(f"{path} does not exist. Check the path.")
        source = _load_dataset(str(source))
    if hasattr(source, "column_names") and isinstance(source, Mapping):
        split = next((name for name in splits if name in source), None)
        if split is None:
            raise ValueError(f"Choose a split: this dataset has {', '.join(source)}.")
        source = source[split]
    if hasattr(source, "iterrows"):
        source = source.to_dict("records")
    return _rows([source] if isinstance(source, Mapping) else source, "row")


def _load_dataset(name: str) -> Any:
    import datasets

    try:
        if any(Path(name, marker).exists() for marker in ("state.json", "dataset_dict.json")):
            return datasets.load_from_disk(name)
        return datasets.load_dataset(*([name] if Path(name).is_dir() else name.split(":", 1)))
    except Exception as error:  # The Hub client and the builders share no narrower base class.
        raise ValueError(
            f"{name} is neither a file nor a dataset that could be loaded: {error}"
        ) from error


def _read_file(path: Path) -> Iterator[Record]:
    if is_table(path):
        return read_table(path, _is_header, _WANTED)
    return _questions_in(read_values(path))


def _questions_in(values: Iterable[tuple[str, Any]]) -> Iterator[Record]:
    for where, value in values:
        if where:
            yield from _row(value, where)
        else:
            yield from (Record(f"question {n}", f) for n, f in enumerate(_walk(value, {}), 1))


def _is_header(names: Sequence[str]) -> bool:
    return all(set(names) & set(NAMES[name]) for name in ("question", "context"))


def _rows(rows: Iterable[Any], unit: str) -> Iterator[Record]:
    for number, row in enumerate(rows, start=1):
        yield from _row(row, f"{unit} {number}")


def _row(row: Any, where: str) -> list[Record]:
    found = [Record(where, fields) for fields in _walk(row, {})]
    return found or [Record(where, {}, "it has no question")]


def _walk(node: Any, inherited: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Find the questions in any nesting; each inherits the context and title above it."""
    if isinstance(node, list):
        for child in node:
            yield from _walk(child, inherited)
    if not isinstance(node, Mapping):
        return
    fields = {_key(name): value for name, value in node.items()}
    question, context = field(fields, "question"), field(fields, "context")
    children = [value for value in node.values() if isinstance(value, list | Mapping)]
    if isinstance(question, list | Mapping) and type(context) is type(question):
        yield from _transpose(fields)
    elif not isinstance(question, list | Mapping) and (
        question is not None
        or field(fields, "answers") is not None
        or (context is not None and not children)
    ):
        yield inherited | fields
    else:
        shared = (*NAMES["context"], *NAMES["group"])
        above = {key: fields[key] for key in shared if isinstance(fields.get(key), str | int)}
        yield from _walk(children, inherited | above)


def _transpose(columns: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Rows from a dict of columns, which is how pandas writes JSON."""
    tables = {
        name: dict(enumerate(column)) if isinstance(column, list) else column
        for name, column in columns.items()
        if isinstance(column, list | Mapping)
    }
    for row in field(tables, "question"):
        yield {name: table.get(row) for name, table in tables.items()}
