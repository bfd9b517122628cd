"""A reader on every evaluation set, clean and noisy, and how it declines.

python benchmarks/transfer.py DATA_FOLDER --model base
"""

import random
from dataclasses import replace
from pathlib import Path

import typer

from qari_hf import load_questions, score_answers
from qari_hf.reader.answering import Answerer
from qari_hf.reader.evaluation import evaluate_reader
from qari_hf.reader.sampling import misspelt, unrelated_pairs

NATIVE = "native-139/UQAD.json"
SETS = (
    NATIVE,
    "xquad-in-ur-dev.json",
    "mlqa-hi-dev.json",
    "xquad-hi.json",
    "xquad-in-ta-dev.json",
    "tydiqa-te-dev.json",
)
ARABIC = str.maketrans("یک", "يك")


def main(
    folder: Path,
    model: str = "base",
    backend: str = "auto",
    skim: bool = True,
    limit: int | None = None,
) -> None:
    answerer = Answerer.load(model, backend=backend, skim=skim)
    sets = {name: load_questions(folder / name)[:limit] for name in SETS}
    native, rng = sets[NATIVE], random.Random(0)
    sets["native, typos in a tenth of the words"] = [misspelt(q, rng) for q in native]
    sets["native, passage in Arabic letters"] = [
        replace(
            q,
            context=q.context.translate(ARABIC),
            answers=tuple(a.translate(ARABIC) for a in q.answers),
        )
        for q in native
    ]
    print(f"{model} on {answerer.description}\n")
    print("| Set | Questions | `squad_exact_match` | `squad_f1` | `f1` | Answered |")
    print("|---" * 6 + "|")
    for name, questions in sets.items():
        result = evaluate_reader(answerer, questions, decline=False)
        scores = score_answers(result.predictions, [q.answers for q in questions])
        answered = sum(d.null_score <= answerer.threshold for d in result.decoded) / len(questions)
        cells = " | ".join(f"{scores[key]:.1f}" for key in ("squad_exact_match", "squad_f1", "f1"))
        print(f"| {name} | {len(questions):,} | {cells} | {answered:.1%} |", flush=True)
    # The native passages come in runs on one subject, so the unrelated ones are taken from UQA.
    others = [replace(q, answers=()) for q in load_questions(folder / "uqa-validation.parquet")]
    unrelated = unrelated_pairs([*native, *others], len(native), rng)
    declined = evaluate_reader(answerer, unrelated).scores()["no_answer_accuracy"]
    print(f"\nNative questions put to unrelated passages: {declined:.1f}% declined.")


if __name__ == "__main__":
    typer.run(main)
