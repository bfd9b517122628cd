"""Running a torch reader over windows, in batches of similar length."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from .windows import Window, Windower

Scorer = Callable[[Sequence[Window]], list[np.ndarray]]
"""Gives each window's start and end logits as [tokens, 2]."""


def length_sorted_batches(
    windows: Sequence[Window], *, max_tokens: int, max_size: int | None = None
) -> Iterator[list[int]]:
    """Indices into `windows`, longest first, in batches of at most `max_tokens` with padding."""
    order = sorted(range(len(windows)), key=lambda i: -len(windows[i]))
    position = 0
    while position < len(order):
        size = max_size or max(1, max_tokens // len(windows[order[position]]))
        yield order[position : position + size]
        position += size


def score_windows(
    model: Any, windower: Windower, windows: Sequence[Window], batch_size: int | None = None
) -> list[np.ndarray]:
    """Each window's logits. Without `batch_size`, a batch holds what suits the model's device."""
    max_tokens = 1536 if model.device.type == "cpu" else 16384
    logits: dict[int, np.ndarray] = {}
    for batch in length_sorted_batches(windows, max_tokens=max_tokens, max_size=batch_size):
        inputs = windower.pad([windows[i] for i in batch])
        with torch.no_grad():
            output = model(**{k: torch.from_numpy(v).to(model.device) for k, v in inputs.items()})
        rows = torch.stack([output.start_logits, output.end_logits], dim=-1).float().cpu().numpy()
        logits.update((i, row[: len(windows[i])]) for i, row in zip(batch, rows, strict=True))
    return [logits[i] for i in range(len(windows))]


def score_questions(
    scorer: Scorer, questions: Sequence[Sequence[Window]]
) -> list[list[np.ndarray]]:
    """Score the windows of many questions together, and hand each its own."""
    logits = iter(scorer([window for windows in questions for window in windows]))
    return [list(islice(logits, len(windows))) for windows in questions]


def chunks(items: Any, size: int) -> Iterator[list[Any]]:
    """Consecutive lists of at most `size` items, taken lazily."""
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk
