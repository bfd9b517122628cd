"""ROUGE and semantic similarity for written answers, in any script, on a 0-100 scale."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import LCSseq

from ..text.sentences import terms
from .ranking import f_measure


def rouge(prediction: str, reference: str) -> dict[str, float]:
    """The F-measures of ROUGE-1, -2, -3 and -L, over normalised words."""
    ours, theirs = terms(prediction), terms(reference)
    scores = {}
    for n in (1, 2, 3):
        a, b = (Counter(zip(*(w[i:] for i in range(n)), strict=False)) for w in (ours, theirs))
        scores[f"rouge_{n}"] = f_measure((a & b).total(), a.total(), b.total())["f1"]
    longest = LCSseq.similarity(ours, theirs)
    return scores | {"rouge_l": f_measure(longest, len(ours), len(theirs))["f1"]}


def mean_rouge(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, float]:
    """Each measure against the closest reference, averaged over the predictions."""
    rows = [[rouge(p, r) for r in given] for p, given in zip(predictions, references, strict=True)]
    return {
        name: float(np.mean([max(s[name] for s in row) for row in rows])) for name in rouge("", "")
    }


def bert_score(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The F-measure of matching each token's vector, [tokens, width], with its nearest."""
    if not len(ours) or not len(theirs):
        return 0.0
    a, b = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (ours, theirs))
    alike = a @ b.T
    return f_measure(alike.max(axis=1).sum(), len(a), len(b), alike.max(axis=0).sum())["f1"]
