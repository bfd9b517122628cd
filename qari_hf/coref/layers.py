"""Links between head words, then a span for each head (Dobrovolskii 2021)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..hub.normalization import normalize

IMPOSSIBLE = -1e4
BEFORE, AFTER = 16, 8
_WIDTH, _BUCKETS, _MATCHES = 256, 12, 7
_CANDIDATE_SHARE, _FEWEST_CANDIDATES = 0.4, 24
_BLOCK = 256


class Clues(NamedTuple):
    """For each word, numbers that are equal for equal words and beginnings, and its sentence."""

    forms: Tensor
    stems: Tensor
    sentences: Tensor

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]], device: torch.device) -> Clues:
        words = [normalize(word).lower() for sentence in sentences for word in sentence]
        known: dict[str, int] = {}
        columns = (
            [known.setdefault(word, len(known)) for word in words],
            [known.setdefault(word[:3], len(known)) for word in words],
            [n for n, sentence in enumerate(sentences) for _ in sentence],
        )
        return cls(*(torch.tensor(column, device=device) for column in columns))


class Links(NamedTuple):
    """Some words, their possible antecedents [words, k], and the scores; "none" scores 0."""

    words: Tensor
    antecedents: Tensor
    scores: Tensor


def _layers(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, _WIDTH), nn.GELU(), nn.Dropout(0.2), nn.Linear(_WIDTH, outputs)
    )


class CorefHead(nn.Module):
    """Scores head words, the links between them, and the edges of their mentions."""

    def __init__(self, hidden: int, antecedents: int) -> None:
        super().__init__()
        self.antecedents = antecedents
        self.norm = nn.Sequential(nn.LayerNorm(hidden), nn.Dropout(0.2))
        self.mention = _layers(hidden, 1)
        self.entity = nn.Linear(hidden, _WIDTH)
        self.rough = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.sides = nn.Linear(_WIDTH, 2 * _WIDTH)
        self.product = nn.Linear(_WIDTH, _WIDTH)
        self.matches = nn.Linear(_MATCHES, _WIDTH + 1)
        self.distances = nn.Embedding(2 * _BUCKETS, _WIDTH + 1)
        self.fine = nn.Sequential(nn.GELU(), _layers(_WIDTH, 1))
        self.edge_words = nn.Linear(hidden, 3 * _WIDTH)
        self.edge_places = nn.Embedding(BEFORE + AFTER + 1, _WIDTH)
        self.edges = nn.Sequential(nn.GELU(), nn.Linear(_WIDTH, 2))
        nn.init.normal_(self.distances.weight, std=0.2)
        nn.init.normal_(self.edge_places.weight, std=0.2)

    def links(
        self, words: Tensor, mentions: Tensor, clues: Clues, also: Tensor | None = None
    ) -> Iterator[Links]:
        """Links among the likeliest head words and those in `also`, a block of words at a time.

        A word looks at the 256 or more candidates before it, and at the last earlier use of itself
        however far back, so the cost grows only linearly with the document.
        """
        count = min(len(words), max(_FEWEST_CANDIDATES, int(_CANDIDATE_SHARE * len(words))))
        chosen = mentions.topk(count).indices
        chosen = (chosen if also is None else torch.cat([chosen, also])).unique()
        vectors = self.entity(words[chosen])
        last_use: dict[int, int] = {}
        forms = clues.forms[chosen].tolist()
        for start in range(0, len(chosen), _BLOCK):
            stop, near = min(start + _BLOCK, len(chosen)), max(0, start - _BLOCK)
            last_use |= {forms[n]: n for n in range(max(0, near - _BLOCK), near)}
            far = {last_use[form] for form in forms[start:stop] if form in last_use}
            pool = torch.tensor([*sorted(far), *range(near, stop)], device=words.device)
            block = (chosen[start:stop], vectors[start:stop]), (chosen[pool], vectors[pool])
            yield self._score(*block, mentions, clues)

    def _score(
        self,
        later: tuple[Tensor, Tensor],
        earlier: tuple[Tensor, Tensor],
        mentions: Tensor,
        clues: Clues,
    ) -> Links:
        (i, own), (j, others) = later, earlier
        i = i[:, None]
        matches, buckets = _features(i, j[None], clues)
        rough = self.rough(own) @ others.T / 16 + (mentions[i] + mentions[j]) / 2
        rough = (
            rough
            + 4 * (matches @ self.matches.weight[0])
            + self.distances.weight[:, 0][buckets].sum(-1)
        )
        rough, best = (
            rough.float().masked_fill(j >= i, IMPOSSIBLE).topk(min(self.antecedents, len(j)))
        )
        rows = torch.arange(len(best), device=best.device)[:, None]
        mixed = (
            self.product(own[:, None] * others[best])
            + self.sides(own)[:, None, :_WIDTH]
            + self.sides(others)[:, _WIDTH:][best]
            + (self.matches(matches[rows, best]) + self.distances(buckets[rows, best]).sum(-2))[
                ..., 1:
            ]
        )
        return Links(i[:, 0], j[best], rough + self.fine(mixed)[..., 0])

    def spans(self, words: Tensor, heads: Tensor, clues: Clues) -> Tensor:
        """[heads, places, 2]: logits of first and last words, from `BEFORE` words before each."""
        steps = torch.arange(-BEFORE, AFTER + 1, device=words.device)
        places = (heads[:, None] + steps).clamp(0, len(words) - 1)
        as_head, as_edge, as_factor = self.edge_words(words).chunk(3, dim=-1)
        mixed = as_head[heads, None] * (1 + as_factor[places]) + as_edge[places]
        logits = self.edges(mixed + self.edge_places.weight).float()
        outside = places != heads[:, None] + steps
        outside |= clues.sentences[places] != clues.sentences[heads, None]
        wrong_side = torch.stack([steps > 0, steps < 0], dim=-1)
        return logits.masked_fill(outside[..., None] | wrong_side, IMPOSSIBLE)


def _features(i: Tensor, j: Tensor, clues: Clues) -> tuple[Tensor, Tensor]:
    """Whether the two words or their neighbours are alike, and how far apart they are."""

    def form(place: Tensor, step: int) -> Tensor:
        return clues.forms[(place + step).clamp(0, len(clues.forms) - 1)]

    same = form(i, 0) == form(j, 0)
    matches = [
        same,
        clues.stems[i] == clues.stems[j],
        form(i, -1) == form(j, -1),
        same & (form(i, -1) == form(j, -1)),
        (form(i, 0) == form(j, -1)) | (form(i, 0) == form(j, -2)),
        (form(j, 0) == form(i, -1)) | (form(j, 0) == form(i, -2)),
        form(i, 1) == form(j, 1),
    ]
    in_words = (i - j).clamp(min=1).float().log2().long().clamp(max=_BUCKETS - 1)
    in_sentences = (clues.sentences[i] - clues.sentences[j]).clamp(0, _BUCKETS - 1)
    return torch.stack(matches, dim=-1).float(), torch.stack(
        [in_words, _BUCKETS + in_sentences], -1
    )
