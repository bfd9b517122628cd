"""`Reader`: a question and some text in, answers out."""

import math
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np

from ..generation.model import DEFAULT_GENERATOR, Generator
from ..generation.prompts import Chat, answer_prompt, read_answer
from ..hub.batching import is_many, pair_up
from ..hub.decoding import Decoded
from ..hub.windows import check_choice, check_count, check_text
from ..reader.answering import Answerer, declines
from ..retrieval.collection import Collection, Item, Passage
from ..runtime.encoders import LABSE
from ..runtime.locating import ModelName
from ..selector.model import probability
from ..text.documents import MAX_BYTES, Document
from ..text.roman import in_script_of, may_be_roman
from .answers import Answer, Response
from .retrievers import RETRIEVERS, Excerpt, Retrievers
from .search import Search

Context = str | os.PathLike[str]
# For each mode, the passages that the selector is shown, and those kept unless the user says.
MODES = {"span": (10, 3), "paragraphs": (24, 5), "generate": (24, 5)}
# A lone string up to this length is read in one piece, as the pipeline would read it.
_WHOLE_CHARS = 3000
# How much a passage's answers are marked down for its log odds' shortfall from the best.
_RANK_PENALTY = 0.75
# The weight, in a paragraph's log odds, of the reader's that it holds an answer.
_READER_WEIGHT, _SUREST = 0.5, 1e-4
_LEAST_PARAGRAPH = 0.4


class _Asked(NamedTuple):
    question: str
    excerpts: list[Excerpt]
    collection: Collection | None

    def response(self, found: Sequence[tuple[Answer, Passage]]) -> Response:
        answers, passages = [answer for answer, _ in found], [passage for _, passage in found]
        return Response(answers, passages, self.question, [e.text for e in self.excerpts])

    def answer(self, piece: Passage, start: int, end: int, score: float) -> Answer:
        offset = piece.start + start
        cited = self.collection.cite(piece.document, offset) if self.collection else {}
        return Answer(piece.text[start:end], score, offset, piece.start + end, **cited)


class Reader:
    """Answers questions from a text, or declines.

    Args:
        model: A shipped reader's name, a folder or a Hub id. Stock extractive models work too.
        backend: "auto" takes the fastest that is right on this machine; or "torch", "openvino"
            or "onnx".
        skim: Let the later layers pass over sentences that cannot matter.
        selector: What ranks a long text's passages after BM25; None leaves it to BM25.
        dense: Also search by embeddings, for questions in another language than the text: True
            for LaBSE, or a sentence-transformers model.
        generator: For the mode "generate": a chat model's name, or a `Generator`.
    """

    def __init__(
        self,
        model: ModelName = "base",
        *,
        backend: str = "auto",
        skim: bool = True,
        selector: ModelName | None = "selector",
        dense: bool | ModelName = False,
        generator: ModelName | Chat = DEFAULT_GENERATOR,
    ) -> None:
        self.answerer = Answerer.load(model, backend=backend, skim=skim)
        embedder = LABSE if dense is True else dense or None
        self._retrieve = Retrievers(Search(selector, embedder, backend), backend)
        self._generator = generator
        self._last = threading.local()

    def __repr__(self) -> str:
        return f"<Reader: {self.answerer.description}>"

    @overload
    def ask(  # type: ignore[overload-overlap]
        self, question: str, context: Context | Sequence[Context], **options: Any
    ) -> list[Answer]: ...

    @overload
    def ask(
        self, question: Sequence[str], context: Context | Sequence[Context], **options: Any
    ) -> list[list[Answer]]: ...

    def ask(self, question: Any, context: Any, **options: Any) -> Any:
        """Distinct answers, best first; `[]` means that the text holds none.

        A context is a string, or a `Path` to a document or a folder of them. One question may be
        put to a list of contexts, whose answers are ranked together. A list of questions takes one
        context or one each, and gives one list of answers per question. For the options, see
        `respond`.
        """
        pairs = pair_up(question, context) if is_many(question) else [(question, context)]
        results = [response.answers for response in self.respond(pairs, **options)]
        return results if is_many(question) else results[0]

    def respond(
        self,
        pairs: Sequence[tuple[str, Any]],
        *,
        top_k: int = 1,
        decline: bool = True,
        passages: int | None = None,
        mode: str = "span",
        retriever: str = "A1",
    ) -> list[Response]:
        """For each (question, context): the answers, their passages, and the question as read.

        Args:
            top_k: The most answers to give.
            decline: If False, give the best guess even when the text seems to hold no answer.
            passages: Of a long text, how many passages to read: by default 3 for a span, else 5.
            mode: "span"; "paragraphs" for whole passages; or "generate" for a written answer.
            retriever: How a long text is shortened: "A1" to "A4", or "B" to read it all.
        """
        check_count("top_k", top_k)
        check_choice("mode", mode, MODES)
        check_choice("retriever", retriever, RETRIEVERS)
        count = MODES[mode][1] if passages is None else passages
        check_count("passages", count)
        count = max(count, top_k) if mode == "paragraphs" else count
        asked = [self._shorten(*pair, count, mode, retriever) for pair in pairs]
        if mode == "generate":
            return [self._generate(item) for item in asked]
        flat = ((item.question, excerpt.text) for item in asked for excerpt in item.excerpts)
        found = self.answerer.answer(flat, top_k=top_k if mode == "span" else 1, decline=False)
        if mode == "paragraphs":
            floor = _LEAST_PARAGRAPH if decline else 0.0
            return [_ranked(a, _paragraphs(_reordered(a, found), floor), top_k) for a in asked]
        threshold = self.answerer.threshold if decline else 1.0
        return [_ranked(item, _spans(item, found, threshold), top_k) for item in asked]

    def forget(self) -> None:
        """Let go of the last text that this thread asked about."""
        self._last.collection = None

    def _shorten(
        self, question: str, context: Any, count: int, mode: str, retriever: str
    ) -> _Asked:
        check_text("question", question)
        items = _items(context)
        plain = mode == "span" and retriever == "A1"
        if plain and isinstance(context, str) and len(context) <= _WHOLE_CHARS:
            whole = Excerpt((Passage(context, 0, 0),), 0.0)
            return _Asked(in_script_of(question, context), [whole], None)
        # The last collection is kept, for the next question about the same unchanged text.
        collection = Collection.of(items, getattr(self._last, "collection", None))
        self._last.collection = collection
        if may_be_roman(question):
            question = collection.vocabulary.respell(question)
        if plain and len(collection) <= count:
            retriever = "B"
        excerpts = self._retrieve(retriever, question, collection, count, MODES[mode][0])
        return _Asked(question, excerpts, collection)

    @cached_property
    def _chat(self) -> Chat:
        return self._generator if callable(self._generator) else Generator(self._generator)

    def _generate(self, asked: _Asked) -> Response:
        sources = tuple(answer for answer, _ in _paragraphs(asked, 0.0))
        prompt = answer_prompt(asked.question, [excerpt.text for excerpt in asked.excerpts])
        if not sources or not (text := read_answer(self._chat(prompt, 512))):
            return asked.response([])
        answer = replace(sources[0], answer=text, start=None, end=None, sources=sources)
        return asked.response([(answer, asked.excerpts[0].pieces[0])])


