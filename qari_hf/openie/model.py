"""Parsing sentences."""

from collections.abc import Iterable, Iterator, Sequence

import networkx
import numpy as np
import torch
from rapidfuzz.distance import Prefix

from ..data.treebanks import Sentence, Word, is_tree
from ..hub.batching import chunks, length_sorted_batches
from ..hub.normalization import normalize
from ..runtime.locating import ModelName
from ..runtime.word_models import WordModel
from ..text.sentences import Offsets, split_sentences
from .layers import SyntaxHead, stacked

_SENTENCES_AT_ONCE = 512
_HEADS_TRIED = 3


def lemma_edit(word: str, lemma: str) -> str:
    """How many letters to drop from the word's end, and what to add, as "2|ना"."""
    word, lemma = normalize(word), normalize(lemma)
    shared = Prefix.similarity(word, lemma)
    return f"{len(word) - shared}|{lemma[shared:]}"


def _edited(word: str, edit: str) -> str:
    dropped, _, added = edit.partition("|")
    word = normalize(word)
    return (word[: len(word) - int(dropped)] + added if int(dropped) <= len(word) else "") or word


class Parser:
    """Gives each word its chunk tag, part of speech, lemma, head and relation."""

    def __init__(self, model: ModelName = "syntax", *, backend: str = "auto") -> None:
        self._model = WordModel(
            model, "syntax", lambda hidden, own: SyntaxHead(hidden, own["labels"]), backend
        )

    def parse(self, text: str) -> list[Sentence]:
        """The text's sentences."""
        return list(self.analyse(unparsed(text, words) for words in split_sentences(text)))

    def analyse(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Lazily analyse sentences that are already cut into words. What they held is ignored."""
        for chunk in chunks(sentences, _SENTENCES_AT_ONCE):
            fresh = [[Word(w.text, w.start, w.end) for w in sentence] for sentence in chunk]
            vectors = self._model.vectors([[word.text for word in words] for words in fresh])
            for batch in length_sorted_batches(fresh, max_tokens=2048):
                self._label([fresh[i] for i in batch], [vectors[i] for i in batch])
            yield from fresh

    @torch.no_grad()
    def _label(self, sentences: Sequence[Sentence], vectors: Sequence[torch.Tensor]) -> None:
        head, labels = self._model.head, self._model.settings["labels"]
        outputs = head(*stacked(vectors))
        arcs = outputs["head"].log_softmax(dim=-1).numpy()
        heads = np.zeros(arcs.shape[:2], dtype=np.int64)
        for row, sentence in enumerate(sentences):
            heads[row, : len(sentence)] = best_tree(arcs[row, : len(sentence), : len(sentence) + 1])
        outputs["relation"] = head.relations(outputs, torch.from_numpy(heads))
        outputs["relation"][..., labels["relation"].index("root")] = -torch.inf
        chosen = {name: outputs[name].argmax(dim=-1).tolist() for name in labels}
        for row, sentence in enumerate(sentences):
            for n, word in enumerate(sentence):
                tags = {name: labels[name][chosen[name][row][n]] for name in labels}
                word.chunk, word.pos, word.head = tags["chunk"], tags["pos"], int(heads[row, n]) - 1
                word.lemma = _edited(word.text, tags["lemma"] or "0|")
                word.relation = tags["relation"] if word.head >= 0 else "root"


def unparsed(text: str, words: Sequence[Offsets]) -> Sentence:
    """A sentence with no analysis yet."""
    return [Word(text[start:end], start, end) for start, end in words]


def best_tree(arcs: np.ndarray) -> list[int]:
    """Each word's head, from 1, in the best tree with one root, given [words, 1 + words] scores."""
    heads = arcs.argmax(axis=1).tolist()
    if heads.count(0) == 1 and is_tree([head - 1 for head in heads]):
        return heads
    root = int(arcs[:, 0].argmax()) + 1
    likely = np.argsort(-arcs[:, 1:], axis=1)[:, :_HEADS_TRIED] + 1
    graph = networkx.DiGraph()
    graph.add_weighted_edges_from(
        (head, word, float(arcs[word - 1, head]))
        for word, tried in enumerate(likely.tolist(), start=1)
        for head in {root, *tried} - {word}
        if word != root
    )
    above = {word: head for head, word in networkx.maximum_spanning_arborescence(graph).edges}
    return [above.get(word, 0) for word in range(1, len(arcs) + 1)]
