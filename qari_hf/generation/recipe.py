"""The settings of a generator's training run."""

from dataclasses import dataclass

from ..runtime.training.recipe import BaseRecipe
from .model import DEFAULT_GENERATOR


@dataclass(frozen=True)
class GeneratorRecipe(BaseRecipe):
    """`paragraphs` is how many go into each prompt, or with 0 the whole article."""

    task = "generator"
    known_settings = {"paragraphs": 5, "max_tokens": 2048}

    model: str = DEFAULT_GENERATOR
    lora_rank: int | None = 32
    learning_rate: float | None = 2e-4
    epochs: float | None = 1
    batch_size: int = 1
    eval_size: int = 20
