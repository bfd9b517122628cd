"""Adapters: what training added to a public encoder, as LoRA pairs and whole new layers."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

_A, _B, _SCALE = ".lora_A", ".lora_B", ".int8_scale"


def lora_pairs(adapter: Mapping[str, Tensor]) -> dict[str, tuple[Tensor, Tensor]]:
    """For each adapted layer's name, `(A, B)`; the layer's weight changed by `B @ A`."""
    layers = [name.removesuffix(_A) for name in adapter if name.endswith(_A)]
    return {layer: (adapter[layer + _A], adapter[layer + _B]) for layer in layers}


def pair_entries(layer: str, a: Tensor, b: Tensor) -> dict[str, Tensor]:
    """The entries under which an adapter stores one pair."""
    return {layer + _A: a, layer + _B: b}


@torch.no_grad()
def merge_adapter(model: nn.Module, adapter: Mapping[str, Tensor]) -> None:
    """Add the pairs to the model's weights and copy in the new layers."""
    for layer, (a, b) in lora_pairs(adapter).items():
        model.get_parameter(f"{layer}.weight").addmm_(b, a)
    for name, tensor in adapter.items():
        if not name.endswith((_A, _B)):
            model.get_parameter(name).copy_(tensor)


def save_adapter(adapter: Mapping[str, Tensor], path: Path, *, int8: bool = False) -> None:
    """Write an adapter; with `int8`, each matrix as integers with a scale along its longer side."""
    tensors = {}
    for name, tensor in adapter.items():
        tensor = tensor.detach().float().cpu().contiguous()
        if int8 and tensor.dim() == 2 and tensor.numel() > 4096:
            longer = 1 if tensor.shape[1] >= tensor.shape[0] else 0
            scale = tensor.abs().amax(dim=longer, keepdim=True).clamp(min=1e-12) / 127
            tensor, tensors[name + _SCALE] = (tensor / scale).round().to(torch.int8), scale
        tensors[name] = tensor
    save_file(tensors, path)


def load_adapter(path: Path) -> dict[str, Tensor]:
    """Read an adapter, in float32."""
    stored = load_file(path)
    return {
        name: tensor.float() * stored.get(name + _SCALE, 1.0)
        for name, tensor in stored.items()
        if not name.endswith(_SCALE)
    }
