"""What each of QARI's ideas is worth: the paper's ablation table, with paired intervals.

    python benchmarks/ablations.py uqa-train.parquet --out runs/ablations

Run it again after a kill and it goes on where it stopped.
"""

import json
import random
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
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
from qari_hf.reader.sampling import hold_out, misspelt
from qari_hf.reader.training import train

STOCK, STRIPPED = "none", "none-stripped"
RECIPE: dict[str, Any] = {
    "lora_rank": 32,
    "epochs": 1,
    "max_seq_len": 384,
    "crop_share": 0.5,
    "skim": False,
    "evaluations": 0,
    "eval_size": 100,
}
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


def run_variant(name: str, recipe: Recipe, out: Path, scored: tuple[Any, Any]) -> None:
    """Train one variant with one seed, and store its results in place of the model."""
    folder, file = out / f"{name}-{recipe.seed}", out / f"{name}-{recipe.seed}.json"
    if file.exists():
        return
    train(replace(recipe, settings=VARIANTS[name]), folder, resume=True)
    answerer = Answerer.load(folder, backend="torch")
    result = measure(answerer, *scored)
    if name == STOCK:
        answerer.config.strip_particles = True
        answerer.decode = Decoder(answerer.config)
        (out / f"{STRIPPED}-{recipe.seed}.json").write_text(json.dumps(measure(answerer, *scored)))
    file.write_text(json.dumps(result))
    shutil.rmtree(folder)


def main(
    training: str,
    out: Annotated[Path, typer.Option()],
    scoring: Annotated[str | None, typer.Argument(help="Default: held-out articles.")] = None,
    encoder: str = "FacebookAI/xlm-roberta-base",
    questions: int = 8000,
    scored: int = 1000,
    seeds: int = 3,
    batch_size: int = 16,
    jobs: Annotated[int, typer.Option(help="Runs at once; one leaves a GPU mostly idle.")] = 1,
    only: Annotated[list[str] | None, typer.Option(help="Variants besides the stock one.")] = None,
) -> None:
    rng = random.Random(0)
    apart = (
        load_questions(scoring) if scoring else hold_out(load_questions(training, training=True))[1]
    )
    clean = rng.sample([q for q in apart if q.answers], scored)
    noisy = [misspelt(q, rng) for q in clean]
    names = [name for name in VARIANTS if not only or name in (STOCK, *only)]
    out = out / f"{Path(encoder).name}-{questions}-{scored}"
    # The adapter recipe on every device, without skim gates, which are no part of the paper.
    recipe = Recipe((training,), encoder, limit=questions, batch_size=batch_size, **RECIPE)
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        runs = [
            pool.submit(run_variant, name, replace(recipe, seed=seed), out, (clean, noisy))
            for seed in range(seeds)
            for name in names
        ]
        for run in runs:
            run.result()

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
