"""The settings of a coreference training run."""

from dataclasses import dataclass

from ..runtime.training.recipe import BaseRecipe


@dataclass(frozen=True)
class CorefRecipe(BaseRecipe):
    """`pooling` is as for the parser; `antecedents` are scored in full for each word."""

    task = "coref"
    known_settings = {"pooling": "mean", "antecedents": 50}

    model: str = "coref"
    epochs: float | None = 10
    batch_size: int = 2
