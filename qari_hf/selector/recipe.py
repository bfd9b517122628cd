"""The settings of a pair classifier's training run."""

from dataclasses import dataclass

from ..runtime.training.recipe import BaseRecipe, QuestionRecipe


@dataclass(frozen=True)
class SelectorRecipe(QuestionRecipe):
    """`layers` keeps the encoder's first few, or with 0 all; `negatives` is per question."""

    task = "selector"
    known_settings = {"layers": 0, "negatives": 2, "preceding_tokens": 128, "focal_gamma": 2.0}

    model: str = "selector"
    eval_size: int = 100


@dataclass(frozen=True)
class ParaphraseRecipe(BaseRecipe):
    """`negatives` is per pair, for data that has none of its own."""

    task = "paraphrase"
    known_settings = {"layers": 0, "negatives": 1, "focal_gamma": 0.0}

    model: str = "sentence-transformers/LaBSE"
    batch_size: int = 32
