"""Tokens aligned with words, sentences and the user's own character offsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex

from .normalization import normalize_with_offsets

# A Latin full stop ends a sentence only after three letters or digits, which spares initials.
SENTENCE_END = regex.compile(r"[۔؟!?।॥]+[\"'”’»)\]]*|\.(?<=[\w)\]]{3}\.)(?=\s)|\n\s*\n")
_INNER_PUNCTUATION = regex.compile(r"(?!(?<=\d)[.,٫٬]\d)\p{P}")


@dataclass(frozen=True)
class Aligned:
    """A text and, in arrays of one entry per token, how it was cut.

    Attributes:
        starts, ends: Offsets into `text`, the user's own.
        word_ids: The fast tokenizer's word for each token.
        sentence_ids: The sentence in which each token begins.
        edges: Whether an answer may begin at the token: it opens a word or borders punctuation.
    """

    text: str
    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    word_ids: np.ndarray
    sentence_ids: np.ndarray
    edges: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def tokens_of(self, start: int, end: int) -> tuple[int, int]:
        """The first and last tokens that overlap `text[start:end]`."""
        first = int(np.searchsorted(self.ends, start, side="right"))
        return first, int(np.searchsorted(self.starts, end, side="left")) - 1


class Aligner:
    """Normalises and tokenises texts, without special tokens or truncation."""

    def __init__(self, tokenizer: Any, normalization: str = "none") -> None:
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise ValueError("Answers need character offsets, which only a fast tokenizer gives.")
        self.tokenizer = tokenizer
        self.normalization = normalization
        self._special = np.array(tokenizer.all_special_ids)
        self._unknown = tokenizer.unk_token_id

    def backend(self) -> Any:
        """The Rust tokenizer, cleared of any truncation or padding that other calls left."""
        backend = self.tokenizer.backend_tokenizer
        if backend.truncation or backend.padding:
            backend.no_truncation()
            backend.no_padding()
        return backend

    def __call__(self, texts: Sequence[str]) -> list[Aligned]:
        """Align each text; one that repeats is tokenised once."""
        distinct = {t: normalize_with_offsets(t, self.normalization) for t in dict.fromkeys(texts)}
        if not distinct:
            return []
        encodings = self.backend().encode_batch(
            [normal.text for normal in distinct.values()], add_special_tokens=False
        )
        aligned = {}
        for (text, normal), encoding in zip(distinct.items(), encodings, strict=True):
            ids = np.array(encoding.ids, dtype=np.int64)
            if self._unknown is not None:
                # A literal "</s>" or "<pad>" in a user's text is only text.
                ids[(ids[:, None] == self._special).any(axis=1)] = self._unknown
            offsets = np.array(encoding.offsets, dtype=np.int64).reshape(-1, 2)
            last = len(normal.text) - 1
            starts = offsets[:, 0].clip(0, last)
            ends = (offsets[:, 1] - 1).clip(starts, last)
            word_ids = np.array(encoding.word_ids, dtype=np.int64)
            stops = [match.end() for match in SENTENCE_END.finditer(normal.text)]
            aligned[text] = Aligned(
                text=text,
                ids=ids,
                starts=normal.starts[starts],
                ends=normal.ends[ends],
                word_ids=word_ids,
                sentence_ids=np.searchsorted(stops, starts, side="right"),
                edges=_edges(normal.text, starts, word_ids),
            )
        return [aligned[text] for text in texts]


def _edges(text: str, starts: np.ndarray, word_ids: np.ndarray) -> np.ndarray:
    borders = np.zeros(len(text) + 1, dtype=bool)
    marks = np.array([mark.start() for mark in _INNER_PUNCTUATION.finditer(text)], dtype=np.int64)
    borders[marks] = borders[marks + 1] = True
    # SentencePiece's lone word marker has the same offset as the token after it.
    advances = np.diff(starts, prepend=-1) > 0
    return (np.diff(word_ids, prepend=-1) != 0) | (borders[starts] & advances)
