"""Parsed sentences, and the CoNLL-U files that hold them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import conllu
from conllu.exceptions import ParseException

from ..text.documents import files_at
from ..text.files import open_text

_MOST_WORDS = 500
_VERSION_1 = {"dobj": "obj", "auxpass": "aux", "nsubjpass": "nsubj", "neg": "advmod"}


@dataclass(slots=True)
class Word:
    """A word and its analysis; "" where that is not known.

    Attributes:
        start, end: Offsets into the text.
        chunk: `B-` or `I-`, then the kind of chunk.
        head: The number in the sentence, from 0, of the word it depends on; -1 for the root.
        relation: A Universal Dependencies relation, without its subtype.
    """

    text: str
    start: int
    end: int
    lemma: str = ""
    pos: str = ""
    chunk: str = ""
    head: int = -1
    relation: str = ""


Sentence = list[Word]


def read_treebank(path: Path) -> list[Sentence]:
    """The sentences of a CoNLL-U file or a folder of them, with UD version 1 trees updated.

    Offsets count in `text_of_sentences`.
    """
    sentences: list[Sentence] = []
    offset = 0
    for file in files_at(path, (".conllu",)):
        own = []
        for tokens in _token_lists(file):
            own.append(_sentence(tokens, offset))
            offset = own[-1][-1].end + 1
        if any(word.relation in _VERSION_1 for sentence in own for word in sentence):
            for sentence in own:
                _update(sentence)
        sentences += own
    if not sentences:
        raise ValueError(f"{path} holds no sentences.")
    return sentences


def text_of_sentences(sentences: list[Sentence]) -> str:
    """A sentence on each line, with spaces between its words."""
    return "\n".join(" ".join(word.text for word in sentence) for sentence in sentences)


def as_conllu(sentences: list[Sentence]) -> str:
    """The sentences as a CoNLL-U file."""
    lines = []
    for sentence in sentences:
        for n, (w, chunk) in enumerate(zip(sentence, chunk_numbers(sentence), strict=True), 1):
            misc = f"ChunkId={w.chunk[2:]}{chunk + 1}" if w.chunk else ""
            cells = [str(n), w.text, w.lemma, w.pos, "", "", str(w.head + 1), w.relation, "", misc]
            lines.append("\t".join(cell or "_" for cell in cells))
        lines.append("")
    return "\n".join(lines) + "\n"


def chunk_numbers(sentence: Sentence) -> list[int]:
    """Each word's chunk. A word with no chunk tag is a chunk of its own."""
    numbers: list[int] = []
    for n, word in enumerate(sentence):
        inside = n and word.chunk[:1] == "I" and word.chunk[2:] == sentence[n - 1].chunk[2:]
        numbers.append(numbers[-1] + (not inside) if n else 0)
    return numbers


def is_tree(heads: list[int]) -> bool:
    """Whether every word leads up to the root."""
    rooted = {-1}
    for word in range(len(heads)):
        path = set()
        while word not in rooted:
            if word in path:
                return False
            path.add(word)
            word = heads[word]
        rooted |= path
    return True


def _token_lists(file: Path) -> list[list[Any]]:
    lists: list[list[Any]] = []
    try:
        with open_text(file, newline=None) as lines:
            for parsed in conllu.parse_incr(lines):
                tokens = [token for token in parsed if isinstance(token["id"], int)]
                heads = [token.get("head") for token in tokens]
                if [token["id"] for token in tokens] != list(range(1, len(tokens) + 1)):
                    raise ParseException(
                        "its words are not numbered from 1, or an empty line is lost"
                    )
                if len(tokens) > _MOST_WORDS:
                    raise ValueError(
                        f"{file}, sentence {len(lists) + 1} has more than {_MOST_WORDS} words. "
                        "Split it."
                    )
                if not set(heads) <= set(range(len(heads) + 1)) or not is_tree(
                    [h - 1 for h in heads]
                ):
                    raise ParseException("its heads do not make a tree")
                lists += [tokens] * bool(tokens)
    except ParseException as error:
        raise ValueError(f"{file}, sentence {len(lists) + 1} is not CoNLL-U: {error}") from None
    return lists


def _sentence(tokens: list[Any], offset: int) -> Sentence:
    sentence, last_chunk = [], None
    for token in tokens:
        # The Urdu treebank writes the spaces inside a word as underscores.
        text, lemma, pos, relation = (
            (token.get(name) or "").replace("_", " ").strip()
            for name in ("form", "lemma", "upos", "deprel")
        )
        chunk = (token.get("misc") or {}).get("ChunkId")
        tag = f"{'I' if chunk == last_chunk else 'B'}-{chunk.rstrip('0123456789')}" if chunk else ""
        text, last_chunk = text or "_", chunk
        end = offset + len(text)
        head, relation = token["head"] - 1, relation.partition(":")[0]
        sentence.append(Word(text, offset, end, lemma, pos, tag, head, relation))
        offset = end + 1
    return sentence


def _update(sentence: Sentence) -> None:
    """Version 2 renamed some labels, parted `obl` from `nmod`, and moved conjunctions."""
    clauses = {word.head for word in sentence if word.relation == "cop"}
    clauses |= {n for n, word in enumerate(sentence) if word.pos == "VERB"}
    for n, word in enumerate(sentence):
        word.relation = _VERSION_1.get(word.relation, word.relation)
        word.pos = "CCONJ" if word.pos == "CONJ" else word.pos
        marks = [other.lemma for other in sentence if other.head == n and other.relation == "case"]
        genitive = marks == ["का"] and sentence[word.head].pos != "VERB"
        if word.relation == "nmod" and word.head in clauses and not genitive:
            word.relation = "obl" if marks or sentence[word.head].pos != "NOUN" else "nmod"
        if word.relation == "cc" and word.head < n:
            later = range(n + 1, len(sentence))
            siblings = (
                m for m in later if (sentence[m].head, sentence[m].relation) == (word.head, "conj")
            )
            word.head = next(siblings, word.head)
