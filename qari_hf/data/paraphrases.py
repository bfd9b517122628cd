"""Pairs of texts that mean the same, or do not."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..text.sentences import split_sentences, terms
from .answers import as_text, yes_or_no
from .questions import Question, load_questions
from .records import first_keys, read_columns

_NAMES = {
    "first": ("first", "sentence1", "sentence_1", "question1", "question_1", "text1", "query"),
    "second": ("second", "sentence2", "sentence_2", "question2", "question_2", "text2", "question"),
    "same": ("same", "label", "is_duplicate", "paraphrase"),
}
_LEAST_SHARED, _MOST_SHARED, _MOST_WORDS = 0.3, 0.85, 25


class Paraphrase(NamedTuple):
    """`group` is the article that the texts came from, if known."""

    first: str
    second: str
    same: bool = True
    group: str = ""


def load_paraphrases(source: str) -> list[Paraphrase]:
    """Read a table of pairs, or find them in questions whose paragraphs were translated twice."""
    path = Path(source)
    if "context" in first_keys(path):
        pairs = list(_retranslated(load_questions(source, training=True)))
    else:
        pairs = []
        for where, fields, _ in read_columns(path, _NAMES, ("first", "second")):
            try:
                first, second = as_text(fields["first"]).strip(), as_text(fields["second"]).strip()
                same = yes_or_no(fields.get("same", True), "the label")
                if not first or not second or same is None:
                    raise ValueError("a cell is empty")
            except ValueError as error:
                raise ValueError(f"{path}, {where}: {error}.") from None
            pairs.append(Paraphrase(first, second, same))
    if not pairs:
        raise ValueError(f"{source} gives no pairs. Each needs a `first` and a `second` text.")
    return pairs


def _retranslated(questions: Sequence[Question]) -> Iterator[Paraphrase]:
    """Of two wordings of a paragraph with as many sentences, the sentences in the same place."""
    wordings: dict[tuple[str, int], dict[str, None]] = {}
    for q in questions:
        if q.place is not None:
            wordings.setdefault((q.group, q.place), {})[q.context] = None
    for (article, _), texts in wordings.items():
        both = [_sentences(text) for text in list(texts)[:2]]
        if len(both) < 2 or len(both[0]) != len(both[1]):
            continue
        for first, second in zip(*both, strict=True):
            a, b = set(terms(first)), set(terms(second))
            if len(a) <= _MOST_WORDS and _LEAST_SHARED * len(a | b) < len(
                a & b
            ) < _MOST_SHARED * len(a | b):
                yield Paraphrase(first, second, group=article)


def _sentences(text: str) -> list[str]:
    return [text[words[0][0] : words[-1][1]] for words in split_sentences(text)]
