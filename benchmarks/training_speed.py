"""Questions per second in training: the CPU recipe beside a stock fine-tune with `run_qa` settings.

python benchmarks/training_speed.py uqa-train.parquet
"""

import json
import random
import tempfile
import time
from pathlib import Path
from typing import Any

import typer
from transformers import (
    AutoModelForQuestionAnswering,
    AutoTokenizer,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)

from qari_hf import load_questions
from qari_hf.reader.recipe import Recipe
from qari_hf.reader.training import train
from qari_hf.runtime.training.runs import RUN_FILE

ENCODER = "FacebookAI/xlm-roberta-base"
STOCK_BATCH = 12


class StepTimes(TrainerCallback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_step_end(self, *args: Any, **kwargs: Any) -> None:
        self.ends.append(time.perf_counter())


def stock_rate(data: str, steps: int, folder: Path) -> float:
    """float32, every weight, padded to 384. The first step is not counted, nor second windows."""
    questions = random.Random(0).sample(load_questions(data), STOCK_BATCH * (steps + 1))
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    features = [
        {
            **tokenizer(
                q.question, q.context, truncation=True, max_length=384, padding="max_length"
            ),
            "start_positions": 0,
            "end_positions": 0,
        }
        for q in questions
    ]
    args = TrainingArguments(
        folder, per_device_train_batch_size=STOCK_BATCH, num_train_epochs=1, save_strategy="no"
    )
    times = StepTimes()
    model = AutoModelForQuestionAnswering.from_pretrained(ENCODER)
    Trainer(model, args, train_dataset=features, callbacks=[times]).train()
    return STOCK_BATCH * steps / (times.ends[-1] - times.ends[0])


def main(data: str, questions: int = 800, stock_steps: int = 2) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "ours")
        train(Recipe((data,), ENCODER, limit=questions, evaluations=0, eval_size=10), out)
        run = json.loads((out / RUN_FILE).read_bytes())
        ours = run["questions"] / run["seconds"]
        stock = stock_rate(data, stock_steps, Path(scratch, "stock"))
    print(f"stock {stock:.2f} questions/s, qari train {ours:.1f}: {ours / stock:.1f}x")


if __name__ == "__main__":
    typer.run(main)
