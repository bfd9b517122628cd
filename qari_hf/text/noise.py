"""Misspelling text as typists do, for training and for measuring robustness."""

import random

import regex

_SOUND_ALIKE = ("سصث", "زذضظ", "تط", "حہھ", "کق", "اآع", "یے", "نں", "ڈد", "ٹت", "ڑر")
_CONFUSIONS = {letter: group.replace(letter, "") for group in _SOUND_ALIKE for letter in group}
_DIACRITICS = "\u064e\u0650\u064f\u0651"
_WORD = regex.compile(r"([\p{L}\p{M}]{2,})( ?)")


def misspell(text: str, rate: float, rng: random.Random) -> str:
    """Give about `rate` of the words a typo, a diacritic, or a dropped or added space."""

    def change(match: regex.Match[str]) -> str:
        word, space = match.groups()
        if rng.random() >= rate:
            return match[0]
        at = rng.randrange(1, len(word))
        before, letter, after = word[:at], word[at], word[at + 1 :]
        variants = [
            before + after + space,
            before[:-1] + letter + before[-1] + after + space,
            f"{before} {letter}{after}{space}",
            word,
        ]
        if letter in _CONFUSIONS:
            variants += [before + rng.choice(_CONFUSIONS[letter]) + after + space] * 2
            variants.append(before + rng.choice(_DIACRITICS) + letter + after + space)
        return rng.choice(variants)

    return _WORD.sub(change, text)
