"""Questions as labelled windows, and windows as batches with little padding."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from ..data.questions import Question
from ..hub.alignment import Aligned
from ..hub.batching import chunks
from ..hub.skimming import DROPPED
from ..hub.windows import Window, Windower, pad_rows

Feature = dict[str, Any]
_CROP_TOKENS = 96
_NULL_WINDOWS = 2
_PADDING = {"word_ids": -1, "sentence_ids": -1, "teacher_logits": DROPPED}


def labelled_windows(
    questions: Sequence[Question], windower: Windower, *, crop_share: float = 0.0, seed: int = 0
) -> Iterator[tuple[Window, int, int]]:
    """Each training window with its answer's positions, which are 0 if it has none.

    `crop_share` of the passages are cut to a few sentences around the answer. Of the windows
    without the answer two are kept, so that a long passage does not drown its one answer.
    """
    rng = random.Random(seed)
    for chunk in chunks(questions, 1000):
        asked = windower.align([q.question for q in chunk])
        passages = windower.align([q.context for q in chunk])
        for question, tokens, passage in zip(chunk, asked, passages, strict=True):
            if not len(passage):
                continue
            first, last = passage.tokens_of(*question.span) if question.span else (-1, -1)
            if last < first:
                continue
            part = _crop(passage, first, last, rng) if rng.random() < crop_share else (0, None)
            empty = []
            for window in windower.cut(tokens, passage, *part):
                if window.first <= first and last < window.stop:
                    shift = window.offset - window.first
                    yield window, first + shift, last + shift
                elif last < window.first or first >= window.stop:
                    empty.append(window)
            for window in rng.sample(empty, min(len(empty), _NULL_WINDOWS)):
                yield window, 0, 0


def _crop(passage: Aligned, first: int, last: int, rng: random.Random) -> tuple[int, int]:
    if first < 0:
        first = last = rng.randrange(len(passage))
    bounds = np.flatnonzero(np.diff(passage.sentence_ids, prepend=-1, append=-1)).tolist()
    low = int(np.searchsorted(bounds, first, side="right")) - 1
    high = int(np.searchsorted(bounds, last, side="right"))
    while True:
        wider = [
            (a, b)
            for a, b in ((low - 1, high), (low, high + 1))
            if a >= 0 and b < len(bounds) and bounds[b] - bounds[a] <= _CROP_TOKENS
        ]
        if not wider:
            return bounds[low], bounds[high]
        low, high = rng.choice(wider)


def as_feature(window: Window, start: int, end: int, windower: Windower) -> Feature:
    """What the Trainer is given for one window."""
    feature = {
        "input_ids": window.input_ids.astype(np.int32),
        "word_ids": window.word_ids().astype(np.int32),
        "sentence_ids": window.sentence_ids().astype(np.int16),
        "start_positions": start,
        "end_positions": end,
    }
    if windower.uses_types:
        feature["token_type_ids"] = window.token_type_ids.astype(np.int8)
    return feature


class Collator:
    """Pads features on the right, to a multiple of 8 so that kernels are reused."""

    def __init__(self, pad_id: int, limit: int) -> None:
        self.padding = _PADDING | {"input_ids": pad_id, "attention_mask": 0, "token_type_ids": 0}
        self.limit = limit

    def __call__(self, features: Sequence[Feature]) -> dict[str, torch.Tensor]:
        longest = max(len(feature["input_ids"]) for feature in features)
        width = max(longest, min(-(-longest // 8) * 8, self.limit))
        features = [{"attention_mask": np.ones(len(f["input_ids"])), **f} for f in features]
        batch = {
            name: torch.tensor([int(feature[name]) for feature in features])
            for name in ("start_positions", "end_positions")
        }
        for name in self.padding.keys() & features[0].keys():
            rows = [feature[name] for feature in features]
            if name == "word_ids" and isinstance(rows[0], list):
                rows = [[-1 if word is None else word for word in row] for row in rows]
            dtype = np.float32 if name == "teacher_logits" else np.int64
            batch[name] = torch.from_numpy(pad_rows(rows, self.padding[name], dtype, width))
        return batch
