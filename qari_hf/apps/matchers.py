"""The ways of scoring a query against every question of an FAQ bank."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..openie.keywords import keywords
from ..openie.triples import TripleExtractor
from ..retrieval.bm25 import best_of
from ..runtime.encoders import Embedder
from ..runtime.folders import build_once, fingerprint
from ..runtime.locating import ModelName, pretrained
from ..selector.model import Pair, Selector, probability
from ..text.sentences import MOST_WORDS, split_words

# Each method, and the score below which it declines by default.
METHODS = {"margin": 0.74, "cosine": 0.8, "keywords": 0.4, "paraphrase": 0.5, "ensemble": 0.6}
_CLEAR_LEAD = 0.2
_SHORTLIST, _VOTES = 10, 3


class Matchers:
    """Each index is built when a method first needs it; for a file, into the cache."""

    def __init__(
        self,
        questions: list[str],
        path: Path | None,
        model: ModelName | Embedder,
        classifier: ModelName | None,
        backend: str,
    ) -> None:
        self._questions, self._path = questions, path
        self._model, self._backend = model, backend
        self._classifier = None if classifier is None else Selector(classifier, backend=backend)
        self._extractor = TripleExtractor(backend=backend)

    def __call__(self, method: str, queries: Sequence[Sequence[str]]) -> Iterator[np.ndarray]:
        """For each query, given as some wordings of it, every question's best score."""
        scores = iter(getattr(self, f"_{method}")([text for texts in queries for text in texts]))
        for texts in queries:
            yield np.max(list(islice(scores, len(texts))), axis=0).clip(0, 1)

    def _cosine(self, texts: list[str]) -> np.ndarray:
        # `einsum` leaves BLAS's threads asleep; spinning, they would slow the next encoding.
        vectors = self._embed(texts)
        return (
            np.einsum("qd,nd->qn", vectors, self._vectors)
            if len(texts) < 8
            else vectors @ self._vectors.T
        )

    def _margin(self, texts: list[str]) -> Iterator[np.ndarray]:
        """The cosine, less up to 0.1 unless it leads the runner-up's clearly."""
        for cosines in self._cosine(texts):
            runner_up = np.partition(cosines, -2)[-2] if len(cosines) > 1 else -1
            yield cosines - (_CLEAR_LEAD - (cosines - runner_up).clip(0, _CLEAR_LEAD)) / 2

    def _keywords(self, texts: list[str]) -> Iterator[np.ndarray]:
        """The F-measure of the two sets of keywords."""
        holders, sizes = self._keyword_index
        for words in self._keywords_of(texts):
            shared = np.zeros(len(sizes))
            for word in words:
                shared[holders.get(word, [])] += 1
            yield 2 * shared / np.maximum(sizes + len(words), 1)

    def _paraphrase(self, texts: list[str]) -> np.ndarray:
        assert self._classifier is not None
        places = [
            (row, n)
            for row, x in enumerate(self._cosine(texts))
            for n in best_of(x + 1, _SHORTLIST)
        ]
        logits = self._classifier.logits(
            [Pair(texts[row], self._questions[n]) for row, n in places]
        )
        scores = np.zeros((len(texts), len(self._questions)))
        scores[tuple(zip(*places, strict=True))] = probability(logits)
        return scores

    def _ensemble(self, texts: list[str]) -> Iterator[np.ndarray]:
        """The sum of each method's top three, over the number of methods."""
        methods: list[Callable[[list[str]], Any]] = [self._keywords, self._cosine]
        methods += [self._paraphrase] * (self._classifier is not None)
        for rows in zip(*(method(texts) for method in methods), strict=True):
            total = np.zeros(len(self._questions))
            for scores in rows:
                best = best_of(scores, _VOTES)
                total[best] += scores[best]
            yield total / len(rows)

    @cached_property
    def _embed(self) -> Embedder:
        model = self._model
        return model if isinstance(model, Embedder) else Embedder(model, backend=self._backend)

    @cached_property
    def _vectors(self) -> np.ndarray:
        return self._kept("vectors", self._embed.name, lambda: self._embed(self._questions))

    @cached_property
    def _keyword_index(self) -> tuple[dict[str, list[int]], np.ndarray]:
        def listed() -> np.ndarray:
            lines = ("\t".join(words) for words in self._keywords_of(self._questions))
            return np.frombuffer("\n".join(lines).encode(), dtype=np.uint8)

        lines = self._kept("keywords", pretrained("syntax"), listed).tobytes().decode().split("\n")
        holders = defaultdict(list)
        for n, line in enumerate(lines):
            for word in line.split("\t"):
                holders[word].append(n)
        return holders, np.array([line.count("\t") + bool(line) for line in lines])

    def _keywords_of(self, texts: list[str]) -> list[set[str]]:
        from ..openie.model import unparsed

        sentences = [unparsed(text, split_words(text)[:MOST_WORDS]) for text in texts]
        parsed = self._extractor.parser.analyse(filter(None, sentences))
        return [keywords(next(parsed)) if sentence else set() for sentence in sentences]

    def _kept(self, kind: str, maker: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        if self._path is None:
            return compute()

        def build(out: Path) -> None:
            out.chmod(0o700)
            np.save(out / "index.npy", compute())

        name = f"faq-{kind}-{fingerprint([str(self._path.absolute()), maker])}"
        folder = build_once(name, build, version=fingerprint([json.dumps(self._questions)]))
        return np.load(folder / "index.npy")
