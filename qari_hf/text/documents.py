"""Finding a user's documents and reading their text."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from ..hub.windows import MAX_CONTEXT_CHARS
from .files import open_text

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
_MARKUP_SUFFIXES = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".html", ".htm", ".xlsx", ".epub")

logger = logging.getLogger(__name__)


def text_of(source: str | os.PathLike[str]) -> str:
    """The text of a file, as an answer's offsets count it: no byte-order mark, `\\n` line ends."""
    path = Path(source)
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not a file. To ask about a text itself, use --context.")
    if path.suffix.lower() in _MARKUP_SUFFIXES:
        raise ValueError(f"{path} is not plain text. Save it as a .txt file.")
    with open_text(path, newline=None) as file:
        text = file.read(MAX_CONTEXT_CHARS + 1)
    if len(text) > MAX_CONTEXT_CHARS:
        raise ValueError(f"{path} is past the limit of {MAX_CONTEXT_CHARS:,} characters. Split it.")
    if "\0" in text:
        raise ValueError(f"{path} is not plain text. Save it as a .txt file.")
    if not text.strip():
        raise ValueError(f"{path} is empty.")
    return text


def documents_at(path: Path) -> Iterator[tuple[str, str]]:
    """The name and text of a file, or of each document below a folder.

    In a folder, a document that cannot be read is named in the log and passed over.
    """
    if not path.is_dir():
        yield str(path), text_of(path)
        return
    found = False
    for file in sorted(path.rglob("*")):
        hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        if hidden or file.suffix.lower() not in _TEXT_SUFFIXES + _MARKUP_SUFFIXES:
            continue
        try:
            yield str(file), text_of(file)
            found = True
        except (ValueError, OSError) as error:
            logger.warning("Not read: %s", error)
    if not found:
        raise ValueError(f"{path} holds no readable {', '.join(_TEXT_SUFFIXES)} file.")
