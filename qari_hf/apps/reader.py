"""`Reader`: a question and some text in, answers out."""

import math
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, overload

from ..hub.batching import is_many, pair_up
from ..hub.decoding import Decoded, Span
from ..hub.windows import check_count, check_text
from ..reader.answering import Answerer
from ..retrieval.collection import Collection, Item, Passage, Source
from ..runtime.folders import stamp
from ..runtime.locating import ModelName
from ..text.documents import MAX_BYTES, files_at

Context = str | os.PathLike[str]
MODES = ("span", "paragraphs")
# A lone string up to this length is read in one piece, as the pipeline would read it.
_WHOLE_CHARS = 3000
_MOST_READ_BLIND = 300
# How much a passage's answers are marked down for its BM25 score's shortfall from the best.
_RANK_PENALTY = 2.0


@dataclass(frozen=True)
class Answer:
    """A span of the text that was asked about.

    Attributes:
        score: From 0 to 1; comparable between passages and documents.
        start, end: Offsets such that `text[start:end] == answer`.
        source: A file's path, whose text `text_of` gives; a string's index in the list of
            contexts; or None for a lone string.
        page: In a PDF, counted from 1.
        heading: The nearest one above, in Markdown, HTML or Word.
    """

    answer: str
    score: float
    start: int
    end: int
    source: Source = None
    page: int | None = None
    heading: str | None = None


class _Candidate(NamedTuple):
    passage: Passage
    weight: float
    collection: Collection | None


class Reader:
    """Answers questions with a span of a text, or declines.

    Args:
        model: A shipped reader's name, a folder or a Hub id. Stock extractive models work too.
        backend: "auto" takes the fastest that is right on this machine; or "torch", "openvino"
            or "onnx".
        skim: Let the later layers pass over sentences that cannot matter.
    """

    def __init__(
        self, model: ModelName = "base", *, backend: str = "auto", skim: bool = True
    ) -> None:
        self._answerer = Answerer.load(model, backend=backend, skim=skim)
        self._last = threading.local()

    def __repr__(self) -> str:
        return f"<Reader: {self._answerer.description}>"

    @overload
    def ask(  # type: ignore[overload-overlap]
        self, question: str, context: Context | Sequence[Context], **options: Any
    ) -> list[Answer]: ...

    @overload
    def ask(
        self, question: Sequence[str], context: Context | Sequence[Context], **options: Any
    ) -> list[list[Answer]]: ...

    def ask(  # type: ignore[misc]
        self,
        question: Any,
        context: Any,
        *,
        top_k: int = 1,
        decline: bool = True,
        passages: int = 5,
        mode: str = "span",
    ) -> Any:
        """Up to `top_k` distinct answers, best first; `[]` means that the text holds none.

        A context is a string, or a `Path` to a document or a folder of them. One question may be
        put to a list of contexts, whose answers are ranked together. A list of questions takes one
        context or one each, and gives one list of answers per question.

        Args:
            decline: If False, give the best guess even when the text seems to hold no answer.
            passages: Of a long text, how many passages to read, chosen by BM25.
            mode: "span", or "paragraphs" for the whole passages most likely to hold the answer.
        """
        check_count("top_k", top_k)
        check_count("passages", passages)
        if mode not in MODES:
            raise ValueError(f"The mode must be one of {', '.join(MODES)}, not {mode!r}.")
        pairs = pair_up(question, context) if is_many(question) else [(question, context)]
        count = max(passages, top_k) if mode == "paragraphs" else passages
        asked = [(text, self._candidates(text, given, count, mode)) for text, given in pairs]
        flat = ((text, c.passage.text) for text, candidates in asked for c in candidates)
        found = self._answerer.answer(flat, top_k=top_k, decline=False)
        floor = 1 - self._answerer.threshold if decline else 0.0
        results = [_rank([(c, next(found)) for c in cs], mode, floor)[:top_k] for _, cs in asked]
        return results if is_many(question) else results[0]

    def _candidates(self, question: str, context: Any, count: int, mode: str) -> list[_Candidate]:
        check_text("question", question)
        items = _items(context)
        if isinstance(context, str) and len(context) <= _WHOLE_CHARS and mode == "span":
            return [_Candidate(Passage(context, 0, 0), 1.0, None)]
        collection = self._collection(items)
        everything = [(n, 1.0) for n in range(min(len(collection), max(count, _MOST_READ_BLIND)))]
        found = collection.search(question, count) if len(collection) > count else everything
        if not found and len(collection) > _MOST_READ_BLIND:
            return []
        # A question in another language shares no word with the text, but the reader can match it.
        found = found or everything
        return [
            _Candidate(
                collection[n], math.exp(_RANK_PENALTY * (score / found[0][1] - 1)), collection
            )
            for n, score in found
        ]

    def _collection(self, items: list[Item]) -> Collection:
        """The last collection is kept, for the next question about the same unchanged text."""
        key = (
            items,
            [stamp(f) for _, item in items if isinstance(item, Path) for f in files_at(item)],
        )
        if getattr(self._last, "key", None) != key:
            self._last.collection, self._last.key = Collection.of(items), key
        return self._last.collection


def _items(context: Any) -> list[Item]:
    given = list(enumerate(context)) if is_many(context) else [(None, context)]
    if not given:
        raise ValueError("The list of contexts cannot be empty.")
    for _, item in given:
        if not isinstance(item, os.PathLike):
            check_text("context", item, MAX_BYTES)
    return [(n, item if isinstance(item, str) else Path(item)) for n, item in given]


def _rank(read: list[tuple[_Candidate, Decoded]], mode: str, floor: float) -> list[Answer]:
    """A passage answers only if its chance of holding an answer, marked down, reaches `floor`."""
    answers = []
    for (passage, weight, collection), (spans, null_score) in read:
        if weight * (1 - null_score) < floor:
            continue
        if mode == "paragraphs" and spans:
            spans = [Span(1 - null_score, 0, len(passage.text), passage.text)]
        for score, start, end, text in spans:
            start, end = passage.start + start, passage.start + end
            cited = collection.cite(passage.document, start) if collection else {}
            answers.append(Answer(text, score * weight, start, end, **cited))
    distinct: dict[str, Answer] = {}
    for answer in sorted(answers, key=lambda answer: -answer.score):
        distinct.setdefault(answer.answer, answer)
    return list(distinct.values())
