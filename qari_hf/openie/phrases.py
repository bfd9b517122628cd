"""The merged-phrase tree: a dependency tree whose nodes are whole phrases."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..data.treebanks import Sentence, Word, chunk_numbers

# Words with these relations say nothing apart from the word they depend on.
_JOINING = frozenset("compound aux case advmod dep fixed flat det nummod amod".split())


@dataclass(eq=False)
class Phrase:
    """Some words under their `head`, whose relation in the word tree is the phrase's."""

    head: Word
    words: list[Word]
    parent: Phrase | None = None
    children: list[Phrase] = field(default_factory=list)

    @property
    def relation(self) -> str:
        return self.head.relation

    def below(self, *relations: str) -> list[Phrase]:
        """The children with any of these relations, in the sentence's order."""
        return [child for child in self.children if child.relation in relations]

    def having(self, *relations: str) -> list[Word]:
        """Its own words, the head apart, with any of these relations."""
        return [w for w in self.words if w.relation in relations and w is not self.head]

    def walk(self) -> Iterator[Phrase]:
        """This phrase and all those under it."""
        yield self
        for child in self.children:
            yield from child.walk()


def _joins(sentence: Sentence, n: int, above: Phrase, chunks: list[int]) -> bool:
    word = sentence[n]
    if word.relation == "conj":
        return sentence[word.head] is not above.head and word.pos == "ADJ"
    if word.relation == "amod":
        return word.pos != "VERB"
    if word.relation == "advmod" and above.head.pos == "VERB" and word.pos != "PART":
        # An adverb parted from its verb by an argument is no part of the relation.
        between = range(min(n, word.head) + 1, max(n, word.head))
        return all(sentence[m].relation in _JOINING or chunks[m] == chunks[n] for m in between)
    return word.relation in _JOINING


def merge_phrases(sentence: Sentence) -> list[Phrase]:
    """The roots of the sentence's phrase tree. Punctuation is in no phrase.

    The word tree is walked breadth-first. The first word reached in a chunk heads its phrase,
    unless its relation joins it, with the rest of its chunk, to the phrase above.
    """
    chunks = chunk_numbers(sentence)
    by_chunk: dict[int, Phrase] = {}
    roots: list[Phrase] = []
    below: dict[int, list[int]] = {}
    for n, word in enumerate(sentence):
        below.setdefault(word.head, []).append(n)
    queue: list[tuple[int, Phrase | None]] = [(n, None) for n in below.get(-1, ())]
    for n, above in queue:
        word, phrase = sentence[n], above
        if word.pos != "PUNCT":
            phrase = by_chunk.get(chunks[n]) if word.relation != "cop" else None
            if phrase is None and above is not None and _joins(sentence, n, above, chunks):
                phrase = above
            if phrase is None:
                phrase = Phrase(word, [], above)
                (above.children if above else roots).append(phrase)
            by_chunk.setdefault(chunks[n], phrase)
            phrase.words.append(word)
        queue += [(child, phrase) for child in below.get(n, ())]
    for phrase in (phrase for root in roots for phrase in root.walk()):
        phrase.words.sort(key=lambda word: word.start)
        phrase.children.sort(key=lambda child: child.head.start)
    return roots
