"""The paragraphs and headings of HTML and Word files."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

_HEADINGS = frozenset(f"h{level}" for level in range(1, 7))
_BLOCKS = _HEADINGS | frozenset(
    "p div li dt dd tr blockquote pre section article main header footer aside figcaption caption "
    "title table ul ol".split()
)
_UNSEEN = "script, style, template, noscript, nav, svg, select, [hidden]"
_MOST_UNPACKED = 500_000_000


class Block(NamedTuple):
    """A paragraph, a heading or a table's row."""

    text: str
    is_heading: bool = False


def html_blocks(path: Path) -> Iterator[Block]:
    """What a browser would show, less the navigation."""
    from bs4 import BeautifulSoup, NavigableString, Tag

    page = BeautifulSoup(path.read_bytes(), "lxml")
    for unseen in page.select(_UNSEEN):
        unseen.extract()
    pieces: list[str] = []
    holder: Any = None
    for node in page.descendants:
        if isinstance(node, Tag) and node.name in ("br", "td", "th"):
            pieces.append(" ")
        elif type(node) is NavigableString:
            block = next((tag for tag in node.parents if tag.name in _BLOCKS), page)
            if block is not holder and node.strip():
                yield from _block(pieces, holder is not None and holder.name in _HEADINGS)
                pieces, holder = [], block
            pieces.append(node)
    yield from _block(pieces, holder is not None and holder.name in _HEADINGS)


def word_blocks(path: Path) -> Iterator[Block]:
    """The body of a .docx file, with tracked changes accepted."""
    import docx

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED:
                raise ValueError(f"it unpacks to more than {_MOST_UNPACKED // 10**6} MB")
        document = docx.Document(str(path))
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise ValueError(f"{path} cannot be read as a Word document: {error}") from None
    headings = {
        s.style_id for s in document.styles if (s.name or "").startswith(("Heading", "Title"))
    }
    outermost = "not(ancestor::w:tr or ancestor::w:p)"
    for block in document.element.body.xpath(f".//w:p[{outermost}] | .//w:tr[{outermost}]"):
        yield from _block(list(_word_text(block)), getattr(block, "style", None) in headings)


def _word_text(element: Any) -> Iterator[str]:
    name = str(element.tag).rpartition("}")[2]
    if name == "t":
        yield element.text or ""
    elif name in ("p", "br", "cr", "tab", "noBreakHyphen"):
        yield "-" if name == "noBreakHyphen" else " "
    # Moved text and text boxes are each stored twice.
    if name not in ("moveFrom", "Fallback", "del"):
        for child in element:
            yield from _word_text(child)


def _block(pieces: list[str], is_heading: bool) -> list[Block]:
    text = " ".join("".join(pieces).split())
    return [Block(text, is_heading)] if text else []
