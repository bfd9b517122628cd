"""Spelling normalisation that remembers where each character came from."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex

NORMALIZATIONS = ("urdu", "nfc", "none")

_LETTERS = {"ي": "ی", "ى": "ی", "ك": "ک", "ه": "ہ", "ة": "ۃ", "ۀ": "ۂ"}
_ZEROS = (0x0660, 0x06F0, 0x0966, 0x0BE6, 0x0C66)
_FOLDS = str.maketrans(_LETTERS | {chr(z + n): str(n) for z in _ZEROS for n in range(10)})

# Tokenizers shift their offsets after a control character and crash on a lone surrogate, so these
# go in every mode.
_UNREADABLE = r"\x00-\x08\x0b\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff"
_INVISIBLE = r"\xad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_DIACRITICS = r"\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed"
# Positional letter shapes, as copied from PDFs. Honorific ligatures such as U+FDFA stay whole.
_SHAPES = r"\ufb50-\ufdef\ufdf2\ufe70-\ufefc"

# For plain sets of characters, `re` is several times faster than `regex`.
_ALWAYS_DROPPED = re.compile(f"[{_UNREADABLE}]")
_URDU_DROPPED = re.compile(f"[{_UNREADABLE}{_INVISIBLE}{_DIACRITICS}]")
_URDU_SHAPES = re.compile(f"[{_SHAPES}]")
_URDU_CHANGED = re.compile(
    f"[{_UNREADABLE}{_INVISIBLE}{_DIACRITICS}{_SHAPES}{''.join(map(chr, _FOLDS))}]"
)
_GRAPHEME = regex.compile(r"\X")


@dataclass(frozen=True)
class Normalized:
    """Character `i` of `text` came from `original[starts[i]:ends[i]]`."""

    text: str
    starts: np.ndarray
    ends: np.ndarray


def normalize(text: str, mode: str = "urdu") -> str:
    """Return `text` in the spelling that the reader was trained on."""
    if _is_normal(text, mode):
        return text
    if mode == "none":
        return _ALWAYS_DROPPED.sub("", text)
    if mode == "nfc":
        return unicodedata.normalize("NFC", _ALWAYS_DROPPED.sub("", text))
    text = _URDU_SHAPES.sub(lambda shape: unicodedata.normalize("NFKC", shape[0]), text)
    # Folding can make a new composable pair, such as heh and hamza.
    text = unicodedata.normalize("NFC", text).translate(_FOLDS).replace("ی\u0654", "ئ")
    return _URDU_DROPPED.sub("", unicodedata.normalize("NFC", text))


def normalize_with_offsets(text: str, mode: str = "urdu") -> Normalized:
    """Normalise grapheme by grapheme, so that a dropped mark stays with its letter."""
    if _is_normal(text, mode):
        starts = np.arange(len(text))
        return Normalized(text, starts, starts + 1)
    graphemes = _GRAPHEME.findall(text)
    pieces = [_normalize_grapheme(grapheme, mode) for grapheme in graphemes]
    before = np.fromiter(map(len, graphemes), np.int64, len(pieces))
    after = np.fromiter(map(len, pieces), np.int64, len(pieces))
    ends = np.cumsum(before)
    return Normalized("".join(pieces), np.repeat(ends - before, after), np.repeat(ends, after))


_normalize_grapheme = lru_cache(maxsize=1 << 14)(normalize)


def _is_normal(text: str, mode: str) -> bool:
    changed = _URDU_CHANGED if mode == "urdu" else _ALWAYS_DROPPED
    return not changed.search(text) and (mode == "none" or unicodedata.is_normalized("NFC", text))
