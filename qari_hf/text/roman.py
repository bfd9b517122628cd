"""Urdu and Hindi typed in Latin letters, respelt as the words at hand that sound the same."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache

import regex
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from ..hub.batching import chunks
from ..hub.normalization import normalize
from .function_words import COMMON, ENGLISH, NATIVE, ROMAN
from .sentences import terms
from .sounds import log_chance, native_skeletons, roman_skeleton

_LATIN_WORD = regex.compile(r"(?<![\p{L}\p{M}])[A-Za-z]+(?![\p{L}\p{M}])")
_SCRIPTS = {name: regex.compile(rf"\p{{{name}}}") for name in (*NATIVE, "Latin", "Tamil", "Telugu")}
_MOST_LETTERS, _MOST_WORDS, _MOST_TRIED = 24, 200, 150
# A word is matched if its spelling is likelier than this much a letter, which any letters get.
_PER_LETTER, _MARGIN = 2.0, 1.0
_SURE = 1.2


def count_words(texts: Iterable[str]) -> dict[str, int]:
    """How often each word occurs."""
    counts: Counter[str] = Counter()
    for chunk in chunks(texts, 256):
        counts.update(terms("\n".join(chunk)))
    return counts


def script_of(text: str) -> str:
    """The script of most of the opening letters."""
    return max(_SCRIPTS, key=lambda name: len(_SCRIPTS[name].findall(text, 0, 500)))


def may_be_roman(question: str) -> bool:
    """Whether a question has Latin words that are not plainly English or stray names."""
    if not isinstance(question, str) or not (words := _LATIN_WORD.findall(question.lower())):
        return False
    roman, english = (sum(word in known for word in words) for known in (ROMAN, ENGLISH))
    return len(words) <= _MOST_WORDS and (
        roman > english or (not english and script_of(question) == "Latin")
    )


def in_script_of(question: str, context: str) -> str:
    """The question, respelt if it is in Roman script and the context in Urdu or Hindi."""
    if not may_be_roman(question) or not isinstance(context, str):
        return question
    return Vocabulary(count_words([context])).respell(question)


class Vocabulary:
    """The words of a bank or a passage, with their counts."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        self.counts = counts
        self.best = lru_cache(maxsize=4096)(self._best)

    @cached_property
    def _words(self) -> tuple[str | None, list[str]]:
        """Urdu's script or Hindi's, if a fifth of the text is in it, and the words that are."""
        by_script = {
            s: [w for w in self.counts if _SCRIPTS[s].match(w) and w.isprintable()] for s in NATIVE
        }
        sizes = {script: sum(map(self.counts.__getitem__, by_script[script])) for script in NATIVE}
        script = max(sizes, key=sizes.__getitem__)
        return (
            (script, by_script[script])
            if 5 * sizes[script] > sum(self.counts.values())
            else (None, [])
        )

    @cached_property
    def _weights(self) -> dict[str, float]:
        """The words to choose from. A common one counts as if the text had it once more."""
        script, words = self._words
        weights = {word: float(self.counts[word]) for word in words}
        for word in {normalize(word) for word in COMMON.get(script or "", ())}:
            weights[word] = weights.get(word, 0) + 1
        return weights

    @cached_property
    def _by_skeleton(self) -> tuple[list[str], dict[str, list[str]]]:
        words = sorted(self._weights, key=lambda word: (-self._weights[word], word))
        groups = defaultdict(list)
        for word, skeleton in zip(words, native_skeletons(words), strict=True):
            groups[skeleton].append(word)
        return list(groups), groups

    def respell(self, question: str) -> str:
        """Respell a Roman question. English stays, as does a word that nothing here sounds like."""
        if not may_be_roman(question) or (script := self._words[0]) is None:
            return question
        words = _LATIN_WORD.findall(question.lower())
        # With no function word to go by, it takes mostly sure matches to tell Roman from English.
        if not ROMAN & set(words):
            sure = [self.best(word)[1] > -_SURE * len(word) for word in words]
            if 2 * sum(sure) <= len(sure):
                return question

        def respelt(match: regex.Match[str]) -> str:
            word = match[0].lower()
            if word in NATIVE[script] and (
                word in ROMAN or word not in self.counts or match[0].islower()
            ):
                return NATIVE[script][word]
            native, chance = ("", 0.0) if word in self.counts else self.best(word)
            return native if native and chance > -_PER_LETTER * len(word) - _MARGIN else match[0]

        question = _LATIN_WORD.sub(respelt, question)
        return question.replace("?", "؟") if script == "Arabic" else question

    def _best(self, roman: str) -> tuple[str, float]:
        """The likeliest word, or "", and the log of its chance of being typed so."""
        skeletons, groups = self._by_skeleton
        own = roman_skeleton(roman[:_MOST_LETTERS])
        near = process.extract(
            own,
            skeletons,
            scorer=Levenshtein.distance,
            score_cutoff=1 + len(own) // 4,
            limit=_MOST_TRIED,
        )
        ranked = sorted(
            (
                (distance, -self._weights[word], word)
                for key, distance, _ in near
                for word in groups[key][:_MOST_TRIED]
            ),
        )
        chances = {
            word: log_chance(roman[:_MOST_LETTERS], word[:_MOST_LETTERS])
            for *_, word in ranked[:_MOST_TRIED]
        }
        best = max(
            chances, key=lambda word: chances[word] + math.log(self._weights[word]), default=""
        )
        return best, chances.get(best, -math.inf)
