"""The one way to load a reader: by shipped name, folder or Hub id, and never its remote code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForQuestionAnswering, AutoTokenizer

from .shipped import pretrained, shipped_names

ModelName = str | os.PathLike[str]


def resolve(name: ModelName) -> str:
    """A folder or Hub id for `from_pretrained`."""
    if isinstance(name, str) and name in shipped_names():
        return pretrained(name)
    path = Path(name).expanduser()
    if path.is_dir():
        if not (path / "config.json").is_file():
            raise FileNotFoundError(f"{name} holds no model: it has no config.json.")
        return str(path)
    if path.is_absolute() or str(name).startswith(".") or len(path.parts) > 2 or path.exists():
        raise FileNotFoundError(f"There is no model folder at {name}. {_choices()}")
    return str(name)


@contextmanager
def explaining_failure(name: ModelName) -> Iterator[None]:
    """Name the model and the remedy in whatever goes wrong while loading it."""
    try:
        yield
    except SafetensorError as error:
        raise OSError(f"The weights in {name} are damaged; copy them again. {error}") from error
    except OSError as error:
        reason = str(error).splitlines()[0]
        raise OSError(f"The model {name} could not be loaded. {_choices()} ({reason})") from error


def load_config(source: str) -> Any:
    """The config of a resolved model."""
    with explaining_failure(source):
        return AutoConfig.from_pretrained(source, trust_remote_code=False)


def load_tokenizer(source: str) -> Any:
    """The tokenizer of a resolved model."""
    with explaining_failure(source):
        return AutoTokenizer.from_pretrained(source, trust_remote_code=False)


def load_model(source: str, **options: Any) -> Any:
    """A trained reader, QARI or stock. One that lacks weights would answer at random."""
    with explaining_failure(source):
        model, found = AutoModelForQuestionAnswering.from_pretrained(
            source, trust_remote_code=False, output_loading_info=True, **options
        )
    if found["missing_keys"]:
        raise ValueError(
            f"{source} is not a trained reader: it has no {min(found['missing_keys'])}. "
            f"Train one with: qari train DATA --model {source} --out FOLDER"
        )
    return model.eval()


def _choices() -> str:
    return f"Name a shipped reader ({', '.join(shipped_names())}), a folder or a Hub id."
