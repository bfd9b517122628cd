"""The settings of a parser's training run."""

from dataclasses import dataclass

from ..runtime.training.recipe import BaseRecipe


@dataclass(frozen=True)
class SyntaxRecipe(BaseRecipe):
    """`pooling` makes a word's vector of its tokens': "mean", "first" or "last"."""

    task = "syntax"
    known_settings = {"pooling": "mean"}

    model: str = "syntax"
    epochs: float | None = 5
