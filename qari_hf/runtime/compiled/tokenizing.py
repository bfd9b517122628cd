"""A converted model's tokenizer, which for a few short texts loads only the pieces in them.

XLM-R's 250,000 pieces take 250 MB and most of a second to load, more than one question does. A
piece that is no part of the text cannot change how it is cut, so the results are the same.
"""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from tokenizers import Encoding, Tokenizer
from tokenizers.models import Unigram

from ..folders import fingerprint

_WHOLE, _SHELL, _PIECES, _FACTS = "tokenizer.json", "shell.json", "pieces.npy", "piece-facts.npy"
# Past this much, loading every piece is the cheaper way. A call counts too, for its own set-up.
_CHARS_BEFORE_LOADING, _CHARS_PER_CALL = 40_000, 1000


def save_tokenizer(backend: Tokenizer, folder: Path) -> None:
    """Write the tokenizer; and a SentencePiece one again, as sorted pieces and all the rest."""
    backend.save(str(folder / _WHOLE), pretty=False)
    stored = json.loads(backend.to_str())
    model = stored["model"]
    if model["type"] != "Unigram" or model["byte_fallback"] or model["unk_id"] is None:
        return
    pieces, scores = map(np.array, zip(*model["vocab"], strict=True))
    order = pieces.argsort()
    np.save(folder / _PIECES, pieces[order])
    np.save(folder / _FACTS, np.column_stack([order, scores[order]]))
    # An unknown character is scored from the lowest score in the vocabulary.
    model["vocab"] = [["", scores.min()]] * (model["unk_id"] + 1)
    (folder / _SHELL).write_text(json.dumps(stored))


class _Sparing:
    """The part of `Tokenizer` that `Aligner` and `Template` use."""

    truncation = padding = None

    def __init__(self, folder: Path) -> None:
        text = (folder / _SHELL).read_text()
        self._shell, self._blank = Tokenizer.from_str(text), json.loads(text)["model"]["vocab"]
        self._added = [token.content for token in self._shell.get_added_tokens_decoder().values()]
        self._pieces, self._facts = (np.load(folder / n, mmap_mode="r") for n in (_PIECES, _FACTS))
        # Mapped now, because a newer conversion may replace the folder meanwhile.
        self._stored = np.memmap(folder / _WHOLE, mode="r")
        self._chars = 0

    @cached_property
    def _whole(self) -> Tokenizer:
        return Tokenizer.from_buffer(self._stored.tobytes())

    def get_vocab(self) -> dict[str, int]:
        return self._whole.get_vocab()

    def encode(self, first: str, second: str) -> Encoding:
        """The special tokens around two texts, whose own tokens are all unknown."""
        return self._shell.encode(first, second)

    def encode_batch(self, texts: Sequence[str], *, add_special_tokens: bool) -> list[Any]:
        self._chars += _CHARS_PER_CALL + sum(map(len, texts))
        if (
            add_special_tokens
            or self._chars > _CHARS_BEFORE_LOADING
            or any(token in text for token in self._added for text in texts)
        ):
            return self._whole.encode_batch(texts, add_special_tokens=add_special_tokens)
        places, unknown = self._found_in(texts), len(self._blank) - 1
        pieces, (numbers, scores) = self._pieces[places].tolist(), self._facts[places].T
        vocabulary = [*map(tuple, self._blank), *zip(pieces, scores.tolist(), strict=True)]
        small = Tokenizer(Unigram(vocabulary, unknown))
        small.normalizer, small.pre_tokenizer = self._shell.normalizer, self._shell.pre_tokenizer
        ids = np.append(np.arange(unknown + 1), numbers).astype(int)
        return [
            SimpleNamespace(ids=ids[e.ids].tolist(), offsets=e.offsets, word_ids=e.word_ids)
            for e in small.encode_batch(texts)
        ]

    def _found_in(self, texts: Sequence[str]) -> np.ndarray:
        """The places of the pieces that occur in these texts."""
        if normalizer := self._shell.normalizer:
            texts = list(map(normalizer.normalize_str, texts))
        if splitter := self._shell.pre_tokenizer:
            texts = [word for text in texts for word, _ in splitter.pre_tokenize_str(text)]
        longest = self._pieces.itemsize // 4
        parts = {
            word[start : start + size]
            for word in set(texts)
            for start in range(len(word))
            for size in range(1, min(longest, len(word) - start) + 1)
        }
        sought = np.array(list(parts), dtype=self._pieces.dtype)
        places = self._pieces.searchsorted(sought).clip(max=len(self._pieces) - 1)
        return np.unique(places[self._pieces[places] == sought])


_OPENED: dict[str, Any] = {}


def open_tokenizer(folder: Path) -> Any:
    """What `save_tokenizer` wrote. Models on one encoder share it."""
    key = fingerprint([folder / _WHOLE])
    if key not in _OPENED:
        sparing = (folder / _SHELL).exists()
        _OPENED[key] = _Sparing(folder) if sparing else Tokenizer.from_file(str(folder / _WHOLE))
    return _OPENED[key]
