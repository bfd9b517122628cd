"""A reader as one ONNX or OpenVINO graph, for use outside Python or without qari_hf."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..data.questions import Question, load_questions
from ..hub.windows import Window, Windower
from ..metrics.answers import score_answers
from ..runtime.backends import torch_backend
from ..runtime.compiled.conversion import Reference, precisions, sample_pairs
from ..runtime.compiled.engines import ENGINES, Run, engine_version, import_openvino
from ..runtime.compiled.store import ConversionError, check_convertible
from ..runtime.locating import config_path
from .answering import Answerer
from .evaluation import evaluate_reader

_MOST_COMPARED = 300


def export_graph(source: str, engine: str, folder: Path, data: str | None) -> dict[str, Any]:
    """Write the graph, tokenizer and config, and report how the graph compares with torch."""
    engine_version(engine)
    check_convertible(config_path(source))
    questions = [Question(str(n), *pair) for n, pair in enumerate(sample_pairs())]
    if data is not None:
        questions = [q for q in load_questions(data) if q.answers][:_MOST_COMPARED]
    reference = Reference(source)
    for precision in precisions(reference.model.base_model):
        path = _write(reference, precision, engine, folder)
        run = ENGINES[engine](path, exact=precision == "float32")
        scorer = partial(_score, run, reference.windower)
        if reference.accepts(scorer):
            break
    else:
        raise ConversionError(f"On {engine} this reader's answers differ from torch's.")
    size = sum(file.stat().st_size for file in folder.iterdir())
    reference.tokenizer.save_pretrained(folder)
    reference.model.config.save_pretrained(folder)
    in_torch = torch_backend(reference.model, reference.tokenizer)
    before, torch_rate = _timed(Answerer(in_torch), questions)
    after, rate = _timed(Answerer(in_torch._replace(scorer=scorer)), questions)
    report = {
        "precision": precision,
        "megabytes": size / 1e6,
        "compared_on": len(questions),
        "questions_per_second": rate,
        "speedup": rate / torch_rate,
        "same_answers": score_answers(after, before)["exact_match"],
    }
    if data is not None:
        old, new = (
            score_answers(p, [q.answers for q in questions])["f1"] or 0 for p in (before, after)
        )
        report |= {"f1": new, "f1_change": new - old}
    return report


def _write(reference: Reference, precision: str, engine: str, folder: Path) -> Path:
    graph = reference.graphs(precision, portable=True).whole(reference.windower.uses_types)
    if engine == "onnx":
        (folder / "model.onnx").write_bytes(graph.SerializeToString())
        return folder / "model.onnx"
    openvino = import_openvino()
    model = openvino.Core().read_model(graph.SerializeToString())
    openvino.save_model(model, folder / "openvino_model.xml", compress_to_fp16=False)
    return folder / "openvino_model.xml"


def _score(run: Run, windower: Windower, windows: Sequence[Window]) -> list[np.ndarray]:
    outputs = run([windower.pad([window]) for window in windows])
    return [np.stack([out["start_logits"][0], out["end_logits"][0]], axis=1) for out in outputs]


def _timed(answerer: Answerer, questions: Sequence[Question]) -> tuple[Sequence[str], float]:
    began = time.perf_counter()
    predictions = evaluate_reader(answerer, questions, decline=False).predictions
    return predictions, len(questions) / (time.perf_counter() - began)
