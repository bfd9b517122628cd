"""Static int8 for a linear layer, with the input's outlier channels moved into the weights."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

_HEADROOM = 1.2


class Seen(NamedTuple):
    """The lowest, highest and summed values of each input channel, over `tokens` tokens."""

    low: np.ndarray
    high: np.ndarray
    total: np.ndarray
    tokens: int


Ranges = dict[nn.Module, Seen]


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
    """Record what each linear layer is given."""
    ranges: Ranges = {}

    def record(layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        x = inputs[0].flatten(0, -2).numpy()
        low, high, total, tokens = ranges.get(layer, (np.inf, -np.inf, 0.0, 0))
        ranges[layer] = Seen(
            np.minimum(low, x.min(axis=0)),
            np.maximum(high, x.max(axis=0)),
            total + x.sum(axis=0),
            tokens + len(x),
        )

    layers = (layer for layer in model.modules() if isinstance(layer, nn.Linear))
    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    try:
        yield ranges
    finally:
        for hook in hooks:
            hook.remove()


def round_weights(weight: np.ndarray, *, paired: bool) -> tuple[np.ndarray, np.ndarray]:
    """`weight` [in, out] in int8, and each column's step.

    Without VNNI, the products of input channels 0 and 1, 2 and 3, and so on are summed in 16 bits.
    `paired` also keeps the sum of each such pair of weights within int8, so that none can saturate.
    """
    largest = np.abs(weight).max(axis=0)
    if paired:
        largest = np.maximum(largest, np.abs(weight[:-1:2] + weight[1::2]).max(axis=0))
    steps = largest.clip(min=1e-12) / 127
    return np.rint(weight / steps).astype(np.int8), steps


def quantize(
    weight: np.ndarray,
    bias: np.ndarray,
    seen: Seen,
    *,
    centred: bool,
    paired: bool,
) -> Int8Linear:
    """Quantise `weight` [in, out] for inputs whose channels were `seen` in these ranges.

    Inputs that spread both ways are `centred`, and share their outliers evenly with the weights
    (SmoothQuant). GELU's outputs are not: most are near zero and need a fine step, and a channel
    that the sample never excited may fire on other text. They share one step, set by the 99th
    percentile, and only the channels beyond it are scaled down.
    """
    low, high = seen.low, seen.high
    shift = (low + high) / 2 if centred else np.zeros_like(low)
    reach = np.maximum(high - shift, shift - low) + 1e-6
    if centred:
        divisor = np.sqrt(np.maximum(reach, np.median(reach)) / (np.abs(weight).max(axis=1) + 1e-6))
        top = bottom = float((reach / divisor).max())
    else:
        divisor = _HEADROOM * np.maximum(reach, np.quantile(reach, 0.99))
        top, bottom = 1.0, max(float((-low / divisor).max()), 0.0)
    step = (top + bottom) / 255
    scaled = weight * (divisor * step)[:, None]
    rounded, weight_scale = round_weights(scaled, paired=paired)
    # Rounding errors times the inputs' mean are the same for every token, and are most of the harm.
    restored = rounded * weight_scale / (divisor * step)[:, None]
    drift = (seen.total / seen.tokens - shift) @ (weight - restored)
    return Int8Linear(
        shift=shift,
        gain=1 / (divisor * step),
        zero_point=math.ceil(bottom / step),
        weight=rounded,
        weight_scale=weight_scale,
        bias=bias + shift @ weight + drift,
    )
