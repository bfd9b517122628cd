"""Triples from text, or from another parser's trees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import regex

from ..data.treebanks import Sentence, Word
from ..hub.windows import check_text
from ..runtime.locating import ModelName
from ..text.sentences import Offsets
from .rules import IS_A, Fact, facts_of

if TYPE_CHECKING:
    from .model import Parser

MAX_CHARS = 10_000_000
_INNER_MARKS = (",", "،", "-", "--", "–", "/", ".")
_COPULAS = {"Devanagari": "है", "Arabic": "ہے", "Tamil": "ஒரு", "Telugu": "ఉంది"}


@dataclass(frozen=True)
class Triple:
    """A fact, and the sentence that states it.

    Attributes:
        spans: For "head", "relation" and "tail", the offsets of the stretches of text that make it
            up. A relation that no word states ("is a", "property") has none.
    """

    head: str
    relation: str
    tail: str
    sentence: str
    spans: dict[str, list[Offsets]]


class TripleExtractor:
    """Extracts `(head, relation, tail)` from Hindi and Urdu, and less well Tamil and Telugu."""

    def __init__(self, model: ModelName = "syntax", *, backend: str = "auto") -> None:
        self._model, self._backend = model, backend

    @cached_property
    def parser(self) -> Parser:
        """The model, loaded when first needed."""
        from .model import Parser

        return Parser(self._model, backend=self._backend)

    def extract(self, text: str) -> list[Triple]:
        """The triples of a text, sentence by sentence."""
        return [t for sentence in self.parse(text) for t in triples_of(text, sentence)]

    def parse(self, text: str) -> list[Sentence]:
        """The sentences that the triples are read from."""
        check_text("text", text, MAX_CHARS)
        return self.parser.parse(text)


def triples_of(text: str, sentence: Sentence) -> Iterator[Triple]:
    """The distinct triples of a parsed sentence whose offsets count in `text`."""
    whole = text[sentence[0].start : sentence[-1].end]
    seen = set()
    for fact in facts_of(sentence):
        spans = {
            name: [] if isinstance(words, str) else stretches(sentence, words)
            for name, words in zip(Fact._fields, fact, strict=True)
        }
        head, relation, tail = (
            " ".join(" ".join(text[a:b] for a, b in parts).split()) for parts in spans.values()
        )
        if isinstance(fact.relation, str):
            relation = _copula(whole) if fact.relation == IS_A else fact.relation
        if (head, relation, tail) not in seen:
            seen.add((head, relation, tail))
            yield Triple(head, relation, tail, whole, spans)


def stretches(sentence: Sentence, words: Sequence[Word]) -> list[Offsets]:
    """Where the words lie. Neighbours are one stretch, even with a comma or a dash between."""
    starts = {word.start for word in words}
    found: list[Offsets] = []
    joined = False
    for word in sentence:
        if word.start in starts:
            found.append((found.pop()[0] if joined else word.start, word.end))
        joined = word.start in starts or (joined and word.text in _INNER_MARKS)
    return found


def _copula(sentence: str) -> str:
    letters = {
        word: len(regex.findall(rf"\p{{{script}}}", sentence)) for script, word in _COPULAS.items()
    }
    return max(letters, key=letters.__getitem__) if any(letters.values()) else IS_A
