"""The one way to load a reader into torch. A checkpoint's own code is never run."""

from typing import Any

from transformers import AutoConfig, AutoModelForQuestionAnswering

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
    with explaining_failure(source):
        model, found = AutoModelForQuestionAnswering.from_pretrained(
            source, trust_remote_code=False, output_loading_info=True, **options
        )
    if missing := [key for key in found["missing_keys"] if not (new and key.startswith(new))]:
        raise ValueError(
            f"{source} is not a trained reader: it has no {min(missing)}. "
            f"Train one with: qari train DATA --model {source} --out FOLDER"
        )
    return model.eval()
