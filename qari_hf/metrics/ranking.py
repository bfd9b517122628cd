"""Measures of sets and of ranked lists, on a 0-100 scale."""

from collections.abc import Sequence

import numpy as np


def f_measure(
    right: float, given: float, wanted: float, found: float | None = None
) -> dict[str, float]:
    """Precision `right / given`, recall `found / wanted`, and their harmonic mean.

    `found` is `right` unless given.
    """
    precision = 100 * float(right / given) if given else 0.0
    recall = 100 * float((right if found is None else found) / wanted) if wanted else 0.0
    f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {"precision": precision, "recall": recall, "f1": f1}


def score_rankings(
    rankings: Sequence[Sequence[bool]], relevant: Sequence[int], k: int = 3
) -> dict[str, float]:
    """Measures of the first `k` results, given which are right and how many right ones exist."""
    hits = np.array([[*ranking[:k], *[False] * (k - len(ranking))] for ranking in rankings])
    ranks, most = np.arange(1, k + 1), np.minimum(relevant, k)
    discounts = 1 / np.log2(ranks + 1)
    measures = {
        "map": (hits * hits.cumsum(axis=1) / ranks).sum(axis=1) / most,
        "mrr": (hits / ranks).max(axis=1),
        "success_rate": hits.any(axis=1),
        "ndcg": hits @ discounts / discounts.cumsum()[most - 1],
        f"precision_at_{k}": hits.mean(axis=1),
    }
    return {name: 100 * float(values.mean()) for name, values in measures.items()}
