"""Finding which words of a text refer to the same thing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from ..data.coreference import CorefDocument
from ..hub.windows import check_text
from ..runtime.locating import ModelName
from ..runtime.word_models import WordModel
from ..text.sentences import split_sentences
from .layers import BEFORE, Clues, CorefHead

MAX_CHARS = 2_000_000


@dataclass(frozen=True)
class Mention:
    """`text` is the document's `[start:end]`."""

    text: str
    start: int
    end: int


class Reading(NamedTuple):
    """Each candidate's best antecedent and score, and its span; each word's score as a head."""

    links: list[tuple[int, int, float]]
    spans: dict[int, tuple[int, int]]
    mentions: list[float]

    def clusters(self, link: float, lone: float) -> list[list[tuple[int, int]]]:
        """The chains of links that score above `link`, and the other mentions above `lone`."""
        first: dict[int, int] = {}
        for word, antecedent, score in self.links:
            if score > link:
                first[word] = first.setdefault(antecedent, antecedent)
        alone = [word for word in self.spans if word not in first and self.mentions[word] > lone]
        chains = defaultdict(list)
        for span, word in {self.spans[word]: word for word in [*alone, *sorted(first)]}.items():
            chains[first.get(word, word)].append(span)
        return sorted(map(sorted, chains.values()))


class Resolver:
    """Resolves coreference in Hindi, and by transfer in other languages."""

    def __init__(self, model: ModelName = "coref", *, backend: str = "auto") -> None:
        self._model = WordModel(
            model, "coref", lambda hidden, own: CorefHead(hidden, own["antecedents"]), backend
        )

    def resolve(self, text: str) -> list[list[Mention]]:
        """The chains of two or more mentions, each in the text's order."""
        given, words = cut_into_words(text)
        return mentions_in(text, words, self.annotate(given))

    def annotate(self, document: CorefDocument) -> CorefDocument:
        """A document that is already cut into words, with our chains, singletons included."""
        clusters = self.read(document.sentences).clusters(*self._model.settings["thresholds"])
        return CorefDocument(document.name, document.sentences, clusters)

    @torch.no_grad()
    def read(self, sentences: Sequence[Sequence[str]]) -> Reading:
        """What the model makes of a document, before any threshold."""
        if not sentences:
            return Reading([], {}, [])
        head = self._model.head
        words = head.norm(self._model.vectors([[word for s in sentences for word in s]])[0])
        clues = Clues.of(sentences, words.device)
        mentions = head.mention(words)[:, 0]
        reading = Reading([], {}, mentions.tolist())
        for later, earlier, scores in head.links(words, mentions, clues):
            best, places = scores.max(dim=1)
            chosen = earlier.gather(1, places[:, None])[:, 0]
            reading.links.extend(zip(later.tolist(), chosen.tolist(), best.tolist(), strict=True))
            low = max(0, int(later[0]) - BEFORE)
            part = slice(low, int(later[-1]) + BEFORE)
            near = Clues(*(column[part] for column in clues))
            edges = (
                head.spans(words[part], later - low, near).argmax(dim=1) + later[:, None] - BEFORE
            )
            reading.spans.update(zip(later.tolist(), map(tuple, edges.tolist()), strict=True))
        return reading


def cut_into_words(text: str, name: str = "") -> tuple[CorefDocument, list[tuple[int, int]]]:
    """A text as a document with no chains, and its words' offsets."""
    check_text("text", text, MAX_CHARS)
    sentences = list(split_sentences(text))
    document = CorefDocument(name, [[text[a:b] for a, b in sentence] for sentence in sentences])
    return document, [word for sentence in sentences for word in sentence]


def mentions_in(
    text: str, words: Sequence[tuple[int, int]], document: CorefDocument
) -> list[list[Mention]]:
    """A document's chains of two or more, given the offsets of its words in `text`."""
    return [
        [Mention(text[words[a][0] : words[b][1]], words[a][0], words[b][1]) for a, b in chain]
        for chain in document.clusters
        if len(chain) > 1
    ]
