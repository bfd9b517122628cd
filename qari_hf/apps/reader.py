"""`Reader`: a question and some text in, answers out."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

from ..hub.batching import is_many, pair_up
from ..hub.decoding import Decoded
from ..hub.windows import check_count, check_pair
from ..reader.answering import Answerer
from ..runtime.locating import ModelName
from ..text.documents import documents_at

Context = str | os.PathLike[str]
Source = str | int | None


@dataclass(frozen=True)
class Answer:
    """A span of the text that was asked about.

    Attributes:
        score: From 0 to 1; comparable between passages and documents.
        start, end: Offsets such that `text[start:end] == answer`.
        source: A file's path, whose text `text_of` gives; a string's index in the list of
            contexts; or None for a lone string.
    """

    answer: str
    score: float
    start: int
    end: int
    source: Source = None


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

    def __repr__(self) -> str:
        return f"<Reader: {self._answerer.description}>"

    @overload
    def ask(  # type: ignore[overload-overlap]
        self,
        question: str,
        context: Context | Sequence[Context],
        *,
        top_k: int = 1,
        decline: bool = True,
    ) -> list[Answer]: ...

    @overload
    def ask(
        self,
        question: Sequence[str],
        context: Context | Sequence[Context],
        *,
        top_k: int = 1,
        decline: bool = True,
    ) -> list[list[Answer]]: ...

    def ask(self, question: Any, context: Any, *, top_k: int = 1, decline: bool = True) -> Any:
        """Up to `top_k` distinct answers, best first; `[]` means that the text holds none.

        A context is a string, or a `Path` to a text file or a folder of them. One question may be
        put to a list of contexts, whose answers are ranked together. A list of questions takes one
        context or one each, and gives one list of answers per question. With `decline=False`
        there is always an answer.
        """
        check_count("top_k", top_k)
        batched = is_many(question)
        pairs = pair_up(question, context) if batched else [(question, context)]
        files: dict[Path, list[tuple[Source, str]]] = {}
        asked = [(text, _documents(given, None, files)) for text, given in pairs]
        flat = [(text, passage) for text, documents in asked for _, passage in documents]
        for pair in flat:
            check_pair(*pair)
        found = self._answerer.answer(flat, top_k=top_k, decline=decline)
        results = [
            _rank([(source, next(found)) for source, _ in documents])[:top_k]
            for _, documents in asked
        ]
        return results if batched else results[0]


def _documents(
    context: Any, index: int | None, files: dict[Path, list[tuple[Source, str]]]
) -> list[tuple[Source, str]]:
    if isinstance(context, os.PathLike):
        path = Path(context)
        if path not in files:
            files[path] = list(documents_at(path))
        return files[path]
    if isinstance(context, list | tuple) and index is None:
        if not context:
            raise ValueError("The list of contexts cannot be empty.")
        return [found for i, item in enumerate(context) for found in _documents(item, i, files)]
    return [(index, context)]


def _rank(documents: list[tuple[Source, Decoded]]) -> list[Answer]:
    answers = [
        Answer(source=source, **span._asdict())
        for source, decoded in documents
        for span in decoded.spans
    ]
    distinct: dict[str, Answer] = {}
    for answer in sorted(answers, key=lambda answer: -answer.score):
        distinct.setdefault(answer.answer, answer)
    return list(distinct.values())
