"""Finding a user's documents and reading their text."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

import regex
from tqdm.auto import tqdm

from .files import read_text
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


def files_at(path: Path, suffixes: tuple[str, ...] | None = _READ + _NOT_READ) -> list[Path]:
    """The file itself, or the unhidden ones below a folder with these suffixes (None for any)."""
    if not path.is_dir():
        if not path.is_file():
            raise FileNotFoundError(f"{path} is neither a file nor a folder.")
        return [path]
    files = []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(folder, name) for name in names if not name.startswith((".", "~$"))]
    files = sorted(file for file in files if suffixes is None or file.suffix.lower() in suffixes)
    if not files:
        kinds = ", ".join(kind for kind in suffixes or ("any",) if kind not in _NOT_READ)
        raise ValueError(f"{path} holds no documents ({kinds}).")
    return files


def read_documents(paths: Sequence[Path]) -> tuple[list[tuple[str, Document]], list[str]]:
    """The documents at these paths by file name, and what was wrong with those left unread.

    A file that cannot be read is passed over, unless it was asked for by name.
    """
    documents, unread = [], []
    files = dict.fromkeys(file for path in paths for file in files_at(path))
    for file in tqdm(files, desc="Reading", unit="file", delay=2, disable=None):
        try:
            documents.append((str(file), read_document(file)))
        except (ValueError, OSError) as error:
            if file in paths:
                raise
            unread.append(str(error))
    if paths and not documents:
        raise ValueError(f"No document could be read. {' '.join(unread[:5])}")
    return documents, unread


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
    text = read_text(path, newline=None)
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
