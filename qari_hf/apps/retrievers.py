"""The thesis's ways of shortening a context.

A1 keeps the best paragraphs, A2 the best triples, A3 the best paragraph and those that share an
entity with it, and A4 the best groups of triples about one entity. B keeps everything.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data.treebanks import Sentence
from ..openie.triples import Triple, TripleExtractor, triples_of
from ..retrieval.collection import Collection, Passage
from ..selector.model import Pair
from .search import Hit, Search

if TYPE_CHECKING:
    from ..coref.model import Resolver

RETRIEVERS = ("A1", "A2", "A3", "A4", "B")
_TRIPLES, _GROUPS = 10, 5
_PARSED = 5
_MOST_WHOLE = 2000


class Excerpt(NamedTuple):
    """Text to read, made of `pieces` of one document joined by spaces, and its log odds."""

    pieces: tuple[Passage, ...]
    odds: float

    @property
    def text(self) -> str:
        return " ".join(piece.text for piece in self.pieces)

    def locate(self, start: int, end: int) -> tuple[Passage, int, int]:
        """The piece that holds most of `text[start:end]`, and that part's offsets in it."""
        firsts = accumulate((len(piece.text) + 1 for piece in self.pieces), initial=0)
        parts = (
            (piece, max(start - first, 0), min(end - first, len(piece.text)))
            for piece, first in zip(self.pieces, firsts, strict=False)
        )
        return max(parts, key=lambda part: part[2] - part[1])


class _Joined:
    """Some passages of one document as one text, in the document's order."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = sorted(passages, key=lambda passage: passage.start)
        self.text = "\n\n".join(passage.text for passage in self.passages)
        self._firsts = list(accumulate((len(p.text) + 2 for p in self.passages), initial=0))

    def passage_at(self, offset: int) -> Passage:
        return self.passages[bisect_right(self._firsts, offset) - 1]

    def piece(self, start: int, end: int) -> Passage:
        n = bisect_right(self._firsts, start) - 1
        passage = self.passages[n]
        end = min(end, self._firsts[n] + len(passage.text))
        return Passage(
            self.text[start:end], passage.document, passage.start + start - self._firsts[n]
        )


class Retrievers:
    """The parser and the coreference model load only if a retriever needs them."""

    def __init__(self, search: Search, backend: str) -> None:
        self.search, self._backend = search, backend
        self._extractor = TripleExtractor(backend=backend)

    @cached_property
    def _resolver(self) -> Resolver:
        from ..coref.model import Resolver

        return Resolver(backend=self._backend)

    def __call__(
        self, name: str, question: str, collection: Collection, count: int, shortlist: int
    ) -> list[Excerpt]:
        """The shortened context, best first. A1 and A3 keep at most `count` paragraphs."""
        if name == "B":
            if len(collection) > _MOST_WHOLE:
                raise ValueError(f"The retriever B reads at most {_MOST_WHOLE:,} passages. Use A1.")
            return [Excerpt((collection[n],), 0.0) for n in range(len(collection))]
        hits = self.search(question, collection, shortlist, count)
        if name == "A3" and hits:
            hits = self._linked(hits, collection)
        if name in ("A1", "A3"):
            return [Excerpt((collection[n],), odds) for n, odds in hits[:count]]
        if self.search.selector is None:
            raise ValueError(f"The retriever {name} needs the selector.")
        texts = _by_document([collection[hit.number] for hit in hits[: max(count, _PARSED)]])
        statements = self._triples if name == "A2" else self._groups
        found = list(dict.fromkeys(pieces for joined in texts for pieces in statements(joined)))
        odds = self.search.odds([Pair(question, Excerpt(pieces, 0).text) for pieces in found])
        best = np.argsort(-odds, kind="stable")[: _TRIPLES if name == "A2" else _GROUPS]
        return [Excerpt(found[n], float(odds[n])) for n in best]

    def _linked(self, hits: list[Hit], collection: Collection) -> list[Hit]:
        best = collection[hits[0].number]
        [joined] = _by_document(
            [p for n, _ in hits if (p := collection[n]).document == best.document]
        )
        linked = {best}
        for chain in self._resolver.resolve(joined.text):
            passages = {joined.passage_at(mention.start) for mention in chain}
            linked |= passages if best in passages else set()
        return [hit for hit in hits if collection[hit.number] in linked]

    def _triples(self, joined: _Joined) -> Iterator[tuple[Passage, ...]]:
        for sentence in self._extractor.parser.parse(joined.text):
            for triple in triples_of(joined.text, sentence):
                yield tuple(joined.piece(*span) for span in _spans(triple))

    def _groups(self, joined: _Joined) -> Iterator[tuple[Passage, ...]]:
        """Triples by the chain that they mention, with pronouns replaced by names."""
        sentences = self._extractor.parser.parse(joined.text)
        chains = [
            [(m.start, m.end) for m in chain] for chain in self._resolver.resolve(joined.text)
        ]
        names = names_for_pronouns(chains, sentences)
        groups: dict[int | str, list[tuple[int, int]]] = defaultdict(list)
        for triple in (t for sentence in sentences for t in triples_of(joined.text, sentence)):
            spans = _spans(triple)
            about: list[int | str] = [
                n for n, c in enumerate(chains) if any(a <= m[0] < b for m in c for a, b in spans)
            ]
            for key in about or [triple.sentence]:
                groups[key] += [part for span in spans for part in _named(span, names)]
        for spans in groups.values():
            yield tuple(joined.piece(*span) for span in spans)


def names_for_pronouns(
    chains: Sequence[Sequence[tuple[int, int]]], sentences: Sequence[Sentence]
) -> dict[tuple[int, int], tuple[int, int]]:
    """For each pronoun, the shortest earlier mention in its chain that ends in a proper noun."""
    tags = {word.end: word.pos for sentence in sentences for word in sentence}
    names = {}
    for chain in chains:
        for n, mention in enumerate(chain):
            earlier = [other for other in chain[:n] if tags.get(other[1]) == "PROPN"]
            if earlier and tags.get(mention[1]) == "PRON":
                names[mention] = min(earlier, key=lambda other: other[1] - other[0])
    return names


def _named(
    span: tuple[int, int], names: dict[tuple[int, int], tuple[int, int]]
) -> list[tuple[int, int]]:
    start, end = span
    parts = []
    for (first, last), name in sorted(names.items()):
        if start <= first and last <= end:
            parts += [(start, first), name]
            start = last
    return [(a, b) for a, b in (*parts, (start, end)) if a < b]


def _spans(triple: Triple) -> list[tuple[int, int]]:
    """A triple's words in the sentence's order, which in these languages reads as a statement."""
    return sorted({span for spans in triple.spans.values() for span in spans})


def _by_document(passages: Sequence[Passage]) -> list[_Joined]:
    documents = dict.fromkeys(passage.document for passage in passages)
    return [_Joined([p for p in passages if p.document == document]) for document in documents]
