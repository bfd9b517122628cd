"""Choosing the questions that a run trains on, and those it is judged on."""

import random
from collections.abc import Sequence
from dataclasses import replace

from ..data.questions import Question
from ..runtime.training.holding_out import digest, hold_out_groups
from ..text.noise import misspell

_FEWEST_GROUPS = 10
_NEIGHBOURS_TRIED = 6
# Two passages sharing this much of their words are two wordings of one passage.
_SAME_PASSAGE = 0.35
_TYPO_RATE = 0.1


def hold_out(questions: Sequence[Question]) -> tuple[list[Question], list[Question]]:
    """Split off whole articles, or whole passages if there are few articles.

    The choice depends on the data alone, so every run and seed holds out the same questions.
    """
    by_article = len({q.group for q in questions}) >= _FEWEST_GROUPS
    keys = [(by_article and q.group) or q.context for q in questions]
    kept, apart = hold_out_groups(questions, keys)
    return kept, sorted(apart, key=lambda q: digest(q.id))


def cap_unanswerable(questions: Sequence[Question], share: float) -> list[Question]:
    """Keep the first unanswerable questions, up to `share` of the result, evenly spread."""
    answerable = [q for q in questions if q.answers]
    room = len(questions) if share >= 1 else int(len(answerable) * share / (1 - share))
    unanswerable = [q for q in questions if not q.answers][:room]
    placed = [(i / len(part), q) for part in (answerable, unanswerable) for i, q in enumerate(part)]
    return [q for _, q in sorted(placed, key=lambda item: item[0])]


def unrelated_pairs(
    questions: Sequence[Question], count: int, rng: random.Random
) -> list[Question]:
    """Up to `count` answerable questions, each put to a passage from another article."""
    answerable = [q for q in questions if q.answers]
    pairs = []
    for question in rng.sample(answerable, min(count, len(answerable))):
        for other in rng.choices(questions, k=20):
            same_article = bool(question.group) and question.group == other.group
            if not same_article and not any(text in other.context for text in question.answers):
                pairs.append(Question(f"{question.id}/unrelated", question.question, other.context))
                break
    return pairs


def neighbouring_pairs(
    questions: Sequence[Question], count: int, rng: random.Random
) -> list[Question]:
    """Up to `count` answerable questions, each put to another passage of its own article.

    Of a few passages the one sharing most words with the question is taken, as a search would.
    """
    articles: dict[str, list[str]] = {}
    for question in questions:
        articles.setdefault(question.group, []).append(question.context)
    answerable = [q for q in questions if q.answers and q.group]
    pairs = []
    for question in rng.sample(answerable, min(count, len(answerable))):
        asked, own = set(question.question.split()), set(question.context.split())
        others = {
            context: len(asked & words)
            for context in rng.choices(articles[question.group], k=_NEIGHBOURS_TRIED)
            if len(own & (words := set(context.split()))) < _SAME_PASSAGE * len(own | words)
            and not any(text in context for text in question.answers)
        }
        if others:
            context = max(others, key=others.__getitem__)
            pairs.append(Question(f"{question.id}/neighbour", question.question, context))
    return pairs


def misspelt(question: Question, rng: random.Random, rate: float = _TYPO_RATE) -> Question:
    """The question and its passage with typos, and the answer as the passage now spells it."""
    text = misspell(question.question, rate, rng)
    if rng.random() < 0.5:
        text = text.rstrip("؟? ") or text
    start, end = question.span or (0, 0)
    before, answer, after = (
        misspell(part, rate, rng)
        for part in (question.context[:start], question.context[start:end], question.context[end:])
    )
    if question.span is None:
        return replace(question, question=text, context=after)
    if before[-1:].isalpha() and question.context[start - 1].isspace():
        before += " "
    return replace(
        question,
        question=text,
        context=before + answer + after,
        answers=(answer, *question.answers),
        span=(len(before), len(before) + len(answer)),
    )
