"""The settings of a reader's training run, and their defaults on each kind of machine."""

from dataclasses import dataclass
from typing import Self

from ..runtime.training.recipe import QuestionRecipe


@dataclass(frozen=True)
class Recipe(QuestionRecipe):
    """`settings` are those of `QariConfig`."""

    task = "reader"

    split: str | None = None
    teacher: str | None = None
    max_seq_len: int | None = None
    new_layer_boost: float = 1.0
    crop_share: float | None = None
    unanswerable_share: float = 0.1
    unrelated_share: float = 0.05
    neighbour_share: float = 0.05
    noise_share: float = 0.1
    skim: bool | None = None
    evaluations: int = 4

    def resolved(self, *, on_cpu: bool, adapter_rank: int | None) -> Self:
        recipe = super().resolved(on_cpu=on_cpu, adapter_rank=adapter_rank)
        recipe = recipe.filled(max_seq_len=384 if on_cpu else 512, skim=on_cpu)
        # Skimming already shortens what most layers read.
        return recipe.filled(crop_share=(0.3 if recipe.skim else 0.85) if on_cpu else 0.0)
