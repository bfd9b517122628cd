"""Cutting an answer's edges by character, since tokens fuse punctuation with letters."""

import unicodedata

import regex

from .particles import Lexicon

_STOPS = set("۔،؛؟!?,;:.।॥…-–—/|")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "«": "»", "“": "”", "‘": "’", '"': '"', "'": "'"}
_CLOSERS |= {"”": "“", "’": "‘"}  # Right-to-left text often opens with the closing quote.
_OPENERS = {closer: opener for opener, closer in _CLOSERS.items()}
_SIGNED_NUMBER = regex.compile(r"(?<!\w)[-.]\d")
_ABBREVIATION_END = regex.compile(r"(?<=\.\p{L})\.")
_WORD = regex.compile(r"\S+")


def trim(text: str, start: int, end: int) -> tuple[int, int]:
    """Shed spaces, stops and brackets that are unpaired or wrap the whole span.

    Signs that belong to the answer stay: `50%`, `-5`, `U.S.`, `Lahore (Punjab)`. The result never
    parts a letter from its combining marks, and is empty if there is only punctuation.
    """
    while start < end:
        first, last = text[start], text[end - 1]
        if _is_blank(first) or (first in _STOPS and not _SIGNED_NUMBER.match(text, start)):
            start += 1
        elif _is_blank(last) or (last in _STOPS and not _ABBREVIATION_END.match(text, end - 1)):
            end -= 1
        elif first in ")]}" or (
            first in _CLOSERS and text.find(_CLOSERS[first], start + 1, end - 1) < 0
        ):
            start += 1
        elif last in "([{" or (last in _OPENERS and text.find(_OPENERS[last], start, end - 1) < 0):
            end -= 1
        else:
            break
    while start < end < len(text) and unicodedata.category(text[end]).startswith("M"):
        end += 1
    return start, end


def strip_particles(text: str, start: int, end: int, lexicon: Lexicon) -> tuple[int, int]:
    """Shed trailing particles, leaving at least one word."""
    words = list(_WORD.finditer(text, start, end))
    while count := lexicon.trailing([word[0] for word in words]):
        del words[-count:]
    return trim(text, start, words[-1].end()) if words else (start, end)


def _is_blank(character: str) -> bool:
    return character.isspace() or unicodedata.category(character) in ("Cc", "Cf")
