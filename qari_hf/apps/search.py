"""The cascade's first two steps: a shortlist by BM25 or by embeddings, then the selector."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..retrieval.bm25 import best_of
from ..retrieval.collection import Collection
from ..runtime.encoders import Embedder
from ..runtime.locating import ModelName
from ..selector.model import Pair, Selector
from ..text.roman import script_of

_MOST_READ_BLIND = 300
# Taken from a passage's log odds for a BM25 score of zero, and in proportion up to the best.
_BM25_WEIGHT = 1.5
# A passage this far below the best BM25 score is not worth the selector's time.
_LEAST_SHARE = 0.3


class Hit(NamedTuple):
    """A passage's number in its collection, and the log odds that it holds the answer."""

    number: int
    odds: float


class Search:
    """Ranks a collection's passages. Each model loads when it is first needed."""

    def __init__(self, selector: ModelName | None, dense: ModelName | None, backend: str) -> None:
        self._selector, self._dense, self._backend = selector, dense, backend

    @cached_property
    def selector(self) -> Selector | None:
        return None if self._selector is None else Selector(self._selector, backend=self._backend)

    @cached_property
    def _embed(self) -> Embedder | None:
        return None if self._dense is None else Embedder(self._dense, backend=self._backend)

    def __call__(
        self, question: str, collection: Collection, size: int, least: int = 1
    ) -> list[Hit]:
        """The passages of a shortlist of about `size`, but of `least` if possible, best first."""
        shares = self._shortlist(question, collection, size, least)
        pairs = [Pair(question, collection[n].text, collection.before(n)) for n in shares]
        odds = self.odds(pairs) + _BM25_WEIGHT * (np.array(list(shares.values())) - 1)
        return sorted(map(Hit, shares, odds.tolist(), strict=True), key=lambda hit: -hit.odds)

    def odds(self, pairs: list[Pair]) -> np.ndarray:
        """The selector's log odds; with no selector, even ones."""
        return self.selector.logits(pairs) if self.selector and pairs else np.zeros(len(pairs))

    def _shortlist(
        self, question: str, collection: Collection, size: int, least: int
    ) -> dict[int, float]:
        """Passages, each with its BM25 score as a share of the best, or 1 where BM25 is blind."""
        scores = collection.scores(question)
        found = best_of(scores, max(size, least))
        shares = {n: float(scores[n] / scores[found[0]]) for n in found}
        shares = {
            n: x for rank, (n, x) in enumerate(shares.items()) if rank < least or x >= _LEAST_SHARE
        }
        # A question in another language shares at most a name or a number with the text.
        foreign = not found or script_of(question) != script_of(collection[found[0]].text)
        if self._embed is not None and len(collection):
            alike = collection.vectors(self._embed) @ self._embed([question])[0]
            near = dict.fromkeys(best_of(alike + 1, size if foreign else size // 2), 1.0)
            return dict.fromkeys(shares, 1.0) | near if foreign else shares | near
        if foreign and len(collection) <= _MOST_READ_BLIND:
            return dict.fromkeys(range(len(collection)), 1.0)
        spare = range(min(len(collection), least)) if found else ()
        return shares | {n: 0.0 for n in spare if len(shares) < least and n not in shares}
