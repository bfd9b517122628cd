"""The layers over word vectors: three taggers and a biaffine parser."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

TAGS = ("chunk", "pos", "lemma")
_ARC, _LABEL, _REACH = 256, 128, 20


class SyntaxHead(nn.Module):
    """`labels` lists the classes of each of `TAGS` and of "relation"."""

    def __init__(self, hidden: int, labels: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.15)
        self.taggers = nn.ModuleDict({name: nn.Linear(hidden, len(labels[name])) for name in TAGS})
        self.root = nn.Parameter(torch.randn(hidden) * 0.1)
        self.roles = nn.Linear(hidden, 2 * (_ARC + _LABEL))
        self.arc = nn.Linear(_ARC, _ARC)
        self.distance = nn.Linear(_ARC, 2 * _REACH + 2)
        self.relation = nn.Linear(3 * _LABEL, len(labels["relation"]))

    def forward(self, words: Tensor, lengths: Tensor) -> dict[str, Tensor]:
        """[batch, words, hidden] -> each tagger's logits, and "head", [batch, words, 1 + words].

        Head 0 is the root. `arc(i, j) = (W d_i + b) . h_j`, plus `d_i`'s score for the distance.
        """
        words = self.dropout(words)
        outputs = {name: tagger(words) for name, tagger in self.taggers.items()}
        rooted = torch.cat([self.root.expand(len(words), 1, -1), words], dim=1)
        roles = self.dropout(nn.functional.gelu(self.roles(rooted)))
        below, above, outputs["below"], outputs["above"] = roles.split(
            [_ARC] * 2 + [_LABEL] * 2, -1
        )
        places = torch.arange(rooted.shape[1], device=words.device)
        apart = places - places[1:, None]
        bucket = (apart.clamp(-_REACH, _REACH) + _REACH + 1) * (places > 0)
        arcs = self.arc(below[:, 1:]) @ above.transpose(1, 2) / 4
        arcs = arcs + self.distance(below[:, 1:]).gather(2, bucket.expand(len(words), -1, -1))
        impossible = (apart == 0) | (places > lengths[:, None, None])
        return outputs | {"head": arcs.float().masked_fill(impossible, -1e4)}

    def relations(self, outputs: Mapping[str, Tensor], heads: Tensor) -> Tensor:
        """The logits of each word's relation to its head, which is counted from 1."""
        below = outputs["below"][:, 1:]
        above = outputs["above"].gather(1, heads[..., None].expand_as(below))
        return self.relation(torch.cat([below, above, below * above], dim=-1))


def stacked(vectors: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Sentences' word vectors as the head's inputs."""
    lengths = torch.tensor([len(words) for words in vectors], device=vectors[0].device)
    width = -(-int(lengths.max()) // 8) * 8
    return torch.stack([nn.functional.pad(v, (0, 0, 0, width - len(v))) for v in vectors]), lengths
