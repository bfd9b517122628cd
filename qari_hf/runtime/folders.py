"""Writing files and folders so that a crash or a second process never leaves half of one."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from huggingface_hub.constants import HF_HOME

# What an earlier model may leave behind that would be read along with a new one.
_MODEL_FILES = (
    "model*.safetensors*",
    "adapter_config.json",
    "qari_*.safetensors",
    "tokenizer*.json",
    "special_tokens_map.json",
    "added_tokens.json",
)
# How Python, the Rust libraries, numpy and torch each say that a write found no room.
_NO_ROOM = re.compile(
    r"(Errno|os error) (27|28|112|122)\b|requested and \d+ written|unexpected pos|file write failed"
)


def cache_folder() -> Path:
    """`$QARI_CACHE`, or `qari_hf` in the Hugging Face cache."""
    return Path(os.environ.get("QARI_CACHE") or Path(HF_HOME, "qari_hf")).expanduser()


def fingerprint(parts: Iterable[Path | str]) -> str:
    """A short name for these files' contents and these texts."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.read_bytes() if isinstance(part, Path) else os.fsencode(part))
    return digest.hexdigest()[:12]


def stamp(file: Path) -> str:
    """A text that changes when the file does."""
    if not file.exists():
        return str(file)
    status = file.stat()
    return f"{file.absolute()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


@contextmanager
def needing_room(place: Path, remedy: str = "") -> Iterator[None]:
    """Turn a full disk into one message that names the place."""
    try:
        yield
    except Exception as error:
        if not _NO_ROOM.search(str(error)):
            raise
        raise OSError(
            f"The disk has no room left for {place}. Free some space and try again{remedy}."
        ) from error


def build_once(name: str, build: Callable[[Path], None], *, version: str = "") -> Path:
    """A folder in the cache. If it is missing, one process builds it while the others wait.

    Building a `version` removes the other versions of that name.
    """
    folder = cache_folder() / (f"{name}.{version}" if version else name)
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    room = needing_room(folder.parent, ", or set QARI_CACHE to a folder on another disk")
    with room, FileLock(folder.with_name(f"{name}-lock")):
        if not folder.is_dir():
            # That includes whatever a killed build has left.
            for outdated in folder.parent.glob(f"{name}.*"):
                shutil.rmtree(outdated, ignore_errors=True)
            partial = Path(f"{folder}.partial")
            partial.mkdir()
            try:
                build(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder


def check_writable(folder: Path, *, overwrite: bool, remedy: str = "") -> None:
    """Refuse a folder that holds anything, unless asked to overwrite."""
    if folder.exists() and not folder.is_dir():
        raise FileExistsError(f"{folder} is a file. Name a folder to write to.")
    if folder.is_dir() and any(folder.iterdir()) and not overwrite:
        raise FileExistsError(
            f"{folder} is not empty. Name another folder, or pass --overwrite to replace the "
            f"model in it.{remedy}"
        )


@contextmanager
def replacing_model(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files, once all written, replace the model in `folder`.

    Files that are no part of a model stay.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    beside = folder if folder.is_dir() else folder.parent
    with needing_room(folder), tempfile.TemporaryDirectory(prefix=".qari-", dir=beside) as scratch:
        yield Path(scratch)
        folder.mkdir(exist_ok=True)
        written = {file.name for file in Path(scratch).iterdir()}
        for name in written:
            Path(scratch, name).replace(folder / name)
    for stale in (file for pattern in _MODEL_FILES for file in folder.glob(pattern)):
        if stale.name not in written:
            stale.unlink()


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that, once written, replaces `path`."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file to write to.")
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device cannot be replaced.
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        needing_room(path),
        tempfile.TemporaryDirectory(prefix=".qari-", dir=path.parent) as scratch,
    ):
        yield Path(scratch, path.name)
        Path(scratch, path.name).replace(path)
