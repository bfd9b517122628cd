"""Paragraph selection as classification and as ranking, on a 0-100 scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .ranking import f_measure, score_rankings

Scores = Sequence[Sequence[float]]
Labels = Sequence[Sequence[bool]]


def score_selection(scores: Scores, labels: Labels, threshold: float = 0.5) -> dict[str, Any]:
    """For each question, its paragraphs' scores and labels.

    `success_rate` is the share of questions with a right paragraph among those chosen. `top_1` and
    `top_5` ask the same of the best one and the best five.
    """
    ranked = [
        np.asarray(right)[np.argsort(-np.asarray(given), kind="stable")].tolist()
        for given, right in zip(scores, labels, strict=True)
        if any(right)
    ]
    counts = [sum(hits) for hits in ranked]
    tops = {f"top_{k}": score_rankings(ranked, counts, k)["success_rate"] for k in (1, 5) if ranked}
    return {"count": len(scores)} | _at(scores, labels, threshold) | tops


def threshold_curve(scores: Scores, labels: Labels) -> dict[str, dict[str, float]]:
    """The measures that depend on the threshold, at each tenth."""
    return {f"{n / 10:.1f}": _at(scores, labels, n / 10) for n in range(1, 10)}


def _at(scores: Scores, labels: Labels, threshold: float) -> dict[str, float]:
    picked = [np.asarray(row) >= threshold for row in scores]
    chosen, right = np.concatenate(picked), np.concatenate(labels).astype(bool)
    f1 = [
        f_measure(((chosen == c) & (right == c)).sum(), (chosen == c).sum(), (right == c).sum())[
            "f1"
        ]
        for c in (False, True)
    ]
    found = [(p & np.asarray(r)).any() for p, r in zip(picked, labels, strict=True) if any(r)]
    return {
        "accuracy": 100 * float(np.mean(chosen == right)),
        "f1_other": f1[0],
        "f1_answer": f1[1],
        "macro_f1": sum(f1) / 2,
        "success_rate": 100 * float(np.mean(found)) if found else 0.0,
    }
