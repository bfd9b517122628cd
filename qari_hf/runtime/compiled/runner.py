"""Running converted graphs: a reader's stage by stage, dropping sentences on the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...hub.batching import chunks, length_sorted_batches
from ...hub.spelling import derive_word_ids, spell
from ...hub.windows import Window, pad_rows
from ..rows import Row
from .engines import Arrays, Run

EMBEDDINGS, CHARACTERS, ROLES = "embeddings.npy", "characters.npy", "roles.npy"
_UNREAD = -1e4
_BATCHES_AT_ONCE = 32
# On a CPU, padding costs more than small batches do.
_batches = partial(length_sorted_batches, max_tokens=768, filled=0.93)
_WINDOWS_AT_ONCE, _HEAD_WINDOWS = 128, 8


@dataclass
class _Progress:
    """A window part-way through the encoder: the positions still read, and their states."""

    window: Window
    positions: np.ndarray
    states: np.ndarray

    def __len__(self) -> int:
        return len(self.positions)


class StagedScorer:
    """A `Scorer` over the graphs of `ReaderGraphs.stages`.

    Args:
        doubt: After each gate, the least likely sentences are dropped for as long as their
            probabilities of holding the answer sum to less than this. 0 reads everything.
    """

    def __init__(self, folder: Path, stages: Sequence[Run], word_chars: int, doubt: float) -> None:
        *self.stages, self.head = stages
        self.doubt = doubt
        self.word_chars = word_chars
        self.embeddings = np.load(folder / EMBEDDINGS, mmap_mode="r")
        self.tables = [
            np.load(folder / n, mmap_mode="r") for n in (CHARACTERS, ROLES) if word_chars
        ]

    def __call__(self, windows: Sequence[Window]) -> list[np.ndarray]:
        logits: dict[int, np.ndarray] = {}
        for group in length_sorted_batches(windows, size=_WINDOWS_AT_ONCE):
            logits.update(zip(group, self._score([windows[i] for i in group]), strict=True))
        return [logits[i] for i in range(len(windows))]

    def _score(self, windows: list[Window]) -> list[np.ndarray]:
        items = [_Progress(w, np.arange(len(w)), self.embeddings[w.input_ids]) for w in windows]
        for n, stage in enumerate(self.stages):
            batches = [[items[i] for i in batch] for batch in _batches(items)]
            results = stage([_stage_inputs(batch, first=n == 0) for batch in batches])
            for batch, outputs in zip(batches, results, strict=True):
                self._advance(batch, outputs)
        batches = list(chunks(items, _HEAD_WINDOWS))
        read = []
        for batch, outputs in zip(
            batches, self.head([*map(self._head_inputs, batches)]), strict=True
        ):
            read += np.split(outputs["result"], np.cumsum([len(item) for item in batch]))[:-1]
        logits = [np.full((len(window), 2), _UNREAD, dtype=np.float32) for window in windows]
        for whole, item, rows in zip(logits, items, read, strict=True):
            whole[item.positions] = rows
        return logits

    def _advance(self, batch: list[_Progress], outputs: Arrays) -> None:
        for row, item in enumerate(batch):
            kept: slice | np.ndarray = slice(len(item))
            if "votes" in outputs and self.doubt:
                kept = self._skim(item, outputs["votes"][row, kept])
            item.states, item.positions = outputs["result"][row, kept], item.positions[kept]

    def _skim(self, item: _Progress, votes: np.ndarray) -> np.ndarray:
        """Which of the item's tokens go on."""
        sentences = item.window.sentence_ids()
        ids = item.window.input_ids
        matches = (ids[:, None] == ids[sentences < 0]).any(axis=1)[item.positions]
        sentences = sentences[item.positions]
        body = np.flatnonzero(sentences > 0)
        opens = np.diff(sentences[body], prepend=0) != 0
        firsts = np.flatnonzero(opens)
        logits = np.logaddexp.reduceat(votes[body, 0], firsts)
        logits += np.add.reduceat(votes[body, 1] * matches[body], firsts)
        # With "no answer" in the sum, a window that holds none keeps only its best sentence.
        chances = np.exp(logits - np.logaddexp.reduce(logits, initial=votes[0, 0]))
        order = np.argsort(chances, kind="stable")[:-1]
        dropped = np.zeros(len(chances), dtype=bool)
        dropped[order] = np.cumsum(chances[order]) < self.doubt
        keep = np.ones(len(item), dtype=bool)
        keep[body] = ~dropped[np.cumsum(opens) - 1]
        return np.flatnonzero(keep)

    def _head_inputs(self, items: list[_Progress]) -> Arrays:
        inputs: Arrays = {"states": np.concatenate([item.states for item in items])}
        if self.word_chars:
            ids = np.concatenate([item.window.input_ids for item in items])
            starts = np.cumsum([0] + [len(item.window) for item in items])
            read = np.concatenate([i.positions + s for i, s in zip(items, starts, strict=False)])
            characters, roles = (table[ids] for table in self.tables)
            inputs["spellings"], inputs["rows"] = spell(
                characters, derive_word_ids(roles), self.word_chars, read
            )
        return {name: _lengthened(rows) for name, rows in inputs.items()}


def _lengthened(rows: np.ndarray) -> np.ndarray:
    """With blank rows added, up to one of few lengths: the engine keeps a kernel for each."""
    step = 32 if len(rows) < 512 else 128
    return np.concatenate([rows, np.zeros_like(rows, shape=(-len(rows) % step, *rows.shape[1:]))])


def run_rows(stage: Run, embeddings: np.ndarray, rows: Sequence[Row]) -> list[np.ndarray]:
    """Each row's result from a graph of `EncoderGraphs.pooled`."""
    results: dict[int, np.ndarray] = {}
    batches = _batches(rows)
    for group in chunks(batches, _BATCHES_AT_ONCE):
        inputs = [
            _inputs([embeddings[rows[i].input_ids] for i in b], [rows[i].token_type_ids for i in b])
            for b in group
        ]
        for batch, outputs in zip(group, stage(inputs), strict=True):
            for i, result in zip(batch, outputs["result"], strict=True):
                results[i] = result[: len(rows[i])] if result.ndim == 2 else result
    return [results[i] for i in range(len(rows))]


def _stage_inputs(batch: list[_Progress], *, first: bool) -> Arrays:
    types = [item.window.token_type_ids for item in batch] if first else None
    return _inputs([item.states for item in batch], types)


def _inputs(states: list[np.ndarray], types: list[np.ndarray] | None) -> Arrays:
    # Each new shape costs the engine a compilation, so there are few.
    width = -(-len(states[0]) // 8) * 8
    inputs = {
        "states": pad_rows(states, 0, states[0].dtype, width),
        "attention_mask": pad_rows([np.ones(len(row)) for row in states], 0, width=width),
    }
    if types is not None:
        inputs["token_type_ids"] = pad_rows(types, 0, width=width)
    return inputs
