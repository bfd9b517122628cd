"""`Faq`: a user's question matched to a bank of vetted answers."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, overload

from ..data.banks import load_bank, load_synonyms
from ..hub.batching import chunks, is_many
from ..hub.windows import check_choice, check_count, check_text
from ..retrieval.bm25 import best_of
from ..runtime.encoders import LABSE, Embedder
from ..runtime.locating import ModelName
from ..text.roman import Vocabulary, count_words, may_be_roman
from ..text.sentences import terms
from .matchers import METHODS, Matchers

MAX_QUERY_CHARS = 5000
_MOST_WORDINGS = 8


@dataclass(frozen=True)
class Match:
    """An entry of the bank. `score` is from 0 to 1."""

    question: str
    answer: str
    score: float


class Reply(NamedTuple):
    """A query, its matches, and the query as it was read."""

    query: str
    matches: list[Match]
    read_as: str

    def as_json(self) -> dict[str, Any]:
        """`read_as` is there only if it differs from the query."""
        shown = {"query": self.query, "matches": [vars(match) for match in self.matches]}
        return shown | ({"read_as": self.read_as} if self.read_as != self.query else {})


class Faq:
    """Matches queries to a bank, or declines.

    Args:
        bank: A CSV, Excel, JSON or JSON Lines file with a question and an answer column, or a
            list of pairs.
        method: One of `METHODS`.
        synonyms: A file with a group of words or phrases on each line, or lists of them.
        model: The sentence-transformers model.
        classifier: A paraphrase classifier, for "paraphrase" and "ensemble".
    """

    def __init__(
        self,
        bank: Any,
        *,
        method: str = "margin",
        synonyms: Any = None,
        model: ModelName | Embedder = LABSE,
        classifier: ModelName | None = None,
        backend: str = "auto",
    ) -> None:
        self._classifies = classifier is not None
        self.method = self._checked(method)
        self.entries = load_bank(bank)
        self._synonyms: dict[str, list[str]] = defaultdict(list)
        for group in load_synonyms(synonyms) if synonyms is not None else ():
            for phrase in group:
                self._synonyms[phrase] += [other for other in group if other != phrase]
        path = Path(bank) if isinstance(bank, str | os.PathLike) else None
        questions = [entry.question for entry in self.entries]
        self._matchers = Matchers(questions, path, model, classifier, backend)

    @overload
    def ask(self, query: str, **options: Any) -> list[Match]: ...  # type: ignore[overload-overlap]

    @overload
    def ask(self, query: Sequence[str], **options: Any) -> list[list[Match]]: ...

    def ask(self, query: Any, **options: Any) -> Any:
        """The best matches; `[]` means that the bank has none. For the options, see `respond`."""
        replies = self.respond(list(query) if is_many(query) else [query], **options)
        return [reply.matches for reply in replies] if is_many(query) else replies[0].matches

    def respond(
        self,
        queries: Sequence[str],
        *,
        top_k: int = 3,
        min_score: float | None = None,
        method: str | None = None,
    ) -> list[Reply]:
        """Each query's reply.

        Args:
            min_score: Lower matches are left out. The default suits the method; 0 never declines.
            method: In place of the bot's own.
        """
        check_count("top_k", top_k)
        method = self._checked(method or self.method)
        floor = METHODS[method] if min_score is None else min_score
        for query in queries:
            check_text("query", query, MAX_QUERY_CHARS)
        replies = []
        for chunk in chunks(queries, 256):
            read = [self._vocabulary.respell(q) if may_be_roman(q) else q for q in chunk]
            # The bank may hold Roman or English questions itself.
            wordings = [
                [*dict.fromkeys([*self._wordings(r), q])] for q, r in zip(chunk, read, strict=True)
            ]
            for query, as_read, scores in zip(
                chunk, read, self._matchers(method, wordings), strict=True
            ):
                best = best_of(scores + 1, top_k)
                matches = [
                    Match(*self.entries[n], float(scores[n])) for n in best if scores[n] >= floor
                ]
                replies.append(Reply(query, matches, as_read))
        return replies

    def _checked(self, method: str) -> str:
        check_choice("method", method, METHODS)
        if method == "paraphrase" and not self._classifies:
            raise ValueError(
                "This method needs a classifier. Train one with: qari train PAIRS --task paraphrase"
            )
        return method

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(
            count_words([*(entry.question for entry in self.entries), *self._synonyms])
        )

    def _wordings(self, query: str) -> list[str]:
        """The query, and the query with a phrase replaced by each of its synonyms."""
        found = [query]
        plain = f" {' '.join(terms(query))} " if self._synonyms else ""
        for phrase, others in self._synonyms.items():
            if f" {phrase} " in plain:
                found += [plain.replace(f" {phrase} ", f" {other} ").strip() for other in others]
        return found[:_MOST_WORDINGS]
