"""Our triples as Hindi-BenchIE wants them."""

from collections import defaultdict
from collections.abc import Sequence

from ..data.benchie import GoldSentence
from ..text.sentences import in_pieces, split_words
from .model import Parser, unparsed
from .rules import PROPERTY
from .triples import triples_of


def benchie_extractions(
    parser: Parser, gold: Sequence[GoldSentence]
) -> dict[str, list[tuple[str, ...]]]:
    """Each gold sentence's triples. The benchmark calls every unstated relation "property"."""
    pieces = [(s, words) for s in gold for words in in_pieces(s.text, split_words(s.text))]
    parsed = parser.analyse(unparsed(sentence.text, words) for sentence, words in pieces)
    found: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for (sentence, _), words in zip(pieces, parsed, strict=True):
        for t in triples_of(sentence.text, words):
            found[sentence.id].append(
                (t.head, t.relation if t.spans["relation"] else PROPERTY, t.tail)
            )
    return found
