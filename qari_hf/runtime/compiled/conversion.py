"""Converting a model, and trusting the result only if it behaves as torch does."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from tqdm.auto import tqdm

from ...hub.batching import Scorer, score_questions
from ...hub.decoding import Decoder
from ...hub.scoring import score_windows
from ...hub.windows import Windower
from ..loading import load_model, load_tokenizer
from ..rows import Framer, Row
from ..torch_encoders import TorchEncoder
from .graphs import EncoderGraphs
from .quantization import watching_inputs
from .reader_graphs import ReaderGraphs
from .runner import CHARACTERS, EMBEDDINGS, ROLES, run_rows
from .store import MANIFEST, TOKENIZER_FACTS, open_converted, open_stages
from .tokenizing import save_tokenizer

_LEAST_AGREEMENT, _MOST_DRIFT = 0.85, 0.1
_LEAST_COSINE = 0.97


def sample_pairs() -> list[tuple[str, str]]:
    """Our own questions and passages, in each language."""
    passages = json.loads(Path(__file__).with_name("sample.json").read_bytes())["passages"]
    return [(question, p["context"]) for p in passages for question in p["questions"]]


def precisions(encoder: Any) -> tuple[str, ...]:
    """What to try, in order. In a narrow model int8 would save nothing."""
    return ("int8", "float32") if encoder.config.hidden_size >= 128 else ("float32",)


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

    def graphs(self, precision: str, *, portable: bool = False) -> ReaderGraphs:
        """The writer of this reader's graphs, in "int8" or "float32"."""
        ranges = self.ranges if precision == "int8" else None
        return ReaderGraphs(self.model, ranges, portable=portable)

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


def convert_reader(source: str, engine: str, out: Path) -> None:
    """Write a reader's stages."""
    reference = Reference(source)
    model = reference.model
    if hasattr(model, "speller"):
        np.save(out / CHARACTERS, model.speller.characters.numpy())
        np.save(out / ROLES, model.speller.roles.numpy())
    _write(
        out,
        model.base_model,
        model.config,
        reference.tokenizer,
        lambda precision: reference.graphs(precision).stages(),
        lambda: reference.accepts(open_converted(out, engine, skim=False)[2]),
    )


def convert_encoder(source: str, kind: str, engine: str, out: Path) -> None:
    """Write an encoder of one of the kinds that `open_encoder` names."""
    exact = TorchEncoder(source, kind, torch.device("cpu"), torch.float32)
    rows = _sample_rows(Framer(exact.tokenizer, exact.config), kind)
    with watching_inputs(exact.backbone) as ranges:
        wanted = [exact([row])[0] for row in tqdm(rows, desc="Converting, once", leave=False)]

    def graphs(precision: str) -> list[onnx.ModelProto]:
        writer = EncoderGraphs(exact.backbone, ranges if precision == "int8" else None)
        return [writer.pooled(*exact.head())]

    def accepts() -> bool:
        stage = open_stages(out, engine).stages[0]
        return _close(wanted, run_rows(stage, np.load(out / EMBEDDINGS, mmap_mode="r"), rows), kind)

    _write(out, exact.backbone, exact.config, exact.tokenizer, graphs, accepts)


def _sample_rows(frame: Framer, kind: str) -> list[Row]:
    questions, contexts = zip(*sample_pairs(), strict=True)
    if kind != "classifier":
        return [frame(ids) for ids in frame.tokens([*questions, *dict.fromkeys(contexts)])]
    asked, passages = frame.tokens(questions), frame.tokens(contexts)
    # A third of the pairs belong together, and the rest are mismatched or two questions.
    others = (passages, passages[::-1], asked[1:] + asked[:1])
    return [frame(ids, others[n % 3][n]) for n, ids in enumerate(asked)]


def _close(wanted: Sequence[np.ndarray], found: Sequence[np.ndarray], kind: str) -> bool:
    ours, theirs = (torch.from_numpy(np.vstack(rows)) for rows in (wanted, found))
    if kind == "classifier":
        return float((ours.sigmoid() - theirs.sigmoid()).abs().mean()) <= _MOST_DRIFT / 2
    if kind == "sentence":
        ours, theirs = (torch.nn.functional.normalize(rows) for rows in (ours, theirs))
    # What all states share would make any two look alike.
    centre = ours.mean(dim=0)
    return float(torch.cosine_similarity(ours - centre, theirs - centre).mean()) >= _LEAST_COSINE


def _write(
    out: Path,
    encoder: Any,
    config: Any,
    tokenizer: Any,
    graphs: Callable[[str], list[onnx.ModelProto]],
    accepts: Callable[[], bool],
) -> None:
    """In int8 if that passes the check, else in float32 if that does, else only a refusal."""
    np.save(out / EMBEDDINGS, encoder.get_input_embeddings().weight.detach().half().numpy())
    save_tokenizer(tokenizer.backend_tokenizer, out)
    manifest: dict[str, Any] = {
        "config": config.to_dict(),
        "tokenizer": {name: getattr(tokenizer, name) for name in TOKENIZER_FACTS},
    }
    for precision in precisions(encoder):
        stages = graphs(precision)
        for n, stage in enumerate(stages):
            (out / f"stage-{n}.onnx").write_bytes(stage.SerializeToString())
        manifest |= {"precision": precision, "stages": len(stages)}
        (out / MANIFEST).write_text(json.dumps(manifest))
        if accepts():
            return
    for file in out.iterdir():
        file.unlink()
    (out / MANIFEST).write_text(json.dumps({"precision": None}))