def _items(context: Any) -> list[Item]:
    given = list(enumerate(context)) if is_many(context) else [(None, context)]
    if not given:
        raise ValueError("The list of contexts cannot be empty.")
    for _, item in given:
        if not isinstance(item, os.PathLike):
            check_text("context", item.text if isinstance(item, Document) else item, MAX_BYTES)
    return [(n, Path(item) if isinstance(item, os.PathLike) else item) for n, item in given]


def _reordered(asked: _Asked, found: Iterator[Decoded]) -> _Asked:
    """With the reader's opinion added to each excerpt's odds.

    The best odds stay as they were, since a good paragraph need not hold a short answer.
    """
    if not asked.excerpts:
        return asked
    nulls = np.array([decoded.null_score for decoded in islice(found, len(asked.excerpts))])
    before = np.array([excerpt.odds for excerpt in asked.excerpts])
    odds = before + _READER_WEIGHT * np.log((1 - nulls + _SUREST) / (nulls + _SUREST))
    odds += before.max() - odds.max()
    excerpts = [e._replace(odds=x) for e, x in zip(asked.excerpts, odds.tolist(), strict=True)]
    return asked._replace(excerpts=excerpts)


def _paragraphs(asked: _Asked, floor: float) -> Iterator[tuple[Answer, Passage]]:
    for pieces, odds in asked.excerpts:
        if (score := float(probability(np.array(odds)))) >= floor:
            yield from ((asked.answer(piece, 0, len(piece.text), score), piece) for piece in pieces)


def _spans(
    asked: _Asked, found: Iterator[Decoded], threshold: float
) -> Iterator[tuple[Answer, Passage]]:
    for excerpt, decoded in zip(asked.excerpts, found, strict=False):
        weight = math.exp(_RANK_PENALTY * (excerpt.odds - asked.excerpts[0].odds))
        for score, start, end, _ in () if declines(decoded, threshold, weight) else decoded.spans:
            piece, start, end = excerpt.locate(start, end)
            yield asked.answer(piece, start, end, score * weight), piece


def _ranked(asked: _Asked, found: Iterator[tuple[Answer, Passage]], top_k: int) -> Response:
    distinct: dict[str, tuple[Answer, Passage]] = {}
    for answer, passage in sorted(found, key=lambda pair: -pair[0].score):
        distinct.setdefault(answer.answer, (answer, passage))
    return asked.response(list(distinct.values())[:top_k])
