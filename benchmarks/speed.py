"""Our reader beside its peers, on the same questions, in one run.

    python benchmarks/speed.py uqa-validation.parquet

The peers run XLM-R with the shipped reader's encoder weights and span head, so they do the same
arithmetic less QARI's own layers. They are timed only; their answers are not scored. Each
contender first warms up on other questions. bf16 is left out on a CPU that would emulate it.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any

import torch
import typer
from transformers import AutoModelForQuestionAnswering

from qari_hf import QariModel, load_questions, pretrained
from qari_hf.runtime.devices import fast_dtype
from qari_hf.runtime.folders import build_once

WORKER = Path(__file__).with_name("contenders.py")
WARMING = 200
# Later releases of torch lack the tracer through which OpenVINO converts this model.
PEER_PACKAGES = ["torch==2.13.0", "transformers==4.57.6", "openvino", "nncf", "onnx", "onnxruntime"]
# OpenVINO's converter, NNCF and ONNX Runtime report their use to their makers unless told not to.
QUIET = {"OPENVINO_TELEMETRY_OPTOUT": "1", "CI": "true", "ORT_DISABLE_TELEMETRY": "1"}


def install_peers(out: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", out], check=True)
    subprocess.run([out / "bin/python", "-m", "pip", "install", "-q", *PEER_PACKAGES], check=True)


def as_stock_reader(ours: QariModel) -> Any:
    """A stock extractive reader with our encoder's weights and span head."""
    stock = AutoModelForQuestionAnswering.from_config(ours.config.encoder_config)
    stock.base_model.load_state_dict(ours.backbone.state_dict())
    stock.qa_outputs.load_state_dict(ours.qa_outputs.state_dict())
    return stock


def write_stock_reader(out: Path) -> None:
    as_stock_reader(QariModel.from_pretrained(pretrained())).save_pretrained(out)


def run(*command: Any) -> dict[str, float]:
    done = subprocess.run(command, env=os.environ | QUIET, check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout.splitlines()[-1])


def main(
    data: str,
    questions: Annotated[
        int, typer.Option(help="For the batch; the stock pipeline gets a sixth.")
    ] = 600,
    only: Annotated[
        list[str] | None, typer.Option(help="Contenders besides the stock one.")
    ] = None,
) -> None:
    peers = build_once("benchmark-peers", install_peers) / "bin/python"
    stock = build_once("benchmark-stock", write_stock_reader)
    answerable = [q for q in load_questions(data) if q.answers]
    asked = random.Random(0).sample(answerable, questions + WARMING)
    pairs = [(q.question, q.context) for q in asked]
    job = stock / "job.json"
    job.write_text(json.dumps([pairs[questions:], pairs[:questions]]))
    contenders = dict.fromkeys(
        ("stock", "stock-bf16", "onnx-int8", "openvino-int8"), (peers, stock)
    )
    if fast_dtype(torch.device("cpu")) != torch.bfloat16:
        del contenders["stock-bf16"]
    contenders |= {f"qari-{name}": (sys.executable, name) for name in ("base", "large")}
    contenders["qari-base-no-skim"] = (sys.executable, "base")
    print("| | Batch, q/s | Single, q/s | 10,000 words, s |\n|---|---|---|---|")
    first: dict[str, float] = {}
    for name, (python, model) in contenders.items():
        if only and name not in ("stock", *only):
            continue
        row = run(python, WORKER, name, model, job)
        first = first or row
        rates = [f"{row[key]:.1f} ({row[key] / first[key]:.1f}x)" for key in ("batch", "single")]
        long = f"{1 / row['long']:.2f} ({row['long'] / first['long']:.1f}x)"
        print(f"| {name} | {' | '.join(rates)} | {long} |", flush=True)
    print("\n| One question from a cold process | Seconds | Peak MB |\n|---|---|---|")
    question, context = pairs[0]
    for name, command in {
        "stock": (peers, WORKER, "stock-once", stock, job),
        "qari ask": (sys.executable, "-m", "qari_hf", "ask", question, "--context", context),
    }.items():
        # A small parent, because a child's peak memory starts from its parent's.
        rows = [run(sys.executable, WORKER, "measure", *command) for _ in range(3)]
        print(f"| {name} | {min(r['seconds'] for r in rows):.1f} | {rows[-1]['megabytes']:.0f} |")


if __name__ == "__main__":
    typer.run(main)
