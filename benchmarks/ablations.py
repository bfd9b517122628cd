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
import torch
import typer

from qari_hf import load_questions
from qari_hf.data.questions import Question
from qari_hf.hub.decoding import Decoder
from qari_hf.hub.particles import URDU_PARTICLES, URDU_PHRASES
from qari_hf.metrics.answers import compare
from qari_hf.metrics.breakdowns import error_kind
from qari_hf.metrics.confidence import paired_interval
from qari_hf.reader.answering import Answerer, Reading, best_text
from qari_hf.reader.recipe import Recipe
from qari_hf.reader.sampling import hold_out, misspelt
from qari_hf.reader.training import train
from qari_hf.runtime.devices import best_device, fast_dtype

STOCK, STRIPPED = "none", "none-stripped"
RECIPE: dict[str, Any] = {
    "lora_rank": 32,
    "epochs": 1,
    "max_seq_len": 384,
    "crop_share": 0.5,
    "skim": False,
    "evaluations": 0,
    "eval_size": 10,
}
VARIANTS: dict[str, dict[str, Any]] = {
    STOCK: {"settings": {"use_char_cnn": False, "contrastive_weight": 0}},
    "qari": {},
    "no-char-cnn": {"settings": {"use_char_cnn": False}},
    "no-contrastive": {"settings": {"contrastive_weight": 0}},
    "no-gate": {"settings": {"use_gate": False}},
    "product-scoring": {"settings": {"contrastive_scoring": "product"}},
    "open-gate": {"settings": {"gate_bias": 3.0}},
    "boosted": {"new_layer_boost": 5.0},
    "phrases": {"settings": {"particles": [*URDU_PARTICLES, *URDU_PHRASES]}},
}


def measure(config: Any, questions: list[Question], readings: list[Reading]) -> dict[str, Any]:
    """Per question: F1 on clean text, F1 on noisy text, and whether the boundary drifted.

    The first half of `questions` is clean, and the second the same with typos.
    """
    decode, half = Decoder(config), len(questions) // 2
    texts = [best_text(decode(*reading)) for reading in readings]
    f1s = [100 * compare(text, q.answers)[1] for text, q in zip(texts, questions, strict=True)]
    drift = [
        100 * (error_kind(text, q.answers, q.context) == "boundary drift")
        for text, q in zip(texts, questions[:half], strict=False)
    ]
    return {"clean": f1s[:half], "noisy": f1s[half:], "drift": drift}


def run_variant(name: str, recipe: Recipe, out: Path, scored: list[Question]) -> None:
    """Train one variant with one seed, and store its results in place of the model."""
    folder, file = out / f"{name}-{recipe.seed}", out / f"{name}-{recipe.seed}.json"
    if file.exists():
        return
    train(replace(recipe, **VARIANTS[name]), folder, resume=True)
    answerer, device = Answerer.load(folder, backend="torch"), best_device()
    dtype = fast_dtype(device)
    with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        readings = list(answerer.read((q.question, q.context) for q in scored))
    result = measure(answerer.config, scored, readings)
    if name == STOCK:
        answerer.config.strip_particles = True
        stripped = measure(answerer.config, scored, readings)
        (out / f"{STRIPPED}-{recipe.seed}.json").write_text(json.dumps(stripped))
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
            pool.submit(run_variant, name, replace(recipe, seed=seed), out, clean + noisy)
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
