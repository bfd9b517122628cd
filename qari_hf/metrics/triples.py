"""Hindi-BenchIE's scoring of triples."""

import string
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import regex

from .ranking import f_measure

_DROPPED = str.maketrans("", "", string.punctuation + "।")
_PIECE = regex.compile(r"\[([^\]]*)\](?:\{(\w+)\})?|(\S+)")


def score_triples(
    extractions: Mapping[str, Sequence[Sequence[str]]], gold: Sequence[Any]
) -> dict[str, Any]:
    """Micro-averaged over the gold sentences, on a 0-100 scale."""
    counts = [count_triples(extractions.get(s.id, ()), s.clusters) for s in gold]
    right, wrong, missed = map(sum, zip(*counts, strict=True))
    return {"count": len(gold), **f_measure(right, right + wrong, right + missed)} | {
        "true_positives": right,
        "false_positives": wrong,
        "false_negatives": missed,
    }


def count_triples(
    triples: Sequence[Sequence[str]], clusters: Sequence[Sequence[Any]]
) -> tuple[int, int, int]:
    """One sentence's true positives, false positives and false negatives.

    A triple is right if it matches a line of any cluster. What is missed is counted in the
    cheapest cluster, or with no triples at all in the largest.
    """
    distinct = dict.fromkeys(
        tuple(tuple(s.translate(_DROPPED).split()) for s in t) for t in triples
    )
    if not distinct:
        return 0, 0, max((sum(not fact.label for fact in c) for c in clusters), default=0)
    owed: list[dict[int, set[str]]] = [{} for _ in clusters]
    right = 0
    for triple in distinct:
        matched = False
        for cluster, debts in zip(clusters, owed, strict=True):
            for n, fact in enumerate(cluster):
                # A line that has been matched in full is closed.
                if debts.get(n, True) and (labels := _match(fact, triple)) is not None:
                    debts[n], matched = labels, True
        right += matched
    missed = min((_missed(*pair) for pair in zip(clusters, owed, strict=True)), default=0)
    return right, len(distinct) - right, missed


def _missed(cluster: Sequence[Any], debts: Mapping[int, set[str]]) -> int:
    due = [n for n, fact in enumerate(cluster) if not fact.label]
    for n in due:
        due += [
            m for m, fact in enumerate(cluster) if fact.label in debts.get(n, ()) and m not in due
        ]
    return sum(n not in debts for n in due)


def _match(fact: Any, triple: Sequence[Sequence[str]]) -> set[str] | None:
    """The labels of the brackets that the triple leaves out, or None if it does not match."""
    for wording in fact.wordings:
        for order in (triple,) if fact.fixed else (triple, triple[::-1]):
            slots = [_match_slot(*pair) for pair in zip(wording, order, strict=True)]
            if None not in slots:
                return {label for labels in slots for label in labels or ()}
    return None


def _match_slot(slot: str, words: Sequence[str]) -> set[str] | None:
    """Word by word; a bracket is passed over whole if its first word is not the next."""
    at, labels = 0, set()
    for wanted, optional, label in _pieces(slot):
        if optional and tuple(words[at : at + 1]) != wanted[:1]:
            labels |= {label} - {""}
        elif tuple(words[at : at + len(wanted)]) == wanted:
            at += len(wanted)
        else:
            return None
    return labels if at == len(words) else None


@cache
def _pieces(slot: str) -> list[tuple[tuple[str, ...], bool, str]]:
    return [
        (tuple((inside or word).split()), not word, label)
        for inside, label, word in _PIECE.findall(slot)
    ]
