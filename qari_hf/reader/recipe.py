"""The settings of a training run, and their defaults on each kind of machine."""

from dataclasses import dataclass, field, replace
from typing import Any, Self


@dataclass(frozen=True)
class Recipe:
    """What `qari train` is asked to do. None takes the default for the device; see `resolved`."""

    data: tuple[str, ...]
    model: str = "base"
    eval_data: str | None = None
    split: str | None = None
    teacher: str | None = None
    lora_rank: int | None = None
    learning_rate: float | None = None
    epochs: float | None = None
    max_steps: int | None = None
    batch_size: int = 16
    accumulation: int = 1
    max_seq_len: int | None = None
    precision: str = "auto"
    limit: int | None = None
    skip: int = 0
    crop_share: float | None = None
    unanswerable_share: float = 0.1
    unrelated_share: float = 0.05
    neighbour_share: float = 0.05
    noise_share: float = 0.1
    skim: bool | None = None
    evaluations: int = 4
    eval_size: int = 1000
    save_steps: int = 500
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)

    def resolved(self, *, on_cpu: bool, adapter_rank: int | None) -> Self:
        """Fill in the paper's full fine-tuning for an accelerator, or the adapter recipe."""
        rank = self.lora_rank
        if rank is None:
            rank = (adapter_rank or 32) if on_cpu else 0
        defaults: dict[str, Any] = {
            "lora_rank": rank,
            "learning_rate": (3e-4 if adapter_rank else 7e-4) if rank else 3e-5,
            "epochs": 1 if on_cpu else 5,
            "max_seq_len": 384 if on_cpu else 512,
            "skim": on_cpu,
        }
        recipe = replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})
        if recipe.crop_share is None:
            # Skimming already shortens what most layers read.
            return replace(recipe, crop_share=(0.3 if recipe.skim else 0.85) if on_cpu else 0.0)
        return recipe
