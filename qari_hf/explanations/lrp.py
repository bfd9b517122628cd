"""Layer-wise relevance propagation, as gradient times input under changed derivatives.

Each rule keeps a function's value and swaps its gradient for one that hands all of an output's
relevance on to its inputs (Montavon et al. 2019; for attention and layer norm, Ali et al. 2022).
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from .subjects import Subject

_ACTIVATIONS = (functional.gelu, functional.silu, torch.tanh, Tensor.tanh)
_WEIGHTINGS = (functional.softmax, torch.softmax, Tensor.softmax, torch.sigmoid, Tensor.sigmoid)


def _passing_through(value: Tensor, carrier: Tensor, epsilon: float = 0.0) -> Tensor:
    """`value`, with its relevance shared out as `carrier` is made up."""
    steady = carrier + torch.where(carrier < 0, -1, 1) * (epsilon + 1e-9)
    carried = carrier * (value / steady).detach()
    return carried + (value - carried).detach()


class _Rules(TorchFunctionMode):
    """`linear` is (epsilon, gamma); None lets a linear layer's bias keep its share."""

    def __init__(self, linear: tuple[float, float] | None) -> None:
        super().__init__()
        self.linear = linear

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is functional.scaled_dot_product_attention:
            args = (args[0].detach(), args[1].detach(), *args[2:])
        value = function(*args, **kwargs)
        if not getattr(value, "requires_grad", False):
            return value
        if function in _WEIGHTINGS:
            return value.detach()
        if function in _ACTIVATIONS:
            return _passing_through(value, args[0]).to(value.dtype)
        if function is functional.layer_norm:
            x, weight = args[0].float(), args[2] if len(args) > 2 else kwargs.get("weight")
            centred = x - x.mean(dim=-1, keepdim=True)
            scaled = centred / (centred.square().mean(dim=-1, keepdim=True) + 1e-9).sqrt().detach()
            scaled = (scaled if weight is None else scaled * weight).to(value.dtype)
            return scaled + (value - scaled).detach()
        if function is functional.linear and self.linear is not None:
            (epsilon, gamma), weight = self.linear, args[1].float()
            carrier = functional.linear(args[0].float(), weight + gamma * weight.clamp(min=0))
            return _passing_through(value.float(), carrier, epsilon).to(value.dtype)
        return value


@contextmanager
def token_vectors(subject: Subject, *, at_output: bool) -> Iterator[list[Tensor]]:
    """Make leaves of the vectors that enter or leave the encoder, and of QARI's letters."""
    backbone, leaves = subject.backbone, []
    norms = [module for module in backbone.modules() if "Norm" in type(module).__name__]
    place = (
        norms[-1] if at_output else getattr(backbone, "embeddings", backbone.get_input_embeddings())
    )

    def watch(module: nn.Module, inputs: Any, output: Tensor) -> Tensor:
        leaves.append(output.detach().requires_grad_())
        return leaves[-1]

    hooks = [place.register_forward_hook(watch)]
    if hasattr(subject.model, "fusion"):
        hooks.append(
            subject.model.fusion.register_forward_pre_hook(lambda m, x: (x[0], watch(m, (), x[1])))
        )
    try:
        yield leaves
    finally:
        for hook in hooks:
            hook.remove()


def times_gradient(score: Tensor, leaves: list[Tensor]) -> Tensor:
    """Each token's vectors times the score's gradient, [tokens]."""
    gradients = torch.autograd.grad(score.sum(), leaves)
    products = [
        (x.float() * g.float()).sum(dim=-1)[0] for x, g in zip(leaves, gradients, strict=True)
    ]
    return torch.stack(products).sum(dim=0)


def token_relevance(subject: Subject, linear: tuple[float, float] | None) -> Tensor:
    """Each token's share of the decision's logit.

    With a `linear` rule, relevance goes through the head only; without, through the encoder too.
    """
    with token_vectors(subject, at_output=linear is not None) as leaves, _Rules(linear):
        logit = subject.run()[0]
    return times_gradient(logit, leaves)


def lrp(subject: Subject, seed: int = 0, linear: tuple[float, float] | None = None) -> np.ndarray:
    """`token_relevance` by word."""
    relevance = subject.by_word(token_relevance(subject, linear))
    if linear is not None and not relevance.any():
        raise ValueError(
            "This model's head reads no word's own vector, so relevance that stops at the head "
            "reaches no word. Use the method lrp."
        )
    return relevance
