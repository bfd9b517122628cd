"""Every model but the reader, behind one call on the fastest back end."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from ..hub.batching import chunks
from ..hub.normalization import normalize
from .backends import on_best_backend
from .compiled.runner import EMBEDDINGS, run_rows
from .compiled.store import converted, open_stages
from .folders import stamp
from .locating import ModelName, part_settings, resolve
from .rows import Framer, Row

LABSE = "sentence-transformers/LaBSE"


class Encoder(NamedTuple):
    """A loaded model: how to frame its inputs, and what runs them."""

    frame: Framer
    run: Callable[[Sequence[Row]], list[np.ndarray]]
    description: str


def open_encoder(model: ModelName, kind: str, backend: str = "auto") -> Encoder:
    """Load a model whose result for a row is, by `kind`:

    "states": the last layer's, [tokens, hidden]; "states:8" stops after layer 8.
    "classifier": a sequence classifier's logits.
    "sentence": a sentence-transformers embedding, of any length.
    """
    source = resolve(model)
    part_settings(source)

    def compiled(engine: str) -> Encoder:
        folder = converted(source, engine, kind)
        config, tokenizer, stages, description = open_stages(folder, engine)
        embeddings = np.load(folder / EMBEDDINGS, mmap_mode="r")
        run = partial(run_rows, stages[0], embeddings)
        return Encoder(Framer(tokenizer, config), run, description)

    def in_torch(device: Any, dtype: Any) -> Encoder:
        from .torch_encoders import TorchEncoder

        encoder = TorchEncoder(source, kind, device, dtype)
        return Encoder(encoder.frame, encoder, f"torch, {dtype}, {device}")

    return on_best_backend(backend, compiled, in_torch)


class Embedder:
    """Texts as unit vectors, by a sentence-transformers model."""

    def __init__(self, model: ModelName = LABSE, *, backend: str = "auto") -> None:
        self.frame, self._run, description = open_encoder(model, "sentence", backend)
        # Cached vectors go by this name, so a folder that is trained again must change it.
        files = sorted(Path(model).expanduser().glob("*.safetensors"))
        self.name = ", ".join([str(model), description, *map(stamp, files)])

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width]."""
        vectors: list[np.ndarray] = []
        with tqdm(desc="Embedding", total=len(texts), delay=2, disable=None) as progress:
            for chunk in chunks(map(normalize, texts), 512):
                vectors += self._run([self.frame(ids) for ids in self.frame.tokens(chunk)])
                progress.update(len(chunk))
        stacked = np.stack(vectors)
        return stacked / np.linalg.norm(stacked, axis=1, keepdims=True).clip(min=1e-9)
