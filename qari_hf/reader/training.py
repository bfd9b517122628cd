"""A whole training run: data, model, Trainer, calibration and the finished folder."""

import json
import logging
import math
import random
import shutil
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import TrainerCallback, TrainingArguments, set_seed

from ..data.questions import Question, load_questions
from ..hub.windows import Windower
from ..runtime.devices import best_device, fast_dtype
from ..runtime.folders import check_writable, replacing_file, replacing_model
from .calibration import FEWEST_QUESTIONS, calibrate
from .card import write_card
from .evaluation import Evaluation
from .features import Feature, as_feature, labelled_windows
from .recipe import Recipe
from .sampling import cap_unanswerable, hold_out, misspelt, neighbouring_pairs, unrelated_pairs
from .starting import StartingPoint
from .teaching import teacher_logits
from .trainer import QariTrainer, last_whole_checkpoint

RUN_FILE = "qari_run.json"
_WORK_FILES = ("teacher-logits.f16",)
_PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

logger = logging.getLogger(__name__)


def train(
    recipe: Recipe, out: Path, *, resume: bool = False, overwrite: bool = False
) -> dict[str, Any]:
    """Train a reader into `out`, and return its scores on held-out questions."""
    device = best_device()
    dtype = _precision(recipe.precision, device)
    # This joins the other processes, if any, so that each looks at `out` before the first writes.
    state = TrainingArguments(use_cpu=device.type == "cpu", report_to="none").distributed_state
    assert state is not None
    run = _earlier_run(out, recipe) if resume else None
    if run is None:
        hint = " To go on with its run, pass --resume." * (out / RUN_FILE).exists()
        check_writable(out, overwrite=overwrite, remedy=hint)
    elif "scores" in run:
        logger.info("The run in %s has already finished.", out)
        return run["scores"]
    questions, held_out = _choose_questions(recipe)
    set_seed(recipe.seed)
    start = StartingPoint(recipe.model)
    full = recipe.resolved(on_cpu=device.type == "cpu", adapter_rank=start.adapter_rank)
    model, tokenizer = start.load(full, device, dtype)
    windower = Windower(tokenizer, model.config, max_seq_len=full.max_seq_len or 0)
    state.wait_for_everyone()
    if run is None:
        run = {"asked": asdict(recipe), "recipe": asdict(full), "seconds": 0.0}
        if state.is_main_process:
            _begin(out, run)
    state.wait_for_everyone()
    with state.main_process_first():
        features = _features(questions, windower, full, out)
    logger.info("Training on %d windows; %d questions are held out.", len(features), len(held_out))
    args = _arguments(full, out, len(features), state.num_processes, dtype, len(held_out))
    trainer = QariTrainer(
        model,
        args,
        train_dataset=features,
        eval_dataset=[q for q in held_out if q.answers][: full.eval_size // 3 + 1] or None,
        processing_class=tokenizer,
        callbacks=[_Checkpoints(full.save_steps, out, run)],
    )
    trainer.train(last_whole_checkpoint(out))
    run["questions"] = len(questions)
    run["curve"] = [[e["step"], e["eval_f1"]] for e in trainer.state.log_history if "eval_f1" in e]
    run["scores"] = _calibrate_and_score(trainer, held_out)
    if state.is_main_process:
        with replacing_model(out) as scratch:
            trainer.save_model(str(scratch))
            write_card(scratch, run, model.config, start.card, device, dtype)
        _write_run(out, run)
    state.wait_for_everyone()
    return run["scores"]


def _precision(name: str, device: torch.device) -> torch.dtype:
    if name == "auto":
        return fast_dtype(device)
    if name not in _PRECISIONS:
        raise ValueError(f"The precision must be auto or one of {', '.join(_PRECISIONS)}.")
    if name == "fp16" and device.type == "cpu":
        raise ValueError("fp16 training needs a GPU. On a CPU, use --precision auto.")
    return _PRECISIONS[name]


def _earlier_run(out: Path, recipe: Recipe) -> dict[str, Any] | None:
    if not (out / RUN_FILE).is_file():
        return None
    run = json.loads((out / RUN_FILE).read_bytes())
    asked = json.loads(json.dumps(asdict(recipe)))
    if changed := [name for name, value in run["asked"].items() if asked.get(name) != value]:
        raise ValueError(
            f"The run in {out} began with {changed[0]} = {run['asked'][changed[0]]}. Resume it "
            "with the same settings, or name another folder."
        )
    return run


def _begin(out: Path, run: dict[str, Any]) -> None:
    for old in out.glob("checkpoint-[0-9]*"):
        shutil.rmtree(old)
    for name in _WORK_FILES:
        (out / name).unlink(missing_ok=True)
    _write_run(out, run)


def _write_run(out: Path, run: dict[str, Any]) -> None:
    with replacing_file(out / RUN_FILE) as scratch:
        scratch.write_text(json.dumps(run, ensure_ascii=False, indent=1), encoding="utf-8")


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
    questions = cap_unanswerable(questions, recipe.unanswerable_share)[recipe.skip :][
        : recipe.limit
    ]
    if not questions:
        raise ValueError("--skip leaves no questions to train on.")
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
    logits = teacher_logits(
        full.teacher, [item[0] for item in items], windower, out / _WORK_FILES[0]
    )
    return [
        as_feature(*item, windower) | {"teacher_logits": np.asarray(row)}
        for item, row in zip(items, logits, strict=True)
    ]


def _arguments(
    full: Recipe, out: Path, windows: int, processes: int, dtype: torch.dtype, held_out: int
) -> TrainingArguments:
    per_epoch = math.ceil(windows / (full.batch_size * full.accumulation * processes))
    steps = full.max_steps or math.ceil(per_epoch * (full.epochs or 1))
    judged = held_out > 0 and full.evaluations > 0
    # Within one epoch the last weights are the best, and a few questions could only mislead.
    choosing = judged and steps > per_epoch and held_out >= FEWEST_QUESTIONS
    interval = math.ceil(steps / max(full.evaluations, 1))
    on_cpu = best_device().type == "cpu"
    return TrainingArguments(
        output_dir=str(out),
        max_steps=steps,
        per_device_train_batch_size=full.batch_size,
        gradient_accumulation_steps=full.accumulation,
        learning_rate=full.learning_rate or 0,
        warmup_steps=min(steps // 10, 150 if full.lora_rank else steps),
        weight_decay=0.01,
        optim="adamw_torch_fused",
        bf16=dtype == torch.bfloat16,
        fp16=dtype == torch.float16,
        use_cpu=on_cpu,
        dataloader_pin_memory=not on_cpu,
        train_sampling_strategy="group_by_length",
        eval_strategy="steps" if judged else "no",
        eval_steps=interval,
        save_steps=interval,
        save_total_limit=2,
        load_best_model_at_end=choosing,
        metric_for_best_model="f1" if choosing else None,
        logging_steps=max(1, min(100, steps // 10)),
        disable_tqdm=False,
        seed=full.seed,
        report_to="none",
    )


class _Checkpoints(TrainerCallback):
    """Saves between evaluations too, and adds up the training time over resumed runs."""

    def __init__(self, every: int, out: Path, run: dict[str, Any]) -> None:
        self.every, self.out, self.run = every, out, run
        self.began = time.monotonic() - run["seconds"]

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.run["seconds"] = time.monotonic() - self.began
        control.should_save |= state.global_step % self.every == 0

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.is_world_process_zero:
            _write_run(self.out, self.run)


def _calibrate_and_score(trainer: QariTrainer, held_out: list[Question]) -> dict[str, Any]:
    if not held_out:
        logger.warning("There are too few passages to hold any out, so there are no scores.")
        return {"count": 0}
    unrelated = unrelated_pairs(held_out, len(held_out) // 5, random.Random(0))
    pairs = ((q.question, q.context) for q in held_out + unrelated)
    with trainer.accelerator.autocast():
        readings = list(trainer.answerer().read(pairs))
    own, others = readings[: len(held_out)], readings[len(held_out) :]
    if not calibrate(trainer.answerer().config, held_out, own):
        logger.warning("Too few questions are held out to fit the reader's confidence anew.")
    answerer = trainer.answerer()
    decoded = [answerer.decode(*reading) for reading in own]
    scores = Evaluation.of_reader(held_out, decoded, answerer.threshold).scores()
    declined = [answerer.decode(*reading).null_score > answerer.threshold for reading in others]
    return scores | {"unrelated_declined": 100 * float(np.mean(declined)) if declined else None}
