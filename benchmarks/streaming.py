"""The peak memory of `qari predict` as its file grows.

    python benchmarks/streaming.py uqa-validation.parquet --rows 10000 --rows 1000000

Each row has its own id, question and passage: a stretch of a real passage, with the row's number.
The reader is tiny and random unless one is named, since its size adds the same to every row.
"""

import sys
import tempfile
from itertools import cycle
from pathlib import Path
from typing import Annotated

import pyarrow
import pyarrow.parquet
import typer
from speed import WORKER, run
from transformers import AutoConfig, AutoModel, AutoTokenizer

from qari_hf import QariForQuestionAnswering, load_questions
from qari_hf.data.questions import Question

ENCODER, PASSAGE_CHARS = "FacebookAI/xlm-roberta-base", 120
TINY = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 1}


def write_tiny_reader(out: Path) -> str:
    config = AutoConfig.from_pretrained(ENCODER, num_hidden_layers=2, **TINY)
    AutoModel.from_config(config).save_pretrained(out / "encoder")
    AutoTokenizer.from_pretrained(ENCODER).save_pretrained(out / "encoder")
    settings = {"skim_layers": [1], "char_filters": 16}
    QariForQuestionAnswering.from_encoder(out / "encoder", **settings).save_pretrained(out / "tiny")
    return str(out / "tiny")


def write_rows(questions: list[Question], count: int, path: Path) -> None:
    rows = [
        {"id": n, "question": f"{n} {q.question}", "context": f"{n} {q.context[:PASSAGE_CHARS]}"}
        for n, q in zip(range(count), cycle(questions))
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


def main(data: str, rows: Annotated[list[int], typer.Option()], model: str | None = None) -> None:
    questions = load_questions(data)
    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "rows.parquet"), Path(scratch, "answers.json")
        reader = model or write_tiny_reader(Path(scratch))
        command = [sys.executable, "-m", "qari_hf", "predict", file, "--out", out]
        print("| Rows | Seconds | Peak MB |\n|---|---|---|")
        # The first run converts the reader, and is not shown.
        for n, count in enumerate([1, *rows]):
            write_rows(questions, count, file)
            row = run(sys.executable, WORKER, "measure", *command, "--model", reader)
            if n:
                print(f"| {count:,} | {row['seconds']:.0f} | {row['megabytes']:.0f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
