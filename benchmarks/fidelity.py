"""What int8 and skimming cost: the default path beside float32 torch, on the same questions.

python benchmarks/fidelity.py uqa-validation.parquet mlqa-hi-dev.json tydiqa-te-dev.json
"""

import random
from pathlib import Path

import numpy as np
import typer

from qari_hf import load_questions
from qari_hf.metrics.confidence import paired_interval
from qari_hf.reader.answering import Answerer
from qari_hf.reader.evaluation import evaluate_reader


def main(data: list[Path], model: str = "base", questions: int = 300) -> None:
    answerers = [Answerer.load(model, backend=backend) for backend in ("auto", "torch")]
    print("| Set | Questions | F1, float32 | Change on the default path (95% interval) |")
    print("|---" * 4 + "|")
    for path in data:
        asked = [q for q in load_questions(path) if q.answers]
        asked = random.Random(0).sample(asked, min(questions, len(asked)))
        fast, exact = (np.array(evaluate_reader(a, asked, decline=False).f1s()) for a in answerers)
        change = paired_interval(fast, exact)
        print(f"| {path.name} | {len(asked)} | {exact.mean():.1f} | {change} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
