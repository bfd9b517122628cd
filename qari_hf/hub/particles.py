"""The postpositions and copulas that readers wrongly take into, or leave out of, an answer."""

from collections.abc import Iterable, Sequence

import regex

from .normalization import normalize

URDU_PARTICLES = (
    *("کے", "میں", "سے", "پر", "کو", "نے", "تک", "کی", "کا"),
    *("لیے", "ساتھ", "بارے", "علاوہ", "بجائے", "بغیر"),
    *("ہے", "ہیں", "تھا", "تھے", "تھی", "تھیں", "ہو", "ہوں"),
)
URDU_PHRASES = (
    *("کے بارے میں", "کے ساتھ", "کے لیے", "کے لئے", "کے علاوہ", "کے بغیر", "کے بجائے"),
    *("کی بجائے", "کے بعد", "کے پاس", "کے دوران", "کے ذریعے", "کے طور پر", "کی وجہ سے"),
    *("کی طرف سے", "کے مطابق"),
)
HINDI_PARTICLES = (
    *("के", "में", "से", "पर", "को", "ने", "तक", "की", "का", "लिए", "साथ", "द्वारा"),
    *("है", "हैं", "था", "थे", "थी", "थीं", "हो", "हूँ"),
    *("के बारे में", "के साथ", "के लिए", "के अलावा", "के बिना", "के बाद", "के दौरान"),
)

_PUNCTUATION = regex.compile(r"[\p{P}\s]+")


def bare(word: str) -> str:
    """The normalised word without punctuation."""
    return _PUNCTUATION.sub("", normalize(word))


class Lexicon:
    """Finds the longest particle, of one word or several, at an end of a list of words."""

    def __init__(self, particles: Iterable[str]) -> None:
        self._entries = {tuple(map(bare, particle.split())) for particle in particles}
        self.longest = max(map(len, self._entries), default=0)

    def leading(self, words: Sequence[str]) -> int:
        """How many of the first words make a particle."""
        sizes = range(min(self.longest, len(words)), 0, -1)
        return next((n for n in sizes if tuple(map(bare, words[:n])) in self._entries), 0)

    def trailing(self, words: Sequence[str]) -> int:
        """How many of the last words make a particle, leaving at least one word."""
        sizes = range(min(self.longest, len(words) - 1), 0, -1)
        return next((n for n in sizes if tuple(map(bare, words[-n:])) in self._entries), 0)
