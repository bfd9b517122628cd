"""How faithful each method is to the reader, and what it costs.

python benchmarks/explanations.py uqa-train.parquet --held-out --questions 60 --method lrp ...
python benchmarks/explanations.py uqa-validation.parquet --questions 300
"""

import random
import time
from collections import defaultdict

import numpy as np
import torch
import typer

from qari_hf import Explainer, Reader, load_questions
from qari_hf.apps.explaining import DEFAULT_METHOD
from qari_hf.explanations.methods import METHODS
from qari_hf.metrics.rationales import TOP_WORDS
from qari_hf.reader.sampling import hold_out


def score_without(
    reader: Reader, question: str, text: str, answer: str, words: list[tuple[int, int]]
) -> float:
    """The answer's score once these words are cut out of the text."""
    for start, end in sorted(words, reverse=True):
        text = text[:start] + text[end:]
    found = reader.ask(question, " ".join(text.split()), top_k=30, decline=False)
    return next((a.score for a in found if a.answer == " ".join(answer.split())), 0.0)


def main(
    data: str, questions: int = 300, held_out: bool = False, method: list[str] | None = None
) -> None:
    asked = load_questions(data)
    asked = [q for q in (hold_out(asked)[1] if held_out else asked) if q.answers]
    reader, rng = Reader(), random.Random(0)
    explainer, rows = Explainer(reader=reader), defaultdict(list)
    for q in rng.sample([q for q in asked if len(q.context) <= 3000], questions):
        subject, facts = explainer.subject(q.question, q.context)
        outside = [
            n for n, (a, b) in enumerate(subject.words) if b <= facts["start"] or a >= facts["end"]
        ]
        began = time.perf_counter()
        subject.chances(torch.ones(1, len(subject.words)))
        one_pass = time.perf_counter() - began
        for name in dict.fromkeys(["random", *(method or [DEFAULT_METHOD])]):
            began = time.perf_counter()
            relevance = METHODS[name](subject, rng.randrange(2**31))
            seconds = time.perf_counter() - began
            top = [
                subject.words[n] for n in sorted(outside, key=lambda n: -relevance[n])[:TOP_WORDS]
            ]
            fall = facts["score"] - score_without(
                reader, q.question, q.context, facts["answer"], top
            )
            rows[name].append((fall, seconds, one_pass))
    print("| Method | Mean fall in score | Falls more than at random | Seconds | Forward passes |")
    print("|---" * 5 + "|")
    for name, row in rows.items():
        fall, seconds, one_pass = np.array(row).T
        wins = np.mean(fall > np.array(rows["random"])[:, 0])
        cost = f"{seconds.mean():.2f} | {seconds.sum() / one_pass.sum():.1f}"
        print(f"| {name} | {fall.mean():.3f} | {wins:.1%} | {cost} |")


if __name__ == "__main__":
    typer.run(main)
