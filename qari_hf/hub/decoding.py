"""From the logits of a passage's windows to distinct, ranked answers.

A softmax inside one window says nothing about another, so each span is measured against its own
window's null answer: `z = (start + end - null) / temperature`. With `Z` the largest sum of
`exp(z)` over any one window's spans, a span scores `exp(z) / (1 + Z)` and the null answer
`1 / (1 + Z)`. For one window that is the softmax over all spans and the null answer. More windows
share the denominator, so overlap and repetition neither inflate a score nor dilute it.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .particles import Lexicon
from .trimming import strip_particles, trim
from .windows import Window, check_count


class Span(NamedTuple):
    """`answer` is `context[start:end]`."""

    score: float
    start: int
    end: int
    answer: str


class Decoded(NamedTuple):
    """A question's best spans, and the null answer's score."""

    spans: list[Span]
    null_score: float

    def as_pipeline_result(self, top_k: int, with_null: bool) -> Any:
        """One dict, or a list if `top_k` is above 1. `with_null` ranks "" among the answers."""
        spans = self.spans
        if with_null or not spans:
            spans = sorted([*spans, Span(self.null_score, 0, 0, "")], key=lambda span: -span.score)
        answers = [span._asdict() for span in spans[:top_k]]
        return answers if top_k > 1 else answers[0]


class Decoder:
    """Ranks spans. Settings that are not given come from a QARI config, if `config` is one."""

    def __init__(
        self,
        config: Any,
        *,
        max_answer_len: int | None = None,
        align_to_words: bool = True,
        temperature: float | None = None,
    ) -> None:
        qari = config.model_type == "qari"
        if max_answer_len is None:
            max_answer_len = config.max_answer_len if qari else 64
        check_count("max_answer_len", max_answer_len)
        self.max_answer_len = max_answer_len
        self.align_to_words = align_to_words
        self.temperature = temperature or (config.temperature if qari else 1.0)
        self.lexicon = Lexicon(config.particles) if qari and config.strip_particles else None

    def __call__(
        self, windows: Sequence[Window], logits: Sequence[np.ndarray], top_k: int = 1
    ) -> Decoded:
        """Decode one question, given each window's logits as [tokens, 2]."""
        check_count("top_k", top_k)
        if not windows:
            return Decoded([], 1.0)
        tables = [_SpanTable(*pair, self) for pair in zip(windows, logits, strict=True)]
        log_total = float(np.logaddexp(0.0, max(table.log_mass for table in tables)))
        text = windows[0].passage.text
        found = list(islice(self._distinct(text, tables), top_k))
        if not found:
            # The passage is all punctuation, so the answer has to be too.
            found = [next(tables[0].ranked())]
        spans = [Span(min(1.0, math.exp(z - log_total)), a, b, text[a:b]) for z, a, b in found]
        return Decoded(spans, math.exp(-log_total))

    def _distinct(self, text: str, tables: list["_SpanTable"]) -> Iterator[tuple[float, int, int]]:
        seen = {""}
        for z, start, end in heapq.merge(*(t.ranked() for t in tables), key=lambda s: -s[0]):
            start, end = trim(text, start, end)
            if self.lexicon is not None:
                start, end = strip_particles(text, start, end, self.lexicon)
            if text[start:end] not in seen:
                seen.add(text[start:end])
                yield z, start, end


class _SpanTable:
    """One window's spans, in units: words, or tokens when answers are not aligned to words."""

    def __init__(self, window: Window, logits: np.ndarray, decoder: Decoder) -> None:
        if not np.isfinite(logits).all():
            raise ValueError("The model's logits are not finite: its weights are damaged.")
        self.window = window
        self.limit = decoder.max_answer_len
        edges = window.passage.edges[window.first : window.stop] | (not decoder.align_to_words)
        edges[0] = True
        self.firsts = np.flatnonzero(edges)
        self.lasts = np.append(self.firsts[1:], len(edges)) - 1
        relative = (logits[window.body].astype(np.float64) - logits[0]) / decoder.temperature
        self.starts, self.ends = np.logaddexp.reduceat(relative, self.firsts).T
        scores = self._scores()
        self.best = int(scores.argmax())
        self.top = float(scores.flat[self.best])
        self.log_mass = self.top + math.log(np.exp(scores[scores > self.top - 30] - self.top).sum())

    def _scores(self) -> np.ndarray:
        """[first unit, further units]. One unit is always allowed, however many tokens it has."""
        width = min(self.limit, len(self.firsts))
        ends = sliding_window_view(np.append(self.ends, np.full(width - 1, -np.inf)), width)
        fitting = np.searchsorted(self.lasts, self.firsts + self.limit) - np.arange(len(ends))
        allowed = np.arange(width) < np.maximum(fitting, 1)[:, None]
        return np.where(allowed, self.starts[:, None] + ends, -np.inf)

    def ranked(self) -> Iterator[tuple[float, int, int]]:
        """(z, start, end), best first. Most windows are never asked for a second span."""
        yield self._span(self.top, self.best)
        scores = self._scores().ravel()
        for _ in range(8):
            scores[scores.argmax()] = -np.inf
            if scores[index := int(scores.argmax())] == -np.inf:
                return
            yield self._span(float(scores[index]), index)
        for index in np.argsort(-scores, kind="stable")[1 : np.isfinite(scores).sum()]:
            yield self._span(float(scores[index]), int(index))

    def _span(self, z: float, index: int) -> tuple[float, int, int]:
        unit, further = divmod(index, min(self.limit, len(self.firsts)))
        passage, first = self.window.passage, self.window.first
        start = passage.starts[first + self.firsts[unit]]
        return z, int(start), int(passage.ends[first + self.lasts[unit + further]])
