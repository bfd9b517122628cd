"""What each of QARI's ideas is worth: the paper's ablation table, with paired intervals.

    python benchmarks/ablations.py uqa-train.parquet uqa-validation.parquet --out runs/ablations

Run it again after a kill and it goes on where it stopped.
"""

import json
import random
import shutil
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from qari_hf import load_questions
from qari_hf.data.questions import Question
from qari_hf.hub.decoding import Decoder
from qari_hf.hub.particles import URDU_PARTICLES, URDU_PHRASES
from qari_hf.metrics.answers import compare
from qari_hf.metrics.confidence import paired_interval
from qari_hf.reader.answering import Answerer
from qari_hf.reader.evaluation import evaluate_reader
from qari_hf.reader.recipe import Recipe
from qari_hf.reader.sampling import misspelt
from qari_hf.reader.training import train

STOCK, STRIPPED = "none", "none-stripped"
VARIANTS: dict[str, dict[str, Any]] = {
    STOCK: {"use_char_cnn": False, "contrastive_weight": 0},
    "qari": {},
    "no-char-cnn": {"use_char_cnn": False},
    "no-contrastive": {"contrastive_weight": 0},
    "no-gate": {"use_gate": False},
    "product-scoring": {"contrastive_scoring": "product"},
    "open-gate": {"gate_bias": 3.0},
    "phrases": {"particles": [*URDU_PARTICLES, *URDU_PHRASES]},
}


def measure(answerer: Answerer, clean: list[Question], noisy: list[Question]) -> dict[str, Any]:
    """Per question: F1 on clean text, F1 on noisy text, and whether the boundary drifted."""
    results = [evaluate_reader(answerer, questions, decline=False) for questions in (clean, noisy)]
    f1s = [
        [100 * compare(p, q.answers)[1] for p, q in zip(r.predictions, r.questions, strict=True)]
        for r in results
    ]
    drifted = {m.question.id for m in results[0].mistakes() if m.kind == "boundary drift"}
    return {"clean": f1s[0], "noisy": f1s[1], "drift": [100 * (q.id in drifted) for q in clean]}


def main(
    training: str,
    scoring: str,
    out: Annotated[Path, typer.Option()],
    encoder: str = "FacebookAI/xlm-roberta-base",
    questions: int = 8000,
    scored: int = 1000,
    seeds: int = 3,
    only: Annotated[list[str] | None, typer.Option(help="Variants besides the stock one.")] = None,
) -> None:
    rng = random.Random(0)
    clean = rng.sample([q for q in load_questions(scoring) if q.answers], scored)
    noisy = [misspelt(q, rng) for q in clean]
    names = [name for name in VARIANTS if not only or name in (STOCK, *only)]
    out = out / f"{Path(encoder).name}-{questions}-{scored}"
    for seed, name in ((seed, name) for seed in range(seeds) for name in names):
        folder, file = out / f"{name}-{seed}", out / f"{name}-{seed}.json"
        if file.exists():
            continue
        # Without skim gates, which are no part of the paper.
        options: dict[str, Any] = {"skim": False, "evaluations": 0, "eval_size": 100}
        recipe = Recipe(
            (training,), encoder, limit=questions, seed=seed, settings=VARIANTS[name], **options
        )
        train(recipe, folder, resume=True)
        answerer = Answerer.load(folder, backend="torch")
        result = measure(answerer, clean, noisy)
        if name == STOCK:
            answerer.config.strip_particles = True
            answerer.decode = Decoder(answerer.config)
            (out / f"{STRIPPED}-{seed}.json").write_text(
                json.dumps(measure(answerer, clean, noisy))
            )
        file.write_text(json.dumps(result))
        shutil.rmtree(folder)

    def table(name: str, key: str) -> np.ndarray:
        files = (out / f"{name}-{seed}.json" for seed in range(seeds))
        return np.array([json.loads(file.read_bytes())[key] for file in files])

    print("Each cell: the mean, then its difference from `none` with a 95% interval.\n")
    print("| Variant | F1 | F1, noisy | Boundary drift, % |\n|---|---|---|---|")
    for name in (*names, STRIPPED):
        cells = []
        for key in ("clean", "noisy", "drift"):
            mean, low, high = paired_interval(table(name, key), table(STOCK, key))
            cells.append(f"{table(name, key).mean():.1f}, {mean:+.1f} ({low:+.1f} to {high:+.1f})")
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    typer.run(main)
