"""What a chat model is asked, and how its replies are read."""

import random
from collections.abc import Callable, Sequence

import regex

Messages = list[dict[str, str]]
Chat = Callable[[Messages, int], str]
"""Gives the reply to some messages, of at most so many tokens."""

NO_ANSWER = "NO ANSWER"
_THINKING = regex.compile(r"(?s)\A.*?</think>")


def _asking(text: str) -> Messages:
    # Some chat templates have no system role.
    return [{"role": "user", "content": text}]


def answer_prompt(question: str, passages: Sequence[str]) -> Messages:
    """Ask for an answer from these passages alone."""
    context = "\n\n".join(passages)
    return _asking(
        f"Context:\n{context}\n\nUsing only that context, answer the question below in the "
        f"question's own language. If the context does not answer it, reply {NO_ANSWER}.\n\n"
        f"Question: {question}"
    )


def read_answer(reply: str) -> str:
    """The answer in a reply, or "" if the model declined."""
    reply = _THINKING.sub("", reply).strip()
    return "" if reply.upper().lstrip("*\"' ").startswith(NO_ANSWER) else reply


def answers_it(chat: Chat, question: str, paragraph: str) -> bool:
    """Whether the model says that the paragraph answers the question."""
    prompt = (
        f"Paragraph:\n{paragraph}\n\nDoes it answer this question? {question}\n\nSay yes or no."
    )
    return bool(regex.match(r"\W*yes", read_answer(chat(_asking(prompt), 4)), regex.IGNORECASE))


def judge(
    chat: Chat, question: str, reference: str, answers: tuple[str, str], rng: random.Random
) -> int | None:
    """Which of two answers, 0 or 1, the model finds closer to the reference; None if it names none.

    They are shown in a random order, since models favour one place.
    """
    order = rng.sample(range(2), 2)
    prompt = (
        f"Question: {question}\n\nReference answer: {reference}\n\nOption 1: {answers[order[0]]}"
        f"\n\nOption 2: {answers[order[1]]}\n\nWhich option is closer to the reference? Say 1 or 2."
    )
    named = set(regex.findall(r"\b[12]\b", read_answer(chat(_asking(prompt), 8))))
    return order[int(named.pop()) - 1] if len(named) == 1 else None
