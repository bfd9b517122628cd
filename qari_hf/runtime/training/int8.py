"""Frozen linear layers that multiply in int8 while an adapter trains, forwards and backwards."""

import math
from functools import cache
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from ..compiled.quantization import round_weights
from ..processor import cpu_has_vnni

_BLOCK = 64
_LIMIT = 127


def use_int8(model: nn.Module) -> dict[Any, nn.Linear]:
    """Put a `FrozenLinear` under each of the model's adapters. Returns what each one replaced."""
    adapters: list[Any] = [module for module in model.modules() if isinstance(module, LoraLayer)]
    replaced = {
        adapter: layer
        for adapter in adapters
        if type(layer := adapter.base_layer) is nn.Linear and not layer.weight.requires_grad
    }
    for adapter, layer in replaced.items():
        adapter.base_layer = FrozenLinear(layer)
    return replaced


class FrozenLinear(nn.Linear):
    """`layer`, with the same parameters. In training mode it multiplies by int8 copies of them."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer.in_features, layer.out_features, device="meta")
        self.weight, self.bias = layer.weight, layer.bias
        self.train(layer.training)
        weight = layer.weight.detach().float()
        self.ahead, self.back = _Matrix(_rotated(weight)), _Matrix(weight.T)

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training:
            return super().forward(inputs)
        return _Product.apply(inputs, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, layer: FrozenLinear) -> Tensor:
        ctx.back = layer.back
        product = layer.ahead.times(_rotated(inputs))
        return product if layer.bias is None else product.add_(layer.bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        return ctx.back.times(gradient), None


class _Matrix:
    """A constant [out, in], packed for oneDNN."""

    def __init__(self, weight: Tensor) -> None:
        rounded, steps = round_weights(weight.T.numpy(), paired=not cpu_has_vnni())
        self.packed = torch.ops.onednn.qlinear_prepack(torch.tensor(rounded).T.contiguous(), None)
        self.steps, self.zeros = torch.tensor(steps), torch.zeros(len(weight), dtype=torch.long)

    def times(self, rows: Tensor) -> Tensor:
        """`rows @ weight.T`, in the type of `rows`."""
        rounded, steps = _rounded(rows.flatten(0, -2))
        # Signed inputs would get oneDNN's reference kernel, which is hundreds of times slower.
        unsigned = rounded.view(torch.uint8).bitwise_xor_(128)
        product = torch.ops.onednn.qlinear_pointwise(
            *(unsigned, 1.0, 128),
            *(self.packed, self.steps, self.zeros, None),
            *(1.0, 0, rows.dtype),
            *("none", [], ""),
        )
        return product.mul_(steps).unflatten(0, rows.shape[:-1])


def _rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each row in int8, and its step. Half a step is spare, for rounding errors in bf16."""
    steps = rows.abs().amax(dim=-1, keepdim=True).clamp_(min=1e-30) / (_LIMIT - 0.5)
    return (rows / steps).round_().to(torch.int8), steps


def _rotated(rows: Tensor) -> Tensor:
    """Spread each outlier channel over its block; two rotated rows keep their dot product.

    An encoder's states have a few huge channels, which would leave the rest with too few bits.
    """
    size = math.gcd(rows.shape[-1], _BLOCK)
    return (rows.reshape(-1, size) @ _hadamard(size).to(rows.dtype)).view(rows.shape)


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), _hadamard(size // 2)) / math.sqrt(2)
