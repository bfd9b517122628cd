"""What a trained reader gets from its character branch: F1 with it, and with all words alike.

python benchmarks/characters.py uqa-validation.parquet --model base
"""

import random
from pathlib import Path

import numpy as np
import typer

from qari_hf import load_questions
from qari_hf.data.questions import Question
from qari_hf.metrics.confidence import paired_interval
from qari_hf.reader.answering import Answerer
from qari_hf.reader.evaluation import evaluate_reader
from qari_hf.reader.sampling import misspelt
from qari_hf.runtime.backends import torch_backend
from qari_hf.runtime.devices import best_device, fast_dtype
from qari_hf.runtime.loading import load_model, load_tokenizer
from qari_hf.runtime.locating import resolve


def main(data: Path, model: str = "base", questions: int = 500) -> None:
    rng = random.Random(0)
    clean = rng.sample([q for q in load_questions(data) if q.answers], questions)
    source, device = resolve(model), best_device()
    reader = load_model(source, dtype=fast_dtype(device)).to(device)
    answerer = Answerer(torch_backend(reader, load_tokenizer(source)))

    def f1s(asked: list[Question]) -> np.ndarray:
        return np.array(evaluate_reader(answerer, asked, decline=False).f1s())

    print("| Text | F1 | Change without the characters (95% interval) |\n|---|---|---|")
    for name, asked in (("clean", clean), ("noisy", [misspelt(q, rng) for q in clean])):
        whole = f1s(asked)
        # The mean keeps the offset that the later layers expect, and says nothing of the word.
        with reader.char_cnn.register_forward_hook(
            lambda layer, inputs, words: words.mean(dim=0).expand_as(words)
        ):
            change = paired_interval(f1s(asked), whole)
        print(f"| {name} | {whole.mean():.1f} | {change} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
