"""From a model's name to its files, without loading torch."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from .folders import build_once, fingerprint

ModelName = str | os.PathLike[str]
ADAPTER_FILE = "qari_adapter.safetensors"
HEAD_FILE, SETTINGS_FILE = "qari_head.safetensors", "settings.json"
PART_FORMAT = 1
PACKAGE = Path(__file__).parent.parent
WEIGHTS = PACKAGE / "weights"


def shipped_names() -> list[str]:
    """The models that come with the package."""
    return sorted(file.parent.name for file in WEIGHTS.glob(f"*/{ADAPTER_FILE}"))


def pretrained(name: str = "base") -> str:
    """The folder of a shipped model, as a complete checkpoint.

    The first call downloads the model's public encoder and merges our adapter into it.
    """
    if name not in shipped_names():
        raise ValueError(f"No shipped model is named {name!r}. Choose from {shipped_names()}.")

    def build(out: Path) -> None:
        from .shipped import assemble

        assemble(WEIGHTS / name, out)

    # A reader's checkpoint holds a copy of the hub code, so new code makes a new checkpoint.
    is_reader = "task" not in read_config(WEIGHTS / name / SETTINGS_FILE)
    code = sorted(PACKAGE.glob("hub/*.py")) * is_reader
    version = fingerprint([*sorted((WEIGHTS / name).iterdir()), *code])
    return str(build_once(f"{name}-{version}", build))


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


def config_path(source: str) -> Path:
    """A resolved model's `config.json`; for a Hub id, in the folder of its current commit."""
    return model_file(source, "config.json")


def model_file(source: str, name: str) -> Path:
    """A file of a resolved model, downloaded if need be."""
    if Path(source).is_dir():
        return Path(source, name).absolute()
    from huggingface_hub import hf_hub_download

    with explaining_failure(source):
        return Path(hf_hub_download(source, name))


def read_config(path: Path) -> dict[str, Any]:
    """The contents of a model's JSON file."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON; copy it again. {error}") from None


def part_settings(source: str, task: str | None = None) -> dict[str, Any]:
    """What `qari train --task` stored in a resolved model's config; it must be `task`, if given."""
    settings = read_config(config_path(source)).get("qari") or {}
    if task and settings.get("task") != task:
        raise ValueError(
            f"{source} is not a {task} model. Train one with: qari train DATA --task {task}"
        )
    if settings.get("format_version", 0) > PART_FORMAT:
        raise ValueError(f"{source} was written by a later qari_hf. Upgrade qari_hf.")
    return settings


@contextmanager
def explaining_failure(name: ModelName, remedy: str = "") -> Iterator[None]:
    """Name the model and the remedy in whatever goes wrong while loading it."""
    try:
        yield
    except SafetensorError as error:
        raise OSError(f"The weights in {name} are damaged; copy them again. {error}") from error
    except OSError as error:
        reason = str(error).partition("\n")[0]
        remedy = remedy or _choices()
        raise OSError(f"The model {name} could not be loaded. {remedy} ({reason})") from error


def _choices() -> str:
    return f"Name a shipped model ({', '.join(shipped_names())}), a folder or a Hub id."
