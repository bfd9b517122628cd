"""Static int8 for a linear layer, with the input's outlier channels moved into the weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

Ranges = dict[nn.Module, tuple[np.ndarray, np.ndarray]]
_SMOOTHING = 0.5


class Int8Linear(NamedTuple):
    """`y = dequantize(quantize((x - shift) * gain)) @ (weight * weight_scale) + bias`.

    The input is quantised to uint8 in steps of 1 around `zero_point`; `weight` is [in, out].
    """

    shift: np.ndarray
    gain: np.ndarray
    zero_point: int
    weight: np.ndarray
    weight_scale: np.ndarray
    bias: np.ndarray


@contextmanager
def watching_inputs(model: nn.Module) -> Iterator[Ranges]:
    """Record the lowest and highest value that each input channel of each linear layer takes."""
    ranges: Ranges = {}

    def record(layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        low, high = (x.float().numpy() for x in inputs[0].flatten(0, -2).aminmax(dim=0))
        earlier = ranges.get(layer, (low, high))
        ranges[layer] = np.minimum(low, earlier[0]), np.maximum(high, earlier[1])

    layers = (layer for layer in model.modules() if isinstance(layer, nn.Linear))
    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    try:
        yield ranges
    finally:
        for hook in hooks:
            hook.remove()


def quantize(
    weight: np.ndarray,
    bias: np.ndarray,
    seen: tuple[np.ndarray, np.ndarray],
    *,
    centred: bool,
    weight_limit: int,
) -> Int8Linear:
    """Quantise `weight` [in, out] for inputs in the per-channel range `seen` (SmoothQuant).

    `centred` suits inputs that spread both ways; GELU's outputs do not.
    """
    low, high = seen
    shift = (low + high) / 2 if centred else np.zeros_like(low)
    reach = np.maximum(high - shift, shift - low)
    # A channel that the sample hardly excited may still fire on other text.
    reach = np.maximum(reach, np.median(reach) + 1e-6)
    divisor = reach**_SMOOTHING / (np.abs(weight).max(axis=1) + 1e-6) ** (1 - _SMOOTHING)
    top = float((reach / divisor).max())
    bottom = top if centred else max(float((-low / divisor).max()), 0.0)
    step = (top + bottom) / 255
    scaled = weight * (divisor * step)[:, None]
    weight_scale = np.abs(scaled).max(axis=0).clip(min=1e-12) / weight_limit
    return Int8Linear(
        shift=shift,
        gain=1 / (divisor * step),
        zero_point=round(bottom / step),
        weight=np.rint(scaled / weight_scale).astype(np.int8),
        weight_scale=weight_scale,
        bias=bias + shift @ weight,
    )
