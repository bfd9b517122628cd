"""LoRA on a model's `backbone`, through peft, and the way back to a plain checkpoint."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from ..adapters import lora_pairs, pair_entries

_NAME = "default"


def add_lora(model: Any, rank: int = 32, *, resume: Mapping[str, Tensor] | None = None) -> Any:
    """Freeze the encoder and adapt each of its linear layers, in place. New layers train in full.

    Args:
        resume: An adapter already merged into the model's weights. It is taken out again and
            trained further, so that the result is still one adapter on the public encoder.
    """
    if rank < 1:
        raise ValueError(f"The LoRA rank must be at least 1, not {rank}.")
    pairs = lora_pairs(resume or {})
    with torch.no_grad():
        for layer, (a, b) in pairs.items():
            model.get_parameter(f"{layer}.weight").addmm_(b, a, alpha=-1)
    targets = [name for name, m in model.backbone.named_modules() if isinstance(m, nn.Linear)]
    inject_adapter_in_model(
        LoraConfig(r=rank, lora_alpha=rank, target_modules=targets), model.backbone, _NAME
    )
    for layer in _layers(model).values():
        # Autocast makes the same cast again, in the other direction.
        layer.cast_input_dtype_enabled = False
    _set_pairs(model, pairs)
    return model


def prepare(
    model: Any, rank: int, adapter: Mapping[str, Tensor], device: torch.device, dtype: torch.dtype
) -> None:
    """Set a model up to train fast on this device: in full, or through LoRA of this rank."""
    if device.type == "cpu":
        # The fused attention kernel's backward pass is several times slower on a CPU.
        model.backbone.set_attn_implementation("eager")
    if not rank:
        return
    add_lora(model, rank, resume=adapter)
    for module in model.backbone.modules():
        # Dropout is slow on a CPU, whose runs are too short to overfit.
        if isinstance(module, nn.Dropout) and device.type == "cpu":
            module.p = 0.0
    for parameter in model.backbone.parameters():
        if dtype == torch.bfloat16 and not parameter.requires_grad:
            parameter.data = parameter.data.to(dtype)


def merge_lora(model: Any) -> None:
    """Undo `add_lora` in place, keeping what was learnt."""
    model.float()
    for name, layer in _layers(model).items():
        layer.merge()
        model.set_submodule(name, layer.base_layer)
    vars(model.backbone).pop("peft_config", None)


def has_lora(model: Any) -> bool:
    """Whether `add_lora` has been called on the model."""
    return (
        model.config.model_type == "qari"
        and not hasattr(model, "peft_config")
        and bool(_layers(model))
    )


def adapter_of(model: nn.Module) -> dict[str, Tensor]:
    """Everything that trains."""
    adapter: dict[str, Tensor] = {
        name: p for name, p in model.named_parameters() if p.requires_grad and ".lora_" not in name
    }
    for name, layer in _layers(model).items():
        adapter |= pair_entries(name, layer.lora_A[_NAME].weight, layer.lora_B[_NAME].weight)
    return adapter


@torch.no_grad()
def restore_adapter(model: Any, adapter: Mapping[str, Tensor]) -> None:
    """Set everything that trains to the values that `adapter_of` gave."""
    for name, parameter in adapter_of(model).items():
        parameter.copy_(adapter[name])


@torch.no_grad()
def merged_copy(model: Any) -> Any:
    """A plain float32 reader that computes what the adapted one does. It is only fit for saving."""
    state = {
        name.replace(".base_layer", ""): (t.float() if t.is_floating_point() else t).cpu()
        for name, t in model.state_dict().items()
        if ".lora_" not in name
    }
    for layer, (a, b) in lora_pairs(adapter_of(model)).items():
        state[f"{layer}.weight"] = state[f"{layer}.weight"] + b.float().cpu() @ a.float().cpu()
    with torch.device("meta"):
        plain = type(model)(copy.deepcopy(model.config))
    plain.load_state_dict(state, assign=True)
    return plain


def _layers(model: nn.Module) -> dict[str, Any]:
    return {name: m for name, m in model.named_modules() if isinstance(m, LoraLayer)}


@torch.no_grad()
def _set_pairs(model: nn.Module, pairs: Mapping[str, tuple[Tensor, Tensor]]) -> None:
    for name, (a, b) in pairs.items():
        layer: Any = model.get_submodule(name)
        if len(a) > layer.r[_NAME]:
            raise ValueError(f"This model's adapter has rank {len(a)}; ask for at least that.")
        layer.lora_A[_NAME].weight[: len(a)] = a
        layer.lora_B[_NAME].weight[:, : len(a)] = b
