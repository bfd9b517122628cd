"""Cutting a document into passages: its paragraphs, joined if short and split if long."""

from collections.abc import Iterator

import regex

SHORTEST, LONGEST = 200, 1500
_PIECE = 900
_OVERLAP = 300

# A lone line break ends a paragraph only after a stop: elsewhere the text is hard-wrapped.
_PARAGRAPH_BREAK = regex.compile(r"\n[^\S\n]*+\n\s*+")
_LINE_AFTER_STOP = regex.compile(r"(?r)[۔؟!?।॥.][^\S\n]{0,3}\n")
_SENTENCE_BREAK = regex.compile(r"(?r)[۔؟!?।॥]\s?|\.\s")
_BREAKS = (_SENTENCE_BREAK, regex.compile(r"(?r)\n"), regex.compile(r"(?r)\s"))


def split_passages(text: str) -> list[tuple[int, int]]:
    """Offsets of passages that together hold all the text.

    Where a paragraph has to be split, the pieces share a sentence or a few words, so that an
    answer at the cut is whole in one of them.
    """
    passages: list[tuple[int, int]] = []
    start = 0
    for end in [*(match.end() for match in _PARAGRAPH_BREAK.finditer(text)), len(text)]:
        if end - start >= SHORTEST or end == len(text):
            passages += _pieces(text, start, end)
            start = end
    trimmed = (_trim(text, *passage) for passage in passages)
    return [(start, end) for start, end in trimmed if start < end]


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > LONGEST:
        if line := _LINE_AFTER_STOP.search(text, start + SHORTEST, start + LONGEST):
            yield start, line.end()
            start = line.end()
            continue
        cut = _last_break(text, start + _PIECE // 2, start + _PIECE)
        yield start, cut
        start = _last_break(text, cut - _OVERLAP, cut - _OVERLAP // 6)
    yield start, end


def _last_break(text: str, low: int, high: int) -> int:
    return next((found.end() for kind in _BREAKS if (found := kind.search(text, low, high))), high)


def _trim(text: str, start: int, end: int) -> tuple[int, int]:
    part = text[start:end]
    return end - len(part.lstrip()), start + len(part.rstrip())
