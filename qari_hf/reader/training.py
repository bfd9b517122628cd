"""A whole training run: data, model, Trainer, calibration and the finished folder."""

import logging
import math
import random
import time
from pathlib import Path
from typing import Any

import numpy as np
from transformers import TrainingArguments, set_seed

from ..data.questions import Question, load_questions
from ..hub.windows import Windower
from ..runtime.training.cards import write_card
from ..runtime.training.runs import TEACHER_FILE, Run
from ..runtime.training.trainer import last_whole_checkpoint
from .calibration import FEWEST_QUESTIONS, calibrate_and_score, what_was_fitted
from .features import Feature, as_feature, labelled_windows
from .recipe import Recipe
from .sampling import cap_unanswerable, hold_out, misspelt, neighbouring_pairs, unrelated_pairs
from .starting import StartingPoint
from .teaching import teacher_logits
from .trainer import QariTrainer

_ABOUT = """\
# QARI reader

An extractive question-answering model on {encoder}.
Its answers are spans of the passage that it is given.

```python
from transformers import pipeline

qa = pipeline("question-answering", model="FOLDER_OR_HUB_ID", trust_remote_code=True)
qa(question="اقبال کہاں پیدا ہوئے؟", context="علامہ اقبال سیالکوٹ میں پیدا ہوئے۔")
```"""

logger = logging.getLogger(__name__)


def train(
    recipe: Recipe, out: Path, *, resume: bool = False, overwrite: bool = False
) -> dict[str, Any]:
    """Train a reader into `out`, and return its scores on held-out questions."""
    run = Run(recipe, out, resume=resume, overwrite=overwrite)
    if "scores" in run.record:
        return run.record["scores"]
    questions, held_out = _choose_questions(recipe)
    set_seed(recipe.seed)
    start = StartingPoint(recipe.model)
    full = recipe.resolved(on_cpu=run.on_cpu, adapter_rank=start.adapter_rank)
    model, tokenizer = start.load(full, run.device, run.dtype)
    windower = Windower(tokenizer, model.config, max_seq_len=full.max_seq_len or 0)
    run.begin(full)
    began = time.monotonic()
    with run.state.main_process_first():
        features = _features(questions, windower, full, out)
    if full.teacher:
        run.add_time(time.monotonic() - began)
    logger.info("Training on %d windows; %d questions are held out.", len(features), len(held_out))
    trainer = QariTrainer(
        model,
        _arguments(run, full.evaluations, len(features), len(held_out)),
        train_dataset=features,
        eval_dataset=[q for q in held_out if q.answers][: full.eval_size // 3 + 1] or None,
        processing_class=tokenizer,
        new_layer_boost=full.new_layer_boost,
        callbacks=[run],
    )
    trainer.train(last_whole_checkpoint(out))
    curve = [[e["step"], e["eval_f1"]] for e in trainer.state.log_history if "eval_f1" in e]
    with trainer.accelerator.autocast():
        scores = calibrate_and_score(trainer.answerer(), held_out)
    run.record |= {"questions": len(questions), "curve": curve, "scores": scores}

    def write(folder: Path) -> None:
        trainer.save_model(str(folder))
        write_card(
            folder,
            run,
            encoder=start.encoder_name,
            about=_ABOUT,
            trained_on=f"{len(questions):,} questions",
            earlier_card=start.card,
            fitted=what_was_fitted(model.config),
            pipeline_tag="question-answering",
        )

    return run.finish(write)


def _read(source: str, **options: Any) -> list[Question]:
    questions = load_questions(source, **options)
    questions.report.log()
    return list(questions)


def _choose_questions(recipe: Recipe) -> tuple[list[Question], list[Question]]:
    first, *others = (_read(source, split=recipe.split, training=True) for source in recipe.data)
    first, held_out = (first, _read(recipe.eval_data)) if recipe.eval_data else hold_out(first)
    if not any(q.answers for q in first):
        first, held_out = first + held_out, []
    questions = first + [question for other in others for question in other]
    # One order for every seed, so that --skip means "those that an earlier run has had".
    random.Random(0).shuffle(questions)
    questions = recipe.share_of(cap_unanswerable(questions, recipe.unanswerable_share))
    rng = random.Random(recipe.seed)
    questions += [
        *unrelated_pairs(questions, int(len(questions) * recipe.unrelated_share), rng),
        *neighbouring_pairs(questions, int(len(questions) * recipe.neighbour_share), rng),
    ]
    questions = [misspelt(q, rng) if rng.random() < recipe.noise_share else q for q in questions]
    held_out = cap_unanswerable(held_out, recipe.unanswerable_share)[: recipe.eval_size]
    return questions, held_out


def _features(
    questions: list[Question], windower: Windower, full: Recipe, out: Path
) -> list[Feature]:
    labelled = labelled_windows(
        questions, windower, crop_share=full.crop_share or 0, seed=full.seed
    )
    if full.teacher is None:
        return [as_feature(*item, windower) for item in labelled]
    items = list(labelled)
    logits = teacher_logits(full.teacher, [item[0] for item in items], windower, out / TEACHER_FILE)
    return [
        as_feature(*item, windower) | {"teacher_logits": np.asarray(row)}
        for item, row in zip(items, logits, strict=True)
    ]


def _arguments(run: Run, evaluations: int, windows: int, held_out: int) -> TrainingArguments:
    steps, per_epoch = run.steps(windows)
    judged = held_out > 0 and evaluations > 0
    # Within one epoch the last weights are the best, and a few questions could only mislead.
    choosing = judged and steps > per_epoch and held_out >= FEWEST_QUESTIONS
    interval = math.ceil(steps / max(evaluations, 1))
    return run.arguments(
        steps,
        eval_strategy="steps" if judged else "no",
        eval_steps=interval,
        save_steps=interval,
        load_best_model_at_end=choosing,
        metric_for_best_model="f1" if choosing else None,
    )
