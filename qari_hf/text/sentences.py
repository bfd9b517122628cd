"""Sentences and words, with offsets."""

from collections.abc import Iterator

import regex

from ..hub.alignment import SENTENCE_END
from ..hub.normalization import normalize

Offsets = tuple[int, int]
MOST_WORDS = 120

# Beyond the reader's rule: a full stop after a short Hindi verb, on its own, or ending a line.
_END = regex.compile(
    rf"{SENTENCE_END.pattern}|\.(?<=(?:\s|\b(?:है|था|थी|थे|हो|की|ہے))\.)(?=\s)|\.(?=[^\S\n]*\n)"
)
_LETTER = r"[\p{L}\p{M}\p{N}\u200c\u200d]"
_WORD = regex.compile(
    rf"{_LETTER}+(?:(?:(?<=\d)[.,:/٫٬](?=\d)|(?<=[A-Za-z])['’](?=[a-z])){_LETTER}+)*"
    r"|([^\s\p{C}])\1*"
)
_TERM = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_PAUSES = frozenset(",،;؛:")


def split_words(text: str, start: int = 0, end: int | None = None) -> list[Offsets]:
    """Words, numbers and punctuation marks."""
    return [match.span() for match in _WORD.finditer(text, start, end)]


def split_sentences(text: str) -> Iterator[list[Offsets]]:
    """Each sentence's words. One of more than `MOST_WORDS` comes in pieces, cut at a pause."""
    start = 0
    for end in [*(match.end() for match in _END.finditer(text)), len(text)]:
        yield from in_pieces(text, split_words(text, start, end))
        start = end


def in_pieces(text: str, words: list[Offsets]) -> Iterator[list[Offsets]]:
    """One sentence, in pieces of at most `MOST_WORDS`."""
    first = 0
    while len(words) - first > MOST_WORDS:
        late = range(first + MOST_WORDS, first + MOST_WORDS // 2, -1)
        cut = next((n for n in late if text[slice(*words[n - 1])] in _PAUSES), late[0])
        yield words[first:cut]
        first = cut
    if words:
        yield words[first:]


def terms(text: str) -> list[str]:
    """The words in one spelling and case, for comparing texts."""
    return _TERM.findall(normalize(text).lower())
