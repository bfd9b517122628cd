"""What each of QARI's ideas is worth: the paper's ablation table, with paired intervals.

    python benchmarks/ablations.py uqa-train.parquet --out runs/ablations

A short run spends most of its questions on learning the task at all, and how soon it does so swamps
any difference between variants. So one stock reader is warmed up first, and every variant goes on
from it. Each seed has questions of its own. After a kill, the same command goes on.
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
from speed import as_stock_reader

from qari_hf import QariForQuestionAnswering, load_questions
from qari_hf.data.questions import Question
from qari_hf.hub.decoding import Decoder
from qari_hf.hub.particles import URDU_PARTICLES, URDU_PHRASES
from qari_hf.hub.windows import check_choice
from qari_hf.metrics.confidence import paired_interval
from qari_hf.reader.answering import Answerer, Reading
from qari_hf.reader.evaluation import Evaluation
from qari_hf.reader.recipe import Recipe
from qari_hf.reader.sampling import hold_out, misspelt
from qari_hf.reader.training import train
from qari_hf.runtime.devices import best_device, fast_dtype
from qari_hf.runtime.folders import replacing_file, replacing_model

STOCK, STRIPPED = "none", "none-stripped"
# The adapter recipe on every device, without skim gates, which are no part of the paper.
RECIPE: dict[str, Any] = {
    "lora_rank": 32,
    "epochs": 1,
    "max_seq_len": 384,
    "crop_share": 0.85,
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
# No idea of the paper's, so it runs only when named.
EXTRA = {"none-int8": VARIANTS[STOCK] | {"precision": "int8"}}
COLUMNS = {
    "F1": ("clean", "f1"),
    "F1, noisy": ("noisy", "f1"),
    "Boundary drift, %": ("clean", "drift"),
}


def warm_up(recipe: Recipe, out: Path) -> Path:
    """Train the stock variant, and save it as the stock extractive reader that it is."""
    run, folder = out / "warm-up", out / "stock"
    if not folder.exists():
        train(replace(recipe, **VARIANTS[STOCK]), run, resume=True)
        ours = QariForQuestionAnswering.from_pretrained(run)
        with replacing_model(folder) as scratch:
            as_stock_reader(ours).save_pretrained(scratch)
            ours.get_tokenizer().save_pretrained(scratch)
        shutil.rmtree(run)
    return folder


def measure(config: Any, questions: list[Question], readings: list[Reading]) -> dict[str, Any]:
    """For each question, the F1 of the best span, and whether its boundary drifted."""
    decode = Decoder(config)
    found = Evaluation.of_reader(questions, [decode(*reading) for reading in readings], 1.0)
    drifted = {m.question.id for m in found.mistakes() if m.kind == "boundary drift"}
    return {"f1": found.f1s(), "drift": [100 * (q.id in drifted) for q in questions]}


def run_variant(name: str, recipe: Recipe, out: Path, sets: dict[str, list[Question]]) -> None:
    """Train one variant with one seed, and store its results in place of the model."""
    folder = out / f"{name}-{recipe.seed}"
    if folder.with_suffix(".json").exists():
        return
    train(replace(recipe, **(VARIANTS | EXTRA)[name]), folder, resume=True)
    answerer, device = Answerer.load(folder, backend="torch"), best_device()
    dtype = fast_dtype(device)
    with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        readings = {
            key: list(answerer.read((q.question, q.context) for q in questions))
            for key, questions in sets.items()
        }
    for row in (STRIPPED, STOCK) if name == STOCK else (name,):
        answerer.config.strip_particles = row == STRIPPED
        results = {key: measure(answerer.config, sets[key], readings[key]) for key in sets}
        with replacing_file(out / f"{row}-{recipe.seed}.json") as scratch:
            scratch.write_text(json.dumps(results))
    shutil.rmtree(folder)


def print_table(out: Path, names: list[str], seeds: int) -> None:
    def scores(name: str, text: str, kind: str) -> np.ndarray:
        files = (out / f"{name}-{seed}.json" for seed in range(seeds))
        return np.array([json.loads(file.read_bytes())[text][kind] for file in files])

    print("Each cell: the mean, then its difference from `none` with a 95% interval.\n")
    print(f"| Variant | {' | '.join(COLUMNS)} |\n|---{'|---' * len(COLUMNS)}|")
    for name in names:
        cells = []
        for column in COLUMNS.values():
            own = scores(name, *column)
            cells.append(f"{own.mean():.1f}, {paired_interval(own, scores(STOCK, *column))}")
        print(f"| {name} | {' | '.join(cells)} |")


def main(
    training: str,
    out: Annotated[Path, typer.Option()],
    scoring: Annotated[str | None, typer.Argument(help="Default: held-out articles.")] = None,
    encoder: str = "FacebookAI/xlm-roberta-base",
    shared: Annotated[int, typer.Option(help="Questions in the warm-up; 0 for none.")] = 8000,
    questions: Annotated[int, typer.Option(help="Questions for each variant and seed.")] = 2000,
    scored: int = 500,
    seeds: int = 3,
    batch_size: int = 16,
    jobs: Annotated[int, typer.Option(help="Runs at once, which share the cores.")] = 1,
    only: Annotated[list[str] | None, typer.Option(help="Variants besides the stock one.")] = None,
) -> None:
    names = list(dict.fromkeys([STOCK, *(only or VARIANTS)]))
    for name in names:
        check_choice("variant", name, [*VARIANTS, *EXTRA])
    rng = random.Random(0)
    apart = (
        load_questions(scoring) if scoring else hold_out(load_questions(training, training=True))[1]
    )
    clean = rng.sample([q for q in apart if q.answers], scored)
    sets = {"clean": clean, "noisy": [misspelt(q, rng) for q in clean]}
    out = out / f"{Path(encoder).name}-{Path(training).stem}-{batch_size}-{shared}"
    recipe = Recipe((training,), encoder, limit=shared, batch_size=batch_size, **RECIPE)
    if shared:
        recipe = replace(recipe, model=str(warm_up(recipe, out)))
    out /= f"{questions}-{Path(scoring or 'held-out').stem}-{scored}"
    recipes = [
        replace(recipe, seed=seed, skip=shared + seed * questions, limit=questions)
        for seed in range(seeds)
    ]
    threads = max(1, torch.get_num_threads() // jobs)
    with ProcessPoolExecutor(jobs, get_context("spawn"), torch.set_num_threads, (threads,)) as pool:
        for run in [pool.submit(run_variant, n, r, out, sets) for r in recipes for n in names]:
            run.result()
    print_table(out, [*names, STRIPPED], seeds)


if __name__ == "__main__":
    typer.run(main)
