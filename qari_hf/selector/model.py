"""Scoring pairs of texts with a classifier, on any back end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..hub.batching import chunks
from ..hub.windows import check_text
from ..runtime.encoders import open_encoder
from ..runtime.locating import ModelName
from ..runtime.rows import Framer, Row


class Pair(NamedTuple):
    """A question and a candidate, with the text that precedes the candidate."""

    question: str
    candidate: str
    preceding: str = ""


def pair_rows(frame: Framer, pairs: Sequence[Pair]) -> list[Row]:
    """The question, the end of the preceding text, a separator that marks it, and the candidate."""
    most = frame.settings.get("preceding_tokens", 0)
    columns = (
        frame.tokens([pair.question for pair in pairs]),
        frame.tokens([pair.candidate for pair in pairs]),
        frame.tokens([pair.preceding[max(0, len(pair.preceding) - 8 * most) :] for pair in pairs]),
    )
    rows = []
    for question, candidate, before in zip(*columns, strict=True):
        kept = min(most, len(before), frame.room - len(question) - len(candidate) - 1)
        marked = [before[-kept:], frame.template.after[-1:]] if kept > 0 else []
        rows.append(frame(question, np.concatenate([*marked, candidate])))
    return rows


class Selector:
    """Says how likely each paragraph is to be part of a question's answer.

    Args:
        model: A shipped name, a folder or a Hub id. Any cross-encoder that gives one logit, or
            two of which the second means yes, will do.
    """

    def __init__(self, model: ModelName = "selector", *, backend: str = "auto") -> None:
        self._frame, self._run, self.description = open_encoder(model, "classifier", backend)

    def logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        """The log odds of each pair."""
        found = [x for part in chunks(pairs, 512) for x in self._run(pair_rows(self._frame, part))]
        if found and len(found[0]) > 2:
            raise ValueError(f"This classifier has {len(found[0])} classes; a selector has two.")
        return np.array([x[0] if len(x) == 1 else x[1] - x[0] for x in found])

    def score(
        self, question: str, paragraphs: Sequence[str], *, in_order: bool = False
    ) -> list[float]:
        """Each paragraph's probability. `in_order` says that each follows the one before it."""
        check_text("question", question)
        if isinstance(paragraphs, str) or not all(isinstance(p, str) for p in paragraphs):
            raise ValueError("The paragraphs must be a list of strings.")
        before = ["", *paragraphs] if in_order else [""] * len(paragraphs)
        pairs = [Pair(question, *texts) for texts in zip(paragraphs, before, strict=False)]
        return probability(self.logits(pairs)).tolist()


def probability(logits: np.ndarray) -> np.ndarray:
    """The logistic function."""
    return np.exp(-np.logaddexp(0, -logits))
