"""Mentions, MUC, B-cubed, CEAF-e, LEA and the CoNLL score, on a 0-100 scale.

A split antecedent is one more element of its entity (Paun, Yu, Moosavi and Poesio 2022). The two
sides' split antecedents are paired off, and each pair counts as far as the measure itself says that
their members agree, so no score can pass 100.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.optimize import linear_sum_assignment

from .ranking import f_measure


class Chains(Protocol):
    """A document's chains and, by chain number, the members of split antecedents."""

    @property
    def clusters(self) -> Sequence[Sequence[Hashable]]: ...

    @property
    def members(self) -> Mapping[int, frozenset[int]]: ...


class _Entity(NamedTuple):
    mentions: frozenset[Hashable]
    members: tuple[_Entity, ...] = ()

    @property
    def size(self) -> int:
        return len(self.mentions) + bool(self.members)


class _Overlap(NamedTuple):
    """What an entity shares with one on the other side: mentions, and split-antecedent credit."""

    mentions: int
    credit: float
    size: int


_Side = Callable[[int, Sequence[_Overlap]], tuple[float, float]]


def _muc(size: int, overlaps: Sequence[_Overlap]) -> tuple[float, float]:
    return sum(o.mentions - 1 + o.credit for o in overlaps if o.mentions), size - 1


def _muc_of_members(size: int, overlaps: Sequence[_Overlap]) -> tuple[float, float]:
    """Among members an entity of one mention must count too, so it is linked to itself."""
    return _lea(size, overlaps) if size == 1 else _muc(size, overlaps)


def _b_cubed(size: int, overlaps: Sequence[_Overlap]) -> tuple[float, float]:
    return sum((o.mentions + o.credit) ** 2 for o in overlaps) / size, size


def _lea(size: int, overlaps: Sequence[_Overlap]) -> tuple[float, float]:
    if size == 1:
        return any(o.size == 1 for o in overlaps), 1
    links = sum(o.mentions * ((o.mentions - 1) / 2 + o.credit) for o in overlaps)
    return 2 * links / (size - 1), size


_MEASURES: dict[str, _Side | None] = {"muc": _muc, "b_cubed": _b_cubed, "ceaf_e": None, "lea": _lea}


def score_coreference(predicted: Sequence[Chains], gold: Sequence[Chains]) -> dict[str, Any]:
    """Each measure's precision, recall and F1 over all the documents, and `conll_f1`."""
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(4))
    for pair in zip(predicted, gold, strict=True):
        given, wanted = map(_entities, pair)
        ours, theirs = ({m for e in side for m in e.mentions} for side in (given, wanted))
        totals["mention"] += len(ours & theirs), len(ours), len(theirs), len(ours & theirs)
        for name, side in _MEASURES.items():
            totals[name] += _counts(given, wanted, side)
    scores = {
        f"{name}_{kind}": value
        for name in ("mention", *_MEASURES)
        for kind, value in f_measure(*totals[name]).items()
    }
    conll = sum(scores[f"{name}_f1"] for name in ("muc", "b_cubed", "ceaf_e")) / 3
    return {"count": len(gold), "conll_f1": conll} | scores


def _entities(document: Chains) -> list[_Entity]:
    """Chains with the same split antecedent are one entity."""

    def leaves(chain: int, above: frozenset[int]) -> frozenset[int]:
        parts = document.members.get(chain, frozenset()) - above
        return frozenset().union(*(leaves(n, above | {chain}) or {n} for n in parts))

    merged: dict[int | frozenset[int], set[Hashable]] = defaultdict(set)
    seen: set[Hashable] = set()
    for chain, cluster in enumerate(document.clusters):
        merged[leaves(chain, frozenset({chain})) or chain] |= set(cluster) - seen
        seen.update(cluster)
    return [
        _Entity(
            frozenset(mentions),
            ()
            if isinstance(key, int)
            else tuple(_Entity(frozenset(merged[n])) for n in key if merged.get(n)),
        )
        for key, mentions in merged.items()
        if mentions
    ]


def _counts(
    given: Sequence[_Entity], wanted: Sequence[_Entity], side: _Side | None
) -> tuple[float, ...]:
    """The arguments of `f_measure`. `side` scores one entity; None stands for CEAF-e."""
    chain_of = {mention: n for n, entity in enumerate(wanted) for mention in entity.mentions}
    shared = Counter(
        (n, chain_of[m]) for n, entity in enumerate(given) for m in entity.mentions if m in chain_of
    )
    credits = _pair_off(given, wanted, _muc_of_members if side is _muc else side)
    pairs = {pair: credits.get(pair, {}) for pair in {*shared, *credits}}
    if side is None:
        alike = np.zeros((len(given), len(wanted)))
        for (a, b), credit in pairs.items():
            alike[a, b] = (
                2 * (shared[a, b] + credit.get("f1", 0)) / (given[a].size + wanted[b].size)
            )
        total = alike[linear_sum_assignment(alike, maximize=True)].sum()
        return total, len(given), len(wanted), total
    ours, theirs = defaultdict(list), defaultdict(list)
    for (a, b), credit in pairs.items():
        ours[a].append(_Overlap(shared[a, b], credit.get("precision", 0), wanted[b].size))
        theirs[b].append(_Overlap(shared[a, b], credit.get("recall", 0), given[a].size))
    (right, offered), (found, asked) = (
        np.sum([(0, 0), *(side(e.size, overlaps[n]) for n, e in enumerate(entities))], axis=0)
        for entities, overlaps in ((given, ours), (wanted, theirs))
    )
    return right, offered, asked, found


def _pair_off(
    given: Sequence[_Entity], wanted: Sequence[_Entity], side: _Side | None
) -> dict[tuple[int, int], dict[str, float]]:
    """For the entities whose split antecedents are paired, how far they agree, from 0 to 1."""
    ours, theirs = ([n for n, e in enumerate(each) if e.members] for each in (given, wanted))
    if not ours or not theirs:
        return {}
    grid = [
        [f_measure(*_counts(given[a].members, wanted[b].members, side)) for b in theirs]
        for a in ours
    ]
    best = linear_sum_assignment([[cell["f1"] for cell in row] for row in grid], maximize=True)
    return {
        (ours[a], theirs[b]): {name: value / 100 for name, value in grid[a][b].items()}
        for a, b in zip(*best, strict=True)
    }
