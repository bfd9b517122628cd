"""The one place where a user's bytes become text."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


@contextmanager
def open_text(path: Path, newline: str | None = "") -> Iterator[TextIO]:
    """Open Unicode text, with or without a byte-order mark. `newline` is as for `open`."""
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.read(4))
    try:
        with path.open(encoding=encoding, newline=newline) as file:
            yield file
    except UnicodeError:
        raise ValueError(
            f"{path} is not Unicode text, or is cut off inside a character. Save it as UTF-8 "
            '(in Excel, as "CSV UTF-8").'
        ) from None


def read_text(path: Path, newline: str | None = "") -> str:
    """The whole of a text file."""
    with open_text(path, newline) as file:
        return file.read()
