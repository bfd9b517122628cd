"""Questions in, ranked spans out, over any back end."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from ..hub.decoding import Decoded, Decoder
from ..hub.scoring import Scorer, score_questions, score_windows
from ..hub.windows import Window, Windower

# Enough text to sort into batches with little padding, and little enough to keep memory flat.
_CHUNK_CHARS = 200_000


class Reading(NamedTuple):
    """One question's windows and their logits."""

    windows: list[Window]
    logits: list[np.ndarray]


class Answerer:
    """Windowing and decoding around a scorer of windows."""

    def __init__(self, config: Any, windower: Windower, scorer: Scorer) -> None:
        self.config = config
        self.windower = windower
        self.scorer = scorer
        self.decode = Decoder(config)
        self.threshold: float = getattr(config, "no_answer_threshold", 0.5)

    @classmethod
    def of_model(cls, model: Any, tokenizer: Any, **window_options: Any) -> Self:
        """Answer with a torch model, as it stands."""
        windower = Windower(tokenizer, model.config, **window_options)
        return cls(model.config, windower, partial(score_windows, model, windower))

    def read(self, pairs: Iterable[tuple[str, str]]) -> Iterator[Reading]:
        """Lazily read (question, context) pairs, in order."""
        for chunk in _by_size(pairs):
            questions = self.windower(chunk)
            yield from map(Reading, questions, score_questions(self.scorer, questions))

    def answer(
        self, pairs: Iterable[tuple[str, str]], *, top_k: int = 1, decline: bool = True
    ) -> Iterator[Decoded]:
        """Lazily answer. A declined question has no spans."""
        for reading in self.read(pairs):
            decoded = self.decode(*reading, top_k)
            declined = decline and decoded.null_score > self.threshold
            yield decoded._replace(spans=[]) if declined else decoded


def best_text(decoded: Decoded) -> str:
    """The top answer, or "" for none."""
    return decoded.spans[0].answer if decoded.spans else ""


def _by_size(pairs: Iterable[tuple[str, str]]) -> Iterator[list[tuple[str, str]]]:
    chunk, size = [], 0
    for pair in pairs:
        chunk.append(pair)
        size += 100 + len(pair[1])
        if size >= _CHUNK_CHARS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
