"""Scoring the selector beside its baselines, the FAQ bot's matchers, and generated answers."""

import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ..data.selections import Selection
from ..generation.prompts import Chat, answers_it, judge
from ..generation.similarity import sts_mute
from ..metrics.generation import mean_rouge
from ..metrics.ranking import score_rankings
from ..metrics.selection import score_selection, threshold_curve
from ..retrieval.bm25 import bm25_scores, build_postings
from ..retrieval.overlap import Overlap
from ..runtime.encoders import Embedder
from ..text.sentences import terms
from .faq import Faq
from .reader import Reader

Rate = Callable[[str, Sequence[str]], Any]
"""Gives each of a question's paragraphs a score from 0 to 1."""


def baselines(chat: Chat | None, backend: str) -> dict[str, Rate]:
    """TF-IDF, BM25 as a share of the best, LaBSE's cosine, and any chat model's yes or no."""
    embed = Embedder(backend=backend)
    vectors = lru_cache(maxsize=256)(embed)

    def bm25(question: str, texts: Sequence[str]) -> np.ndarray:
        scores = bm25_scores(build_postings(texts), question, len(texts))
        return scores / (scores.max() or 1)

    found: dict[str, Rate] = {
        "tfidf": lambda question, texts: Overlap(texts)(question),
        "bm25": bm25,
        "embeddings": lambda question, texts: vectors(tuple(texts)) @ embed([question])[0],
    }
    if chat is not None:
        found["llm"] = lambda question, texts: [float(answers_it(chat, question, t)) for t in texts]
    return found


def compare_selectors(
    selections: Sequence[Selection], selector: Rate, others: Mapping[str, Rate]
) -> dict[str, Any]:
    """The selector's scores and threshold curve, and the others' scores."""
    labels = [[n in s.chosen for n in range(len(s.paragraphs))] for s in selections]
    own, *rest = (
        [rate(s.question, s.paragraphs) for s in tqdm(selections, desc=name, disable=None)]
        for name, rate in {"selector": selector, **others}.items()
    )
    result = score_selection(own, labels) | {"thresholds": threshold_curve(own, labels)}
    beside = {name: score_selection(x, labels) for name, x in zip(others, rest, strict=True)}
    return result | ({"baselines": beside} if beside else {})


def score_faq(bot: Faq, judged: Mapping[str, Sequence[str]], method: str) -> dict[str, float]:
    """The top three's measures with declining off; `first` is how often the best is right."""
    in_bank = Counter(tuple(terms(entry.question)) for entry in bot.entries)
    right = [{tuple(terms(question)) for question in questions} for questions in judged.values()]
    counts = [sum(in_bank[key] for key in keys) for keys in right]
    if 0 in counts:
        raise ValueError(
            f"The bank lacks the question that matches {list(judged)[counts.index(0)]!r}."
        )
    replies = bot.respond(list(judged), top_k=3, min_score=0, method=method)
    hits = [
        [tuple(terms(match.question)) in keys for match in reply.matches]
        for reply, keys in zip(replies, right, strict=True)
    ]
    return {"first": score_rankings(hits, counts, 1)["success_rate"]} | score_rankings(hits, counts)


def generated_answers(reader: Reader, selections: Sequence[Selection], retriever: str) -> list[str]:
    """What the reader's generator writes for each question, given its whole article."""
    found = (
        reader.ask(s.question, "\n\n".join(s.paragraphs), mode="generate", retriever=retriever)
        for s in tqdm(selections, desc=retriever, unit=" questions", disable=None)
    )
    return [answers[0].answer if answers else "" for answers in found]


def score_generated(
    answers: Sequence[str], selections: Sequence[Selection], encoders: Sequence[str]
) -> dict[str, Any]:
    """ROUGE, and STS-MuTe with these sentence encoders."""
    references = [selection.references for selection in selections]
    scores = {"count": len(answers)} | mean_rouge(answers, references)
    return scores | sts_mute(answers, [given[0] for given in references], encoders)


def preferences(
    chat: Chat, selections: Sequence[Selection], answers: Mapping[str, Sequence[str]]
) -> dict[str, float]:
    """Of two systems' answers, the share of questions on which a judge prefers each."""
    rng, names = random.Random(0), list(answers)
    verdicts = [
        judge(chat, s.question, s.references[0], (first, second), rng) if first != second else None
        for s, first, second in zip(selections, *answers.values(), strict=True)
    ]
    places = {names[0]: 0, names[1]: 1, "neither": None}
    return {name: 100 * verdicts.count(place) / len(verdicts) for name, place in places.items()}
