"""How far scores can be believed, and how far a difference between two systems can."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Bin(NamedTuple):
    """Answers of similar score: how many, their mean score, and the share that are right."""

    size: int
    confidence: float
    accuracy: float


class Difference(NamedTuple):
    """A mean difference and its 95% interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:+.1f} ({self.low:+.1f} to {self.high:+.1f})"


def reliability(scores: Sequence[float], correct: Sequence[float], bins: int = 10) -> list[Bin]:
    """The non-empty bins of equal width."""
    score, right = np.asarray(scores, dtype=float), np.asarray(correct, dtype=float)
    index = np.minimum((score * bins).astype(int), bins - 1)
    members = (index == n for n in np.unique(index))
    return [Bin(int(m.sum()), float(score[m].mean()), float(right[m].mean())) for m in members]


def calibration_error(scores: Sequence[float], correct: Sequence[float]) -> float:
    """Expected calibration error, in 0..1."""
    gaps = (b.size * abs(b.confidence - b.accuracy) for b in reliability(scores, correct))
    return sum(gaps) / len(scores)


def paired_interval(first: np.ndarray, second: np.ndarray) -> Difference:
    """The mean of `first - second` and its 95% bootstrap interval.

    Both are [seeds, questions]. Seeds and questions are each resampled, in pairs.
    """
    difference = np.atleast_2d(first) - np.atleast_2d(second)
    rng = np.random.default_rng(0)
    draws = [
        difference[np.ix_(*(rng.integers(n, size=n) for n in difference.shape))].mean()
        for _ in range(2000)
    ]
    low, high = np.percentile(draws, [2.5, 97.5])
    return Difference(float(difference.mean()), float(low), float(high))
