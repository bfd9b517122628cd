"""How well word relevances match people's rationales, and how faithful they are to the model."""

from collections.abc import Callable

import numpy as np

from .ranking import f_measure

TOP_WORDS = 5


def plausibility(relevance: np.ndarray, rationale: np.ndarray) -> dict[str, float]:
    """IOU F1, token F1 and AUPRC, from 0 to 1, for one text whose rationale is not empty.

    Relevances are scaled to span 0 to 1 and cut at 0.5. For IOU F1, a run of chosen words is right
    if it and a run of the rationale share half of their union.
    """
    scaled = (relevance - relevance.min()) / (np.ptp(relevance) or 1)
    chosen, gold = scaled > 0.5, rationale.astype(bool)
    ours, theirs = _runs(chosen), _runs(gold)
    hits = sum(any(2 * len(a & b) >= len(a | b) for b in theirs) for a in ours)
    cuts = np.unique(scaled)[::-1, None]
    right, given = ((scaled >= cuts) & gold).sum(axis=1), (scaled >= cuts).sum(axis=1)
    precision, recall = np.append(1, right / given), np.append(0, right / gold.sum())
    return {
        "iou_f1": f_measure(hits, len(ours), len(theirs), min(hits, len(theirs)))["f1"] / 100,
        "token_f1": f_measure((chosen & gold).sum(), chosen.sum(), gold.sum())["f1"] / 100,
        "auprc": float(np.trapezoid(precision, recall)),
    }


def faithfulness(
    relevance: np.ndarray, chances: Callable[[np.ndarray], np.ndarray]
) -> dict[str, float]:
    """The fall in the decision's probability without the top five words, and with only them.

    Comprehensiveness should be high and sufficiency low. `chances` takes rows of kept words.
    """
    top = np.zeros(len(relevance), dtype=bool)
    top[np.argsort(-relevance, kind="stable")[:TOP_WORDS]] = True
    whole, without, only = chances(np.stack([top | ~top, ~top, top]))
    return {"comprehensiveness": float(whole - without), "sufficiency": float(whole - only)}


def _runs(marked: np.ndarray) -> list[set[int]]:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
    return [set(range(first, stop)) for first, stop in edges]
