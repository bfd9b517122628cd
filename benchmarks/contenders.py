"""One contender of `speed.py`, timed in its own process and environment."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Pairs = list[list[str]]
Contender = Callable[[Pairs], Any]
TOKENIZER = "FacebookAI/xlm-roberta-base"


def stock(folder: str, dtype: str = "float32") -> Contender:
    from transformers import pipeline

    qa = pipeline(
        "question-answering", model=folder, tokenizer=TOKENIZER, dtype=dtype, device="cpu"
    )
    return lambda pairs: qa([{"question": q, "context": c} for q, c in pairs])


def exported(folder: str, engine: str, sample: Pairs) -> Contender:
    """What an expert would build: int8, windows sorted by length, and the plainest decoding."""
    import numpy as np
    import torch
    from transformers import AutoModelForQuestionAnswering, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)

    def batches(pairs: Pairs, size: int) -> list[dict[str, Any]]:
        rows = []
        for question, context in pairs:
            head, body = (
                tokenizer(question).input_ids,
                tokenizer(context, verbose=False).input_ids[1:-1],
            )
            room = 384 - len(head) - 2
            starts = range(0, max(1, len(body) - 128), room - 128)
            rows += [[*head, 2, *body[start : start + room], 2] for start in starts]
        rows.sort(key=len)
        groups = ({"input_ids": rows[n : n + size]} for n in range(0, len(rows), size))
        return [dict(tokenizer.pad(group, return_tensors="np")) for group in groups]

    path = Path(folder, "model.onnx" if engine == "onnx" else "model.xml")
    if not path.exists():
        model = AutoModelForQuestionAnswering.from_pretrained(folder, return_dict=False)
        example = {name: torch.tensor(value) for name, value in batches(sample, 2)[-2].items()}
        if engine == "onnx":
            from onnxruntime.quantization import quantize_dynamic

            axes = {name: {0: "batch", 1: "tokens"} for name in example}
            plain = path.with_name("float.onnx")
            torch.onnx.export(
                model, (example,), plain, input_names=list(example), dynamic_axes=axes, dynamo=False
            )
            quantize_dynamic(plain, path, per_channel=True)
        else:
            import nncf
            import openvino

            converted = openvino.convert_model(model, example_input=example)
            calibration = nncf.Dataset(batches(sample, 1))
            openvino.save_model(
                nncf.quantize(converted, calibration, model_type=nncf.ModelType.TRANSFORMER), path
            )
    if engine == "onnx":
        import onnxruntime

        session = onnxruntime.InferenceSession(path)
        return lambda pairs: [np.argmax(session.run(None, b), -1) for b in batches(pairs, 4)]
    import openvino

    compiled = openvino.compile_model(path, "CPU")
    return lambda pairs: [np.argmax(compiled(b).to_tuple(), -1) for b in batches(pairs, 4)]


def ours(model: str, skim: bool) -> Contender:
    from qari_hf import Reader

    reader = Reader(model, skim=skim)
    return lambda pairs: reader.ask([q for q, _ in pairs], [c for _, c in pairs])


def rate(contender: Contender, calls: list[Pairs]) -> float:
    began = time.perf_counter()
    for pairs in calls:
        contender(pairs)
    return sum(map(len, calls)) / (time.perf_counter() - began)


def main(name: str, *arguments: str) -> dict[str, float]:
    if name == "measure":
        began = time.perf_counter()
        subprocess.run(arguments, check=True, capture_output=True)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        return {"seconds": time.perf_counter() - began, "megabytes": peak / 1024}
    model, (warming, pairs) = arguments[0], json.loads(Path(arguments[1]).read_bytes())
    if name.startswith("stock"):
        contender = stock(model, "bfloat16" if name.endswith("bf16") else "float32")
    elif name.startswith("qari"):
        contender = ours(model, skim=not name.endswith("no-skim"))
    else:
        contender = exported(model, name.removesuffix("-int8"), warming[:32])
    if name == "stock-once":
        contender(pairs[:1])
        return {}
    text = " ".join(" ".join(context for _, context in pairs).split()[:10_000])
    # The stock pipeline takes questions one by one in any case, so fewer of them time it as well.
    few = name.startswith("stock")
    jobs: dict[str, Callable[[Pairs], list[Pairs]]] = {
        "batch": lambda asked: [asked[::6] if few else asked],
        "single": lambda asked: [[pair] for pair in asked[1 :: 12 if few else 4]],
        "long": lambda asked: [[[question, text]] for question, _ in asked[: 1 if few else 3]],
    }
    rates = {}
    for job, calls in jobs.items():
        if few:
            contender(warming[:2])
        else:
            rate(contender, calls(warming))
        rates[job] = rate(contender, calls(pairs))
    return rates


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
