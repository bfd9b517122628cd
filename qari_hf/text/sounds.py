"""How Urdu and Hindi letters are typed in Latin ones: a table learnt from attested spellings."""

import json
import math
from functools import cache
from pathlib import Path

import regex

TABLE = Path(__file__).with_name("sounds.json")
LONGEST_CHUNK = 4
_UNSEEN, _BACKED_OFF = 2e-5, 0.05
_TELLING = "اویےھںہئع़्ं"
_VOWEL_SIGNS = "ािीुूृेैोौॉ"
_SPELLINGS = [
    (regex.compile(pattern), sound)
    for pattern, sound in (
        ("ph", "f"),
        ("t(?=ion)|c(?=[eiy])", "s"),
        ("ch+", "C"),
        ("[cq]", "k"),
        ("x", "ks"),
        ("z", "j"),
        ("[aeiouywvh]", ""),
        (r"(.)\1+", r"\1"),
    )
]


def contexts(word: str) -> list[str]:
    """Each letter with what shapes its spelling: being first, and the kind of letter after it."""
    after = (
        c if c in _TELLING + "$" else "V" if c in _VOWEL_SIGNS else "C" for c in f"{word}$"[1:]
    )
    return [
        f"{c}{kind}{'^' * (n == 0)}" for n, (c, kind) in enumerate(zip(word, after, strict=True))
    ]


@cache
def _table() -> dict[str, dict[str, float]]:
    return json.loads(TABLE.read_bytes())["chances"]


@cache
def _chances(context: str) -> dict[str, float]:
    general, own = _table().get(context[0], {}), _table().get(context, {})
    share = _BACKED_OFF if own else 1.0
    return {chunk: own.get(chunk, 0) + share * general.get(chunk, 0) for chunk in general | own}


def log_chance(roman: str, native: str) -> float:
    """`log P(roman | native)`, summed over the ways of sharing out the Latin letters."""
    reached = {0: 1.0}
    for context in contexts(native):
        chances, further = _chances(context), dict[int, float]()
        for start, so_far in reached.items():
            for end in range(start, min(start + LONGEST_CHUNK, len(roman)) + 1):
                if chance := chances.get(roman[start:end], _UNSEEN * (end - start < 2)):
                    further[end] = further.get(end, 0.0) + so_far * chance
        floor = max(further.values()) * 1e-6
        reached = {end: chance for end, chance in further.items() if chance > floor}
    return math.log(reached.get(len(roman)) or 1e-99)


def roman_skeleton(roman: str) -> str:
    """The consonants on which typists agree."""
    for pattern, sound in _SPELLINGS:
        roman = pattern.sub(sound, roman)
    return roman


_CONSONANTS = {
    "b": "بबभ",
    "p": "پप",
    "t": "تٹطटठतथ",
    "s": "ثسصشशषस",
    "j": "جذزژضظजझ",
    "C": "چचछ",
    "k": "خقکकख",
    "d": "دڈडढदध",
    "r": "رڑरऋृ",
    "g": "غگगघ",
    "f": "فफ",
    "l": "لलळ",
    "m": "مम",
    "n": "نںङञणनंँ",
}
_SKELETON = {ord(letter): sound for sound, letters in _CONSONANTS.items() for letter in letters}
_NOT_SKELETON = regex.compile(r"[^a-zC\n]|(\w)(?=[^a-zC\n]*\1)")


def native_skeletons(words: list[str]) -> list[str]:
    """`roman_skeleton` of each word's usual Latin spelling."""
    text = "\n".join(words).replace("پھ", "ف").translate(_SKELETON)
    return _NOT_SKELETON.sub("", text).split("\n") if words else []
