"""Training objectives. Each is a mean over the batch's windows."""

import torch
from torch import Tensor, nn

from .skimming import DROPPED


def log_probabilities(logits: Tensor, attention_mask: Tensor | None) -> Tensor:
    """Log-softmax over real tokens, so that padding cannot change a loss."""
    if attention_mask is not None:
        logits = logits.masked_fill(attention_mask == 0, DROPPED)
    return logits.float().log_softmax(dim=-1)


def span_loss(log_start: Tensor, log_end: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """`-(log P_start(i) + log P_end(j)) / 2`; a position past the end is ignored."""
    beyond = log_start.shape[1]
    return (
        nn.functional.nll_loss(log_start, starts.view(-1).clamp(0, beyond), ignore_index=beyond)
        + nn.functional.nll_loss(log_end, ends.view(-1).clamp(0, beyond), ignore_index=beyond)
    ) / 2


def boundary_contrastive_loss(
    log_start: Tensor,
    log_end: Tensor,
    starts: Tensor,
    ends: Tensor,
    negative_ends: Tensor,
    *,
    margin: float = 0.5,
    scoring: str = "log",
) -> Tensor:
    """`sum over negatives of max(0, margin + score(negative) - score(gold))`.

    `score(i, j)` is `log P_start(i) + log P_end(j)`, or its exponential for "product" scoring.
    A negative shares the gold start; `negative_ends` is [batch, negatives], with -1 for none.
    """
    last = log_start.shape[1] - 1
    every_end = torch.cat([ends.view(-1, 1), negative_ends], dim=1).clamp(0, last)
    scores = log_start.gather(1, starts.view(-1, 1).clamp(0, last)) + log_end.gather(1, every_end)
    if scoring == "product":
        scores = scores.exp()
    hinge = torch.relu(margin + scores[:, 1:] - scores[:, :1])
    return (hinge * (negative_ends >= 0)).sum(dim=1).mean()
