"""Gates inside the encoder that score sentences, so that later layers can read fewer.

`sentence_ids` [batch, tokens] numbers the passage's sentences from 1. The first token is 0 and
stands for "no answer here"; the question, other special tokens and padding are -1.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

DROPPED = -1e4


class SkimGate(nn.Module):
    """Two votes for each token: that it is the answer, and the worth of matching the question."""

    def __init__(self, hidden: int, width: int = 64) -> None:
        super().__init__()
        self.inner = nn.Linear(hidden, width)
        self.outer = nn.Linear(width, 2)

    def forward(self, states: Tensor) -> Tensor:
        """[..., hidden] -> [..., 2]."""
        return self.outer(torch.relu(self.inner(states)))


def question_matches(input_ids: Tensor, sentence_ids: Tensor) -> Tensor:
    """Which passage tokens also occur in the question, [batch, tokens]."""
    same = input_ids[:, :, None] == input_ids.masked_fill(sentence_ids >= 0, -1)[:, None, :]
    return same.any(dim=-1) & (sentence_ids > 0)


def sentence_logits(votes: Tensor, matches: Tensor, sentence_ids: Tensor, count: int) -> Tensor:
    """`logsumexp(answer votes) + sum(match votes of matching tokens)`, [batch, count]."""
    member = sentence_ids[:, None, :] == torch.arange(count, device=votes.device)[None, :, None]
    answer, match = votes.float()[:, None].unbind(dim=-1)
    pooled = torch.where(member, answer, DROPPED).logsumexp(dim=-1)
    return pooled + (member * (match * matches[:, None])).sum(dim=-1)


def encode_with_gates(
    backbone: Any,
    gates: dict[int, nn.Module],
    inputs: dict[str, Any],
    *,
    sentence_ids: Tensor,
    gold: Tensor,
    budgets: Sequence[int] | None,
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The training pass: after each gate, go on with that gate's budget of tokens.

    The question and the `gold` tokens always go on; the rest of the budget goes to the sentences
    that the gate likes best, which are the hardest negatives. With no budgets nothing is dropped.

    Returns:
        Final states [batch, kept, hidden], their positions [batch, kept], and each gate's logits.
    """
    input_ids, real = inputs["input_ids"], inputs["attention_mask"].bool()
    states = backbone.embeddings(input_ids=input_ids, token_type_ids=inputs["token_type_ids"])
    positions = torch.arange(input_ids.shape[1], device=real.device).expand_as(input_ids)
    matches = question_matches(input_ids, sentence_ids)
    count = int(sentence_ids.max()) + 1
    logits: list[Tensor] = []
    for depth, layer in enumerate(backbone.encoder.layer, start=1):
        mask = (~real.gather(1, positions)).to(states.dtype) * DROPPED
        states = layer(states, mask[:, None, None, :])
        if depth not in gates:
            continue
        sentences = sentence_ids.gather(1, positions)
        votes = gates[depth](states)
        logits.append(sentence_logits(votes, matches.gather(1, positions), sentences, count))
        if budgets is not None:
            rank = _priority(logits[-1].detach(), sentences, gold.gather(1, positions))
            rank = rank.masked_fill(~real.gather(1, positions), -torch.inf)
            size = max(budgets[len(logits) - 1], int(rank.isposinf().sum(dim=1).max()))
            kept = rank.sort(dim=1, descending=True, stable=True).indices[:, :size].sort().values
            positions = positions.gather(1, kept)
            states = states.gather(1, kept[..., None].expand(-1, -1, states.shape[-1]))
    return states, positions, logits


def _priority(logits: Tensor, sentences: Tensor, gold: Tensor) -> Tensor:
    # Gumbel noise, so that being kept against the gate's vote does not give the answer away.
    noisy = logits - torch.empty_like(logits).exponential_().log().clamp(min=-20)
    index = sentences.clamp(min=0)
    holds_gold = torch.zeros_like(noisy).scatter_add(1, index, gold.to(noisy.dtype)) > 0
    rank = (noisy + 1e3 * holds_gold).gather(1, index)
    return rank.masked_fill((sentences <= 0) | gold, torch.inf)
