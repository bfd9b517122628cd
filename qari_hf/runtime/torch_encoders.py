"""Encoders, pair classifiers and sentence encoders in torch: the reference, and the fallback."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..hub.batching import length_sorted_batches
from .extras import require
from .loading import load_classifier, load_encoder, load_tokenizer
from .locating import explaining_failure
from .rows import Framer, Row


class TorchEncoder:
    """Runs rows through a model of one of the kinds that `open_encoder` names."""

    def __init__(self, source: str, kind: str, device: torch.device, dtype: torch.dtype) -> None:
        self.kind, self.device = kind, device
        if kind == "sentence":
            library = require("sentence_transformers", "embeddings")
            with explaining_failure(source):
                self.model = library.SentenceTransformer(source, device="cpu")
            self.backbone, self.tokenizer = self.model[0].auto_model, self.model.tokenizer
        else:
            self.model = (load_classifier if kind == "classifier" else load_encoder)(source)
            self.backbone, self.tokenizer = self.model.base_model, load_tokenizer(source)
        self.config = self.backbone.config
        if depth := kind.partition(":")[2]:
            self.backbone.encoder.layer = self.backbone.encoder.layer[: int(depth)]
        self.model.to(device, dtype).eval()
        self.frame = Framer(self.tokenizer, self.config)

    @torch.no_grad()
    def __call__(self, rows: Sequence[Row]) -> list[np.ndarray]:
        results: dict[int, np.ndarray] = {}
        max_tokens = 1536 if self.device.type == "cpu" else 16384
        for batch in length_sorted_batches(rows, max_tokens=max_tokens):
            inputs = as_tensors(self.frame.pad([rows[i] for i in batch]), self.device)
            if self.kind == "sentence":
                output = self.model(inputs)["sentence_embedding"]
            else:
                output = self.model(**inputs)[0]
            for i, row in zip(batch, output.float().cpu().numpy(), strict=True):
                results[i] = row[: len(rows[i])] if row.ndim == 2 else row
        return [results[i] for i in range(len(rows))]

    def head(self) -> tuple[str, list[tuple[nn.Linear, bool]]]:
        """The pooling and the layers after it, as `EncoderGraphs.pooled` takes them.

        This is the usual shape of each kind; conversion finds out if a model has another.
        """
        if self.kind == "classifier":
            pooler = getattr(self.backbone, "pooler", None)
            parts = [*([pooler] if pooler else []), self.model.classifier]
            layers = [m for part in parts for m in part.modules() if isinstance(m, nn.Linear)]
            return "cls", [(layer, layer is not layers[-1]) for layer in layers]
        if self.kind != "sentence":
            return "none", []
        settings = self.model[1].get_config_dict()
        first = settings.get("pooling_mode_cls_token") or settings.get("pooling_mode") == "cls"
        dense = [
            m for m in self.model if getattr(getattr(m, "linear", None), "bias", None) is not None
        ]
        head = [(m.linear, isinstance(m.activation_function, nn.Tanh)) for m in dense]
        return "cls" if first else "mean", head


def as_tensors(arrays: dict[str, np.ndarray], device: Any = "cpu") -> dict[str, Tensor]:
    """A batch, ready for a torch model."""
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
