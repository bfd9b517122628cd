"""BM25 over whole words and character 4-grams, which match across inflections and typos.

Terms are hashed in bulk with numpy: making Python strings of them, as a tokenizer for a BM25
library must, would take most of the indexing time.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import regex

from ..hub.batching import chunks
from ..hub.normalization import normalize

K1, B = 1.2, 0.75
_GRAM, _BLOCK = 4, 512
_SPACE = ord(" ")
_MIX = np.uint64(0x9E3779B97F4A7C15)
_PASSAGE_BITS = np.uint64(24)
_PASSAGE_MASK = np.uint64(2**24 - 1)


class Postings(NamedTuple):
    """Term `terms[i]` gives `weights[j]` to `passages[j]` for `j` from `starts[i]` to the next."""

    terms: np.ndarray
    starts: np.ndarray
    passages: np.ndarray
    weights: np.ndarray


def build_postings(texts: Sequence[str]) -> Postings:
    """Index the passages. Each block is sorted on its own, so the cost grows only with the text."""
    blocks = [_Block.of(block) for block in chunks(texts, _BLOCK)]
    terms = _runs(np.sort(np.concatenate([block.terms for block in blocks])))[0]
    places = [np.searchsorted(terms, block.terms) for block in blocks]
    spread = np.zeros(len(terms), dtype=np.int64)
    for block, own in zip(blocks, places, strict=True):
        spread[own] += block.spread
    starts = np.append(0, spread.cumsum())
    passages, weights = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float16)
    mean = max(sum(float(block.lengths.sum()) for block in blocks) / len(texts), 1)
    rare, filled = rarity(spread, len(texts)), starts[:-1].copy()
    for n, (block, own) in enumerate(zip(blocks, places, strict=True)):
        shifts = filled[own] - (block.spread.cumsum() - block.spread)
        at = np.arange(len(block.passages)) + np.repeat(shifts, block.spread)
        filled[own] += block.spread
        damping = (K1 * (1 - B + B * block.lengths / mean))[block.passages]
        passages[at] = block.passages + np.int32(n * _BLOCK)
        weights[at] = np.repeat(rare[own], block.spread) * block.counts / (block.counts + damping)
    return Postings(terms, starts, passages, weights)


class _Block(NamedTuple):
    """Some passages' terms, how many of them hold each, which, how often, and their lengths."""

    terms: np.ndarray
    spread: np.ndarray
    passages: np.ndarray
    counts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        found, owners = _terms(texts)
        keys, counts = _runs(np.sort(found << _PASSAGE_BITS | owners.astype(np.uint64)))
        return cls(
            *_runs(keys >> _PASSAGE_BITS),
            passages=(keys & _PASSAGE_MASK).astype(np.uint16),
            counts=counts.clip(max=2**16 - 1).astype(np.uint16),
            lengths=np.bincount(owners, minlength=len(texts)).astype(np.float32),
        )


def bm25_scores(postings: Postings, question: str, count: int) -> np.ndarray:
    """The score of each of `count` passages."""
    scores = np.zeros(count, dtype=np.float32)
    for place in question_terms(postings, question)[0]:
        part = slice(postings.starts[place], postings.starts[place + 1])
        scores[postings.passages[part]] += postings.weights[part]
    return scores


def question_terms(postings: Postings, question: str) -> tuple[np.ndarray, int]:
    """The places in `postings.terms` of the question's terms, and how many it lacks."""
    terms = np.unique(_terms([question])[0])
    places = np.searchsorted(postings.terms, terms)
    inside = places < len(postings.terms)
    known = places[inside][postings.terms[places[inside]] == terms[inside]]
    return known, len(terms) - len(known)


def rarity(spread: np.ndarray, count: int) -> np.ndarray:
    """The inverse document frequency of terms that `spread` of `count` passages hold."""
    return np.log1p((count - spread + 0.5) / (spread + 0.5)).astype(np.float32)


def best_of(scores: np.ndarray, count: int) -> list[int]:
    """The places of the `count` highest scores above zero, best first and earliest among equals."""
    floor = np.partition(scores, -count)[-count] if count < len(scores) else 0
    found = np.flatnonzero((scores >= floor) & (scores > 0))
    return found[np.argsort(-scores[found], kind="stable")[:count]].tolist()


def _runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of a sorted array and their counts, without `np.unique`'s copies."""
    opens = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=opens[1:])
    firsts = np.flatnonzero(opens).astype(np.int32)
    return ordered[opens], np.diff(firsts, append=np.int32(len(ordered)))


@cache
def _letters() -> np.ndarray:
    """Each code point up to U+FFFF as itself if it is part of a word, else as a space."""
    table = np.arange(0x10000, dtype=np.uint32)
    every = table.tobytes().decode("utf-32-le", "surrogatepass")
    for others in regex.finditer(r"[^\p{L}\p{M}\p{N}]+", every):
        table[others.start() : others.end()] = _SPACE
    return table


def _terms(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """40-bit hashes of the words and of the 4-grams of " word ", and the text each is from."""
    texts = [f" {normalize(text).lower()} " for text in texts]
    points = np.frombuffer("".join(texts).encode("utf-32-le"), dtype=np.uint32)
    points = _letters()[np.minimum(points, 0xFFFF)].astype(np.uint64)
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    letter = points != _SPACE
    # A 4-gram may begin or end with a space, but never spans one.
    at = np.flatnonzero(letter[1:-2] & letter[2:-1])
    grams = np.zeros(len(at), dtype=np.uint64)
    for n in range(_GRAM):
        grams = grams << np.uint64(16) | points[at + n]
    inside = np.flatnonzero(letter)
    opens = np.flatnonzero(~letter[inside - 1])
    places = np.arange(len(inside)) - np.repeat(opens, np.diff(opens, append=len(inside)))
    words = np.add.reduceat(
        _scramble(points[inside] | places.astype(np.uint64) << np.uint64(16)), opens
    )
    terms = _scramble(np.concatenate([grams, words])) >> _PASSAGE_BITS
    return terms, np.concatenate([owners[at], owners[inside[opens]]])


def _scramble(values: np.ndarray) -> np.ndarray:
    values = values * _MIX
    return (values ^ values >> np.uint64(29)) * _MIX
