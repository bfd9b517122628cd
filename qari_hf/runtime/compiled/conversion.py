"""Converting a reader, and trusting the result only if it answers as torch does."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from ...hub.batching import Scorer, score_questions
from ...hub.decoding import Decoder
from ...hub.scoring import score_windows
from ...hub.windows import Windower
from ..devices import cpu_has
from ..loading import load_model, load_tokenizer
from .graphs import ReaderGraphs
from .quantization import watching_inputs
from .runner import CHARACTERS, EMBEDDINGS, ROLES
from .store import MANIFEST, TOKENIZER, TOKENIZER_FACTS, open_converted

_LEAST_AGREEMENT, _MOST_DRIFT = 0.85, 0.1


def sample_pairs() -> list[tuple[str, str]]:
    """Our own questions and passages, in each language."""
    passages = json.loads(Path(__file__).with_name("sample.json").read_bytes())["passages"]
    return [(question, p["context"]) for p in passages for question in p["questions"]]


class Reference:
    """A reader in float32 torch: what it answers on the sample, and the ranges seen meanwhile."""

    def __init__(self, source: str) -> None:
        self.model = load_model(source, dtype=torch.float32)
        self.tokenizer = load_tokenizer(source)
        self.windower = Windower(self.tokenizer, self.model.config)
        self.questions = self.windower(sample_pairs())
        with watching_inputs(self.model) as self.ranges:
            self.logits = [
                score_windows(self.model, self.windower, windows, batch_size=1)
                for windows in tqdm(self.questions, desc="Converting the reader, once", leave=False)
            ]

    def precisions(self) -> tuple[str, ...]:
        """What to try, in order. In a narrow model int8 would save nothing."""
        wide = self.model.base_model.config.hidden_size >= 128
        return ("int8", "float32") if wide else ("float32",)

    def graphs(self, precision: str, *, portable: bool = False) -> ReaderGraphs:
        """The writer of this reader's graphs, in "int8" or "float32"."""
        # Without VNNI, sums of two 8-bit products overflow 16 bits; 7-bit weights cannot.
        full_range = not portable and cpu_has("avx512_vnni", "avx_vnni", "amx_int8")
        ranges = self.ranges if precision == "int8" else None
        return ReaderGraphs(self.model, ranges, 127 if full_range else 63)

    def compare(self, scorer: Scorer) -> tuple[float, float]:
        """The share of top answers that agree, near-ties allowed, and the mean total variation."""
        logits = score_questions(scorer, self.questions)
        if not all(np.isfinite(window).all() for question in logits for window in question):
            return 0.0, 1.0
        decode = Decoder(self.model.config)
        same, drift = [], []
        for windows, ours, theirs in zip(self.questions, self.logits, logits, strict=True):
            best = decode(windows, ours, 5).spans
            close = {span.answer for span in best if span.score >= best[0].score / 2}
            same.append(decode(windows, theirs).spans[0].answer in close)
            for pair in zip(ours, theirs, strict=True):
                p, q = torch.from_numpy(np.stack(pair)).softmax(dim=1)
                drift.append(float((p - q).abs().sum()) / 4)
        return float(np.mean(same)), float(np.mean(drift))

    def accepts(self, scorer: Scorer) -> bool:
        """Whether a converted reader is close enough to stand in for this one."""
        agreement, drift = self.compare(scorer)
        return agreement >= _LEAST_AGREEMENT and drift <= _MOST_DRIFT


def convert(source: str, engine: str, out: Path) -> None:
    """Write the reader's stages in int8 if that passes the check, else in float32 if that does."""
    reference = Reference(source)
    model = reference.model
    np.save(out / EMBEDDINGS, model.get_input_embeddings().weight.detach().half().numpy())
    if hasattr(model, "speller"):
        np.save(out / CHARACTERS, model.speller.characters.numpy())
        np.save(out / ROLES, model.speller.roles.numpy())
    reference.windower.align.backend().save(str(out / TOKENIZER), pretty=False)
    manifest: dict[str, Any] = {
        "config": model.config.to_dict(),
        "tokenizer": {name: getattr(reference.tokenizer, name) for name in TOKENIZER_FACTS},
    }
    for precision in reference.precisions():
        stages = reference.graphs(precision).stages()
        for n, stage in enumerate(stages):
            (out / f"stage-{n}.onnx").write_bytes(stage.SerializeToString())
        manifest |= {"precision": precision, "stages": len(stages)}
        (out / MANIFEST).write_text(json.dumps(manifest))
        if reference.accepts(open_converted(out, engine, skim=False)[2]):
            return
    for file in out.iterdir():
        file.unlink()
    (out / MANIFEST).write_text(json.dumps({"precision": None}))
