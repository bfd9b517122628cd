"""Finding a user's documents and reading their text."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

import regex

from .files import open_text
from .markup import Block, html_blocks, word_blocks

MAX_BYTES = 250_000_000
_MARKDOWN = (".md", ".markdown")
_HTML = (".html", ".htm", ".xhtml")
_READ = (".txt", ".text", *_MARKDOWN, *_HTML, ".docx", ".pdf")
_NOT_READ = (".doc", ".odt", ".rtf", ".epub", ".inp", ".pptx", ".xlsx")
_MARKDOWN_HEADING = regex.compile(
    r"^(?s:```.*?^```)|^#{1,6}[ \t]+(?P<title>.+)|^(?P<title>\S.*)\n={3,}$", regex.MULTILINE
)


@dataclass(frozen=True)
class Document:
    """A text, and the offsets at which its pages and headings begin."""

    text: str
    pages: list[int] = field(default_factory=list)
    headings: list[tuple[int, str]] = field(default_factory=list)


def text_of(source: str | os.PathLike[str]) -> str:
    """The text of a document, as an answer's offsets count it.

    For text and Markdown that is the file, with no byte-order mark and `\\n` line ends.
    """
    return read_document(Path(source)).text


def files_at(path: Path) -> list[Path]:
    """The file itself, or the documents below a folder, hidden ones apart."""
    if not path.is_dir():
        if not path.is_file():
            raise FileNotFoundError(f"{path} is neither a file nor a folder.")
        return [path]
    files = []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(folder, name) for name in names if not name.startswith((".", "~$"))]
    files = sorted(file for file in files if file.suffix.lower() in _READ + _NOT_READ)
    if not files:
        raise ValueError(f"{path} holds no documents ({', '.join(_READ)}).")
    return files


def read_document(path: Path) -> Document:
    """Read a file by its suffix; one that we do not know is taken for plain text."""
    suffix = path.suffix.lower()
    if suffix in _NOT_READ:
        raise ValueError(f"{path} is of a kind that is not read. Save it as .docx or .txt.")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES // 10**6} MB.")
    if suffix == ".pdf":
        from .pdf import read_pdf

        pages = read_pdf(path)
        document = Document("".join(pages), pages=[0, *accumulate(map(len, pages[:-1]))])
    elif suffix == ".docx" or suffix in _HTML:
        document = _join((word_blocks if suffix == ".docx" else html_blocks)(path))
    else:
        document = _plain(path)
    if not document.text.strip():
        raise ValueError(f"{path} holds no text.")
    return document


def _plain(path: Path) -> Document:
    with open_text(path, newline=None) as file:
        text = file.read()
    if "\0" in text.rstrip("\0"):
        raise ValueError(f"{path} is not text. Save it as one of {', '.join(_READ)}.")
    found = _MARKDOWN_HEADING.finditer(text) if path.suffix.lower() in _MARKDOWN else ()
    return Document(
        text, headings=[(m.start(), m["title"].strip("# \t")) for m in found if m["title"]]
    )


def _join(blocks: Iterable[Block]) -> Document:
    texts, headings, offset = [], [], 0
    for text, is_heading in blocks:
        if is_heading:
            headings.append((offset, text))
        texts.append(text)
        offset += len(text) + 2
    return Document("\n\n".join(texts), headings=headings)
