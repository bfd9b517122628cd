"""A parser's accuracy on gold words, punctuation included, on a 0-100 scale."""

from collections.abc import Sequence
from typing import Any

from ..hub.normalization import normalize
from .answers import percent


def score_parses(parsed: Sequence[Sequence[Any]], gold: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """Each measure is None if the gold sentences lack what it needs."""
    pairs = [pair for both in zip(parsed, gold, strict=True) for pair in zip(*both, strict=True)]
    return {
        "count": len(gold),
        "chunk_accuracy": percent([a.chunk == b.chunk for a, b in pairs if b.chunk]),
        "pos_accuracy": percent([a.pos == b.pos for a, b in pairs if b.pos]),
        "lemma_accuracy": percent(
            [normalize(a.lemma) == normalize(b.lemma) for a, b in pairs if b.lemma]
        ),
        "uas": percent([a.head == b.head for a, b in pairs]),
        "las": percent([(a.head, a.relation) == (b.head, b.relation) for a, b in pairs]),
    }
