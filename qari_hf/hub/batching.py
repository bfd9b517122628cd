"""Grouping questions and windows for a model, whatever runs it."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from itertools import islice
from typing import Any

import numpy as np

from .windows import Window

Scorer = Callable[[Sequence[Window]], list[np.ndarray]]
"""Gives each window's start and end logits as [tokens, 2]."""


def pair_up(questions: Any, contexts: Any) -> list[tuple[Any, Any]]:
    """Pair equal lists; a single question or context goes with each item of the other list."""
    if not is_many(contexts):
        return [(q, contexts) for q in (questions if is_many(questions) else [questions])]
    if not is_many(questions):
        return [(questions, context) for context in contexts]
    questions, contexts = list(questions), list(contexts)
    if len(questions) != len(contexts):
        raise ValueError(f"There are {len(questions)} questions but {len(contexts)} contexts.")
    return list(zip(questions, contexts, strict=True))


def is_many(value: Any) -> bool:
    """Whether `value` is a collection rather than one text."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def chunks(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    """Consecutive lists of at most `size` items, taken lazily."""
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def length_sorted_batches(
    items: Sequence[Sized], *, max_tokens: int = 0, size: int | None = None, filled: float = 0.0
) -> list[list[int]]:
    """Indices, longest first, in batches of `size` or else of `max_tokens` with padding.

    No item is shorter than `filled` times the longest of its batch.
    """
    batches: list[list[int]] = []
    for i in sorted(range(len(items)), key=lambda i: -len(items[i])):
        width = len(items[batches[-1][0]]) if batches else 0
        if (
            width
            and len(batches[-1]) < (size or max_tokens // width)
            and len(items[i]) >= filled * width
        ):
            batches[-1].append(i)
        else:
            batches.append([i])
    return batches


def score_questions(
    scorer: Scorer, questions: Sequence[Sequence[Window]]
) -> list[list[np.ndarray]]:
    """Score the windows of many questions together, and hand each its own."""
    logits = iter(scorer([window for windows in questions for window in windows]))
    return [list(islice(logits, len(windows))) for windows in questions]
