"""Texts as an encoder's input rows, for every model but the reader."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..hub.alignment import Aligner
from ..hub.windows import Template, check_choice, pad_rows, position_limit

POOLINGS = ("mean", "first", "last")
_WORD_TOKENS = 8


@dataclass(frozen=True)
class Row:
    """One input. `owners` gives each token's word, or -1, if the row was made of words."""

    input_ids: np.ndarray
    token_type_ids: np.ndarray
    owners: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.input_ids)


class Framer:
    """Tokenises as the model was trained to read: normalised only if the model is ours."""

    def __init__(self, tokenizer: Any, config: Any) -> None:
        self.settings: dict[str, Any] = getattr(config, "qari", None) or {}
        self.align = Aligner(tokenizer, self.settings.get("normalization", "none"))
        self.template = Template(self.align.backend())
        self.limit = min(position_limit(config, tokenizer), 512)
        self.room = self.limit - self.template.specials

    def tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Each text's token ids. Text far past what one row can hold is not tokenised."""
        return [aligned.ids for aligned in self.align([text[: 16 * self.limit] for text in texts])]

    def __call__(self, first: np.ndarray, second: np.ndarray | None = None) -> Row:
        """Frame one text or two, cutting their ends to fit."""
        if second is None:
            return Row(*self.template(first[: self.room]))
        first = first[: max(self.room // 4, self.room - len(second))]
        return Row(*self.template(first, second[: self.room - len(first)]))

    def words(self, texts: Sequence[Sequence[str]], pooling: str = "mean") -> list[list[Row]]:
        """For each list of words, the rows that hold them in order.

        Only the tokens that `pooling` reads have an owner. A very long word keeps its two ends.
        """
        check_choice("pooling", pooling, POOLINGS)
        distinct = list(dict.fromkeys(word for words in texts for word in words))
        unknown = np.array([self.align.tokenizer.unk_token_id or 0])
        half = _WORD_TOKENS // 2
        pieces = {
            word: np.delete(ids, slice(half, max(half, len(ids) - half))) if len(ids) else unknown
            for word, ids in zip(distinct, self.tokens(distinct), strict=True)
        }
        return [self._word_rows([pieces[word] for word in words], pooling) for words in texts]

    def _word_rows(self, pieces: list[np.ndarray], pooling: str) -> list[Row]:
        if not pieces:
            return []
        ids = np.concatenate(pieces)
        ends = np.cumsum([len(piece) for piece in pieces])
        words = np.repeat(np.arange(len(pieces)), np.diff(ends, prepend=0))
        edges = {"first": np.diff(words, prepend=-1), "last": np.diff(words, append=-1)}
        owners = np.where(edges.get(pooling, 1) != 0, words, -1)
        # Rows of equal length, so that no word is left in a scrap with no context.
        count = -(-len(ids) // (self.room - _WORD_TOKENS))
        cuts = ends[np.searchsorted(ends, np.arange(1, count) * len(ids) / count)]
        margins = len(self.template.before), len(self.template.after)
        return [
            Row(*self.template(part), np.pad(owned, margins, constant_values=-1))
            for part, owned in zip(np.split(ids, cuts), np.split(owners, cuts), strict=True)
        ]

    def pad(self, rows: Sequence[Row]) -> dict[str, np.ndarray]:
        """One batch of a torch model's inputs, a multiple of 8 wide so that kernels are reused."""
        tokenizer = self.align.tokenizer
        width = min(-(-max(map(len, rows)) // 8) * 8, self.limit)
        pad_id = tokenizer.pad_token_id or 0
        batch = {
            "input_ids": pad_rows([row.input_ids for row in rows], pad_id, width=width),
            "attention_mask": pad_rows([np.ones(len(row)) for row in rows], 0, width=width),
        }
        if "token_type_ids" in tokenizer.model_input_names:
            batch["token_type_ids"] = pad_rows([row.token_type_ids for row in rows], 0, width=width)
        return batch
