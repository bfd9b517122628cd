"""Exact match and F1, both for these scripts and as the English SQuAD script computes them."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import regex

from ..hub.normalization import normalize

_ASCII_PUNCTUATION = str.maketrans("", "", string.punctuation)
# `re`, not `regex`: the published script's word boundary is part of its definition.
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_IGNORED = regex.compile(r"[\p{P}\p{Cf}]")
_DIGIT = regex.compile(r"[^\P{Nd}0-9]")
_VARIANTS = str.maketrans("ۃۂأإ", "ہہاا")


def squad_words(text: str) -> list[str]:
    """The words that the SQuAD script compares."""
    return _ARTICLES.sub(" ", text.lower().translate(_ASCII_PUNCTUATION)).split()


def words(text: str) -> list[str]:
    """Those words without Unicode punctuation, diacritics, letter variants or digit script."""
    text = _IGNORED.sub("", normalize(text)).translate(_VARIANTS)
    return squad_words(_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text))


def compare(
    prediction: str, answers: Sequence[str], split: Callable[[str], list[str]] = words
) -> tuple[float, float]:
    """Exact match and F1, in 0..1, against the closest answer. No answers means unanswerable."""
    if not answers or not prediction.strip():
        agree = float(not answers and not prediction.strip())
        return agree, agree
    predicted, golds = split(prediction), [split(answer) for answer in answers]
    shared = [sum((Counter(predicted) & Counter(gold)).values()) for gold in golds]
    f1 = max(n and 2 * n / (len(predicted) + len(g)) for n, g in zip(shared, golds, strict=True))
    return float(predicted in golds), float(f1)


def percent(values: Sequence[float]) -> float | None:
    """The mean on a 0-100 scale; None for no values."""
    return 100 * sum(values) / len(values) if values else None


def score_answers(
    predictions: Sequence[str], references: Sequence[Sequence[str]]
) -> dict[str, float | None]:
    """Score predictions, with "" for no answer, against each question's list of answers.

    `no_answer_accuracy` is the share of unanswerable questions declined, and `answered` the share
    of answerable ones not declined. Each is None if there are no such questions.
    """
    if len(predictions) != len(references):
        raise ValueError(
            f"There are {len(predictions)} predictions but {len(references)} references."
        )
    lists = [[answers] if isinstance(answers, str) else answers for answers in references]
    pairs = [
        (p, [a for a in given if a.strip()]) for p, given in zip(predictions, lists, strict=True)
    ]
    scores: dict[str, float | None] = {"count": len(pairs)}
    for prefix, split in (("", words), ("squad_", squad_words)):
        results = [compare(prediction, answers, split) for prediction, answers in pairs]
        scores[f"{prefix}exact_match"] = percent([exact for exact, _ in results])
        scores[f"{prefix}f1"] = percent([f1 for _, f1 in results])
    scores["no_answer_accuracy"] = percent([not p.strip() for p, answers in pairs if not answers])
    scores["answered"] = percent([bool(p.strip()) for p, answers in pairs if answers])
    return scores
