"""Gold answers in the shapes that people store them, and where each lies in its passage."""

import ast
import datetime
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import regex

from ..hub.normalization import normalize, normalize_with_offsets
from .tables import column_key

_TRUE, _FALSE = ("true", "1", "yes", "y", "t"), ("false", "0", "no", "n", "f")
_LITERAL = regex.compile(r"""\[\s*(["'{\]]|array\(|[-\d.,\s]+\]$)|\{\s*["']""")
_NUMPY_ARRAY = regex.compile(r"array\((\[.*?\])(?:,\s*dtype=[^)]+)?\)", regex.DOTALL)


class Gold(NamedTuple):
    """A reference answer. `start` is None if the passage does not hold it."""

    text: str
    start: int | None = None


def as_text(value: Any) -> str:
    """A cell as the text that was typed into it."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        raise ValueError(f"a cell was turned into the date or time {value}; format it as text")
    if not isinstance(value, str | int | float):
        raise ValueError(f"a {type(value).__name__} stands where text should")
    return str(value)


def yes_or_no(value: Any, name: str) -> bool | None:
    """A cell as true or false; None if it is empty."""
    flag = as_text(value).strip().lower().removesuffix(".0")
    if flag and flag not in _TRUE + _FALSE:
        raise ValueError(f"{name} must be true or false, not {flag}")
    return flag in _TRUE if flag else None


def parse_answers(answers: Any, starts: Any, context: str) -> list[Gold]:
    """Flatten nested, listed or plain answers. Blank ones are left out; offsets are unchecked."""
    answers = _unquote(answers, context)
    if isinstance(answers, Mapping):
        named = {column_key(name): value for name, value in answers.items()}
        for key in ("text", "answer", "answer_text"):
            if key in named:
                return parse_answers(named[key], named.get("answer_start"), context)
        if not all(name.isdigit() for name in named):
            raise ValueError('its answer has no "text"')
        answers = list(answers.values())
    starts = _unquote(starts, "")
    if isinstance(answers, list | tuple):
        starts = list(starts) if isinstance(starts, list | tuple) else [starts]
        starts += [None] * len(answers)
        pairs = zip(answers, starts, strict=False)
        return [gold for pair in pairs for gold in parse_answers(*pair, context)]
    text = as_text(answers)
    if not text.strip():
        return []
    start = _offset(starts)
    indent = len(text) - len(text.lstrip())
    if start is not None and context.startswith(text, start):
        start += indent
    return [Gold(text.strip(), start)]


def _unquote(value: Any, context: str) -> Any:
    """A list or dict that a table has stored as its Python or JSON spelling."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if not isinstance(value, str) or not _LITERAL.match(value.strip()) or value.strip() in context:
        return value
    try:
        return ast.literal_eval(_NUMPY_ARRAY.sub(r"\1", value.strip()))
    except ValueError, SyntaxError, TypeError, RecursionError:
        raise ValueError(f"its answer looks like a list but is not one: {value[:40]}") from None


def _offset(value: Any) -> int | None:
    try:
        start = int(float(value[0] if isinstance(value, list) else value))
    except TypeError, ValueError, IndexError, OverflowError:
        return None
    return start if start >= 0 else None


def locate(gold: Gold, context: str) -> tuple[int, int] | None:
    """The answer's offsets: as given if right, else its nearest occurrence as a whole word."""
    if gold.start is not None and context.startswith(gold.text, gold.start):
        return gold.start, gold.start + len(gold.text)
    words = normalize(gold.text).split()
    if not words:
        return None
    normal = normalize_with_offsets(context)
    pattern = r"\s+".join(map(regex.escape, words))
    for form in (rf"(?<!\w){pattern}(?!\w)", pattern):
        spans = [
            (int(normal.starts[match.start()]), int(normal.ends[match.end() - 1]))
            for match in regex.compile(form, cache_pattern=False).finditer(normal.text)
        ]
        if spans:
            return min(spans, key=lambda span: abs(span[0] - (gold.start or 0)))
    return None
