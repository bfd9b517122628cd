"""An FAQ bank, queries for it, and synonym groups."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import regex

from ..text.files import read_text
from ..text.sentences import terms
from .answers import as_text
from .records import read_columns
from .sources import NAMES
from .tables import Record

MAX_ENTRIES = 200_000
_QUERY = ("query", "queries", "user_query")
_QUESTION = (
    "faq_question",
    *(n for n in NAMES["question"] if n != "query"),
    "faq",
    "q",
    "سوالات",
    "सवाल",
)
_ANSWER = ("faq_answer", *NAMES["answers"], "response", "reply", "a", "جوابات", "जवाब")

logger = logging.getLogger(__name__)


class Entry(NamedTuple):
    """A vetted question and its answer."""

    question: str
    answer: str


def load_bank(source: Any) -> list[Entry]:
    """The distinct entries of a file, or of a list of pairs or of dicts."""
    name = str(source) if isinstance(source, str | os.PathLike) else "The bank"
    if isinstance(source, str | os.PathLike):
        names = {"question": (*_QUESTION, "query"), "answer": _ANSWER}
        records: Iterable[Record] = read_columns(Path(source), names, ("question", "answer"))
    else:
        rows = (
            r if isinstance(r, Mapping) else dict(zip(Entry._fields, r, strict=True))
            for r in source
        )
        records = (Record(f"entry {n}", dict(row)) for n, row in enumerate(rows, start=1))
    entries: dict[tuple[str, str], Entry] = {}
    first_place: dict[str, str] = {}
    for record in records:
        entry = Entry(*(_cell(name, record, field) for field in Entry._fields))
        key = " ".join(terms(entry.question))
        if not key or not entry.answer:
            if any(entry):
                logger.warning(
                    "%s, %s is left out: it has no %s.",
                    name,
                    record.where,
                    "answer" if key else "question",
                )
        elif (key, entry.answer) not in entries:
            entries[key, entry.answer] = entry
            if (first := first_place.setdefault(key, record.where)) != record.where:
                logger.warning(
                    "%s: %s and %s answer one question differently.", name, first, record.where
                )
        if len(entries) > MAX_ENTRIES:
            raise ValueError(f"{name} has more than {MAX_ENTRIES:,} entries, which is the limit.")
    if not entries:
        raise ValueError(f"{name} has no entry with both a question and an answer.")
    return list(entries.values())


def load_queries(path: Path) -> list[str]:
    """A text file's lines, or the `query` or `question` column of a table."""
    if path.suffix.lower() in (".txt", ""):
        queries = [line.strip() for line in read_text(path, None).split("\n")]
    else:
        records = read_columns(path, {"query": (*_QUERY, *_QUESTION)}, ("query",))
        queries = [_cell(str(path), record, "query") for record in records]
    if not any(queries):
        raise ValueError(f"{path} holds no queries.")
    return list(filter(None, queries))


def load_judged_queries(
    path: Path, split: str | None = None
) -> tuple[dict[str, list[str]], list[str]]:
    """Each query of the split with the questions that match it, and all the file's questions."""
    judged: dict[str, list[str]] = {}
    questions = []
    names = {"query": _QUERY, "question": _QUESTION, "split": ("split",)}
    for record in read_columns(path, names, ("query", "question")):
        query, question, part = (_cell(str(path), record, name) for name in names)
        questions += [question] * bool(question)
        if query and question and split in (None, part):
            judged.setdefault(query, []).append(question)
    if not judged:
        raise ValueError(
            f"{path} has no query with a question{f' in the split {split}' * bool(split)}."
        )
    return judged, questions


def load_synonyms(source: Any) -> list[list[str]]:
    """Groups of words or phrases: a text file with a group on each line, or lists of them."""
    name = "The list"
    if isinstance(source, str | os.PathLike):
        name, lines = str(source), read_text(Path(source), None).split("\n")
        if any("\0" in line for line in lines):
            raise ValueError(f"{source} is not text. Save it as CSV, with a group on each line.")
        source = [regex.split(r"[,،;؛|\t]", line) for line in lines]
    groups = ([" ".join(terms(phrase)) for phrase in group if terms(phrase)] for group in source)
    found = [group for group in groups if group]
    if not any(len(group) > 1 for group in found):
        raise ValueError(f"{name} has no synonyms. Put a group on each line, with commas between.")
    return found


def _cell(name: str, record: Record, field: str) -> str:
    try:
        return as_text(record.fields.get(field)).strip()
    except ValueError as error:
        raise ValueError(f"{name}, {record.where}: {error}.") from None
