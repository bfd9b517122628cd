"""TF-IDF cosine over the same words and 4-grams as BM25's, from 0 to 1."""

from collections.abc import Sequence

import numpy as np

from .bm25 import bm25_scores, build_postings, question_terms, rarity


class Overlap:
    """How much of their rarer terms a text and each of `texts` share. Each term counts once."""

    def __init__(self, texts: Sequence[str]) -> None:
        postings, self._count = build_postings(texts), len(texts)
        spread = np.diff(postings.starts)
        weights = np.repeat(rarity(spread, self._count) ** 2, spread)
        lengths = np.sqrt(np.bincount(postings.passages, weights, self._count))
        self._postings = postings._replace(
            weights=(weights / lengths[postings.passages]).astype(np.float32)
        )

    def __call__(self, text: str) -> np.ndarray:
        """The cosine with each text."""
        known, unknown = question_terms(self._postings, text)
        spread = np.append(
            self._postings.starts[known + 1] - self._postings.starts[known], [0] * unknown
        )
        length = np.linalg.norm(rarity(spread, self._count))
        return bm25_scores(self._postings, text, self._count) / max(length, 1e-9)
