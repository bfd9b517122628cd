"""The one way to load each kind of model into torch. A checkpoint's own code is never run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
)

from .. import registration  # noqa: F401
from ..hub.modeling_qari import read_tokenizer
from .locating import explaining_failure


def load_config(source: str) -> Any:
    """The config of a resolved model."""
    with explaining_failure(source):
        return AutoConfig.from_pretrained(source, trust_remote_code=False)


def load_tokenizer(source: str) -> Any:
    """The tokenizer of a resolved model."""
    config = load_config(source)
    with explaining_failure(source):
        return read_tokenizer(source, getattr(config, "encoder_config", config))


def load_model(source: str, *, new: str | None = None, **options: Any) -> Any:
    """A trained reader, QARI or stock. Only weights whose names begin with `new` may be missing."""
    model, missing = _load(AutoModelForQuestionAnswering, source, **options)
    if missing := [key for key in missing if not (new and key.startswith(new))]:
        raise ValueError(
            f"{source} is not a trained reader: it has no {min(missing)}. "
            f"Train one with: qari train DATA --model {source} --out FOLDER"
        )
    return model


def load_classifier(source: str, *, trained: bool = True, **options: Any) -> Any:
    """A sequence classifier in float32. Unless `trained`, its head may be new."""
    kind = AutoModelForSequenceClassification
    model, missing = _load(kind, source, dtype=torch.float32, **options)
    if missing and trained:
        raise ValueError(f"{source} is not a trained classifier: it has no {min(missing)}.")
    return model


def load_encoder(source: str, **options: Any) -> Any:
    """A bare encoder in float32, without a pooler."""
    model, _ = _load(AutoModel, source, dtype=torch.float32, **options)
    if hasattr(model, "pooler"):
        model.pooler = None
    return model


@contextmanager
def _without_load_report() -> Iterator[None]:
    """Missing weights are judged here. transformers would advise training those about to be set."""

    def keep(record: logging.LogRecord) -> bool:
        return "LOAD REPORT" not in record.getMessage()

    (log := logging.getLogger("transformers.modeling_utils")).addFilter(keep)
    try:
        yield
    finally:
        log.removeFilter(keep)


def _load(kind: Any, source: str, **options: Any) -> tuple[Any, list[str]]:
    with explaining_failure(source), _without_load_report():
        model, found = kind.from_pretrained(
            source, trust_remote_code=False, output_loading_info=True, **options
        )
    if lacking := [key for key in found["missing_keys"] if ".layer." in key]:
        raise ValueError(f"{source} lacks weights of its encoder, such as {min(lacking)}.")
    return model.eval(), list(found["missing_keys"])
