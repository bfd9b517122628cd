"""Questions in, ranked spans out, over any back end."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from ..hub.batching import score_questions
from ..hub.decoding import Decoded, Decoder
from ..hub.windows import Window
from ..runtime.backends import Backend, open_backend
from ..runtime.locating import ModelName
from ..text.roman import in_script_of

# Enough text to sort into batches with little padding, and little enough to keep memory flat.
_CHUNK_CHARS = 200_000


class Reading(NamedTuple):
    """One question's windows and their logits."""

    windows: list[Window]
    logits: list[np.ndarray]


class Answerer:
    """Windowing and decoding around a back end."""

    def __init__(self, backend: Backend) -> None:
        self.config, self.windower, self.scorer, self.description = backend
        self.follow_config()

    def follow_config(self) -> None:
        """Decode and decline as `config` now says."""
        self.decode = Decoder(self.config)
        self.threshold: float = getattr(self.config, "no_answer_threshold", 0.5)

    @classmethod
    def load(cls, model: ModelName, *, backend: str = "auto", skim: bool = True) -> Self:
        """Answer with a shipped reader, a folder or a Hub id."""
        return cls(open_backend(model, backend=backend, skim=skim))

    def read(self, pairs: Iterable[tuple[str, str]]) -> Iterator[Reading]:
        """Lazily read (question, context) pairs, in order. Roman Urdu and Hindi are respelt."""
        for chunk in _by_size(pairs):
            questions = self.windower([(in_script_of(*pair), pair[1]) for pair in chunk])
            logits = score_questions(self.scorer, questions)
            yield from map(Reading, questions, logits, strict=True)

    def answer(
        self, pairs: Iterable[tuple[str, str]], *, top_k: int = 1, decline: bool = True
    ) -> Iterator[Decoded]:
        """Lazily answer. A declined question has no spans."""
        for reading in self.read(pairs):
            decoded = self.decode(*reading, top_k)
            declined = decline and declines(decoded, self.threshold)
            yield decoded._replace(spans=[]) if declined else decoded


def declines(decoded: Decoded, threshold: float, weight: float = 1.0) -> bool:
    """Whether "no answer" scores above `threshold`, once the answer is marked down by `weight`."""
    return 1 - weight * (1 - decoded.null_score) > threshold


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
