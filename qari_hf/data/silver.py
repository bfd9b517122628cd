"""MuNfQuAD's method: a heading that is a question is answered by the paragraphs under it."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import regex

from ..text.documents import Document, read_documents
from ..text.sentences import terms
from .selections import Selection, under_headings

_QUESTION = regex.compile(r"[?؟？][\s*_\"'”’»)]*$")
_FRONT_MATTER = regex.compile(r"\A---\n.*?\n---\n", regex.DOTALL)
_HEADING_LINES = regex.compile(r".*(\n={3,}$)?", regex.MULTILINE)
_BOILERPLATE = (
    "did you read this",
    "did you know",
    "was this helpful",
    "was this page helpful",
    "کیا آپ جانتے ہیں",
    "کیا آپ نے یہ پڑھا",
    "क्या आप जानते हैं",
    "क्या आपने यह पढ़ा",
    "உங்களுக்குத் தெரியுமா",
    "మీకు తెలుసా",
)

logger = logging.getLogger(__name__)


def build_silver(
    paths: Sequence[Path], *, most_repeats: int = 2, skip: Iterable[str] = ()
) -> tuple[list[Selection], list[str]]:
    """The questions of some articles, and those left out as boilerplate.

    A question is boilerplate if it heads more than `most_repeats` different articles, or is one of
    a few stock phrases or of `skip`.
    """
    documents, unread = read_documents(paths)
    for problem in unread:
        logger.warning("Not read: %s", problem)
    articles = {document.text: (source, document) for source, document in reversed(documents)}
    found = [
        selection
        for source, document in reversed(articles.values())
        for selection in under_headings(source, _sections(document))
        if _QUESTION.search(selection.question)
    ]
    repeats = Counter(key for key, _ in {(_key(s.question), s.article) for s in found})
    stock = {
        *map(_key, (*_BOILERPLATE, *skip)),
        *(k for k, n in repeats.items() if n > most_repeats),
    }
    kept = [s for s in found if _key(s.question) not in stock]
    return kept, sorted({s.question for s in found if _key(s.question) in stock})


def _key(question: str) -> str:
    return " ".join(terms(question))


def _sections(document: Document) -> list[tuple[str, list[str]]]:
    text = document.text
    ends = [*(start for start, _ in document.headings), len(text)]
    bodies = [("", _FRONT_MATTER.sub("", text[: ends[0]]))] + [
        (heading, _HEADING_LINES.sub("", text[start:end], count=1))
        for (start, heading), end in zip(document.headings, ends[1:], strict=True)
    ]
    return [
        (heading, [part.strip() for part in regex.split(r"\n\s*\n", body) if terms(part)])
        for heading, body in bodies
    ]
