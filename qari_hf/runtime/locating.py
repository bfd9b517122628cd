"""From a model's name to its files, without loading torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from .folders import build_once, fingerprint

ModelName = str | os.PathLike[str]
ADAPTER_FILE = "qari_adapter.safetensors"
PACKAGE = Path(__file__).parent.parent
WEIGHTS = PACKAGE / "weights"


def shipped_names() -> list[str]:
    """The readers that come with the package."""
    return sorted(file.parent.name for file in WEIGHTS.glob(f"*/{ADAPTER_FILE}"))


def pretrained(name: str = "base") -> str:
    """The folder of a shipped reader, as a complete checkpoint.

    The first call downloads the reader's public encoder and merges our adapter into it.
    """
    if name not in shipped_names():
        raise ValueError(f"No shipped reader is named {name!r}. Choose from {shipped_names()}.")

    def build(out: Path) -> None:
        from .shipped import assemble

        assemble(WEIGHTS / name, out)

    # The checkpoint holds a copy of the hub code, so new code makes a new checkpoint.
    version = fingerprint(sorted([*(WEIGHTS / name).iterdir(), *PACKAGE.glob("hub/*.py")]))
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
    if Path(source).is_dir():
        return Path(source, "config.json").absolute()
    from huggingface_hub import hf_hub_download

    with explaining_failure(source):
        return Path(hf_hub_download(source, "config.json"))


@contextmanager
def explaining_failure(name: ModelName) -> Iterator[None]:
    """Name the model and the remedy in whatever goes wrong while loading it."""
    try:
        yield
    except SafetensorError as error:
        raise OSError(f"The weights in {name} are damaged; copy them again. {error}") from error
    except OSError as error:
        reason = str(error).partition("\n")[0]
        raise OSError(f"The model {name} could not be loaded. {_choices()} ({reason})") from error


def _choices() -> str:
    return f"Name a shipped reader ({', '.join(shipped_names())}), a folder or a Hub id."
