"""Questions per second in training: the CPU recipe beside a stock fine-tune with `run_qa` settings.

python benchmarks/training_speed.py uqa-train.parquet
"""

import json
import random
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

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
from qari_hf.runtime.training import runs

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


def our_rate(data: str, questions: int, precision: str) -> float:
    recipe = Recipe(
        (data,), ENCODER, precision=precision, limit=questions, evaluations=0, eval_size=10
    )
    with tempfile.TemporaryDirectory() as out:
        train(recipe, Path(out))
        run = json.loads(Path(out, runs.RUN_FILE).read_bytes())
    return run["questions"] / run["seconds"]


def main(
    data: str,
    questions: int = 800,
    stock_steps: int = 2,
    precision: Annotated[list[str] | None, typer.Option(help="Give it once for each.")] = None,
) -> None:
    rates = {name: our_rate(data, questions, name) for name in precision or ["auto"]}
    with tempfile.TemporaryDirectory() as scratch:
        stock = stock_rate(data, stock_steps, Path(scratch))
    print(f"stock: {stock:.2f} questions/s")
    for name, rate in rates.items():
        print(f"qari train --precision {name}: {rate:.1f} questions/s, {rate / stock:.1f}x")


if __name__ == "__main__":
    typer.run(main)
