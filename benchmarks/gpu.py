"""Answering and fp16 training on a GPU: QARI beside the stock reader on the same encoder.

    python benchmarks/gpu.py uqa-train.parquet

Only the encoder's config and tokenizer are read. Its weights are random, which changes no timing.
"""

import random
import tempfile
import time
from typing import Any

import numpy as np
import typer
from training_speed import StepTimes
from transformers import (
    AutoConfig,
    AutoModelForQuestionAnswering,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
)

from qari_hf import QariForQuestionAnswering, QariTrainer, load_questions
from qari_hf.data.questions import Question
from qari_hf.reader.answering import Answerer
from qari_hf.runtime.devices import best_device

BATCH, WARM_STEPS = 32, 10


def answering_rate(folder: str, questions: list[Question], size: int) -> float:
    """Questions a second, from text to decoded answers, `size` at a call."""
    answerer = Answerer.load(folder)
    pairs = [(q.question, q.context) for q in questions]
    for _ in ("warming", "timed"):
        began = time.perf_counter()
        for first in range(0, len(pairs), size):
            list(answerer.answer(pairs[first : first + size]))
    return len(pairs) / (time.perf_counter() - began)


def training_rate(trainer: Trainer) -> tuple[float, list[float]]:
    """Windows a second, and the logged losses."""
    trainer.add_callback(times := StepTimes())
    trainer.train()
    ends = times.ends[WARM_STEPS:]
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    if not np.isfinite(losses).all():
        raise SystemExit(f"The loss is not finite: {losses}")
    return BATCH * (len(ends) - 1) / (ends[-1] - ends[0]), losses


def main(
    data: str, encoder: str = "FacebookAI/xlm-roberta-base", questions: int = 2000, steps: int = 80
) -> None:
    asked = random.Random(0).sample([q for q in load_questions(data) if q.answers], questions)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    with tempfile.TemporaryDirectory() as scratch:
        folders = {"stock": f"{scratch}/stock", "QARI": f"{scratch}/qari"}
        stock = AutoModelForQuestionAnswering.from_config(AutoConfig.from_pretrained(encoder))
        stock.save_pretrained(folders["stock"])
        tokenizer.save_pretrained(folders["stock"])
        qari = QariForQuestionAnswering.from_encoder(folders["stock"])
        qari.save_pretrained(folders["QARI"])
        args = TrainingArguments(
            scratch,
            max_steps=steps,
            per_device_train_batch_size=BATCH,
            fp16=best_device().type == "cuda",
            logging_steps=WARM_STEPS,
            save_strategy="no",
        )
        ours = QariTrainer(qari, args, train_dataset=asked, max_seq_len=384)
        features: Any = ours.train_dataset
        trainers = {"stock": Trainer(stock, args, ours.data_collator, features), "QARI": ours}
        rows = []
        for name, folder in folders.items():
            batch = answering_rate(folder, asked, questions)
            single = answering_rate(folder, asked[: questions // 10], 1)
            rate, losses = training_rate(trainers[name])
            rows.append(
                f"| {name} | {batch:.0f} | {single:.0f} | {rate:.0f} "
                f"| {losses[0]:.2f} to {losses[-1]:.2f} |"
            )
    print("| | Batch, q/s | Single, q/s | fp16 training, windows/s | Loss |\n|---|---|---|---|---|")
    print("\n".join(rows))


if __name__ == "__main__":
    typer.run(main)
