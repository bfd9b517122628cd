"""The text of a PDF in reading order.

General extractors sort glyphs by position, which scatters Nastaliq's slanting words, and mishandle
the `ActualText` spans that say which letters a shaped cluster stands for. Here clusters keep the
order in which they were drawn, and only whole runs are placed by position.
"""

import heapq
import logging
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import regex
from pdfminer.pdfdevice import PDFTextDevice
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.pdffont import PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.utils import decode_text

from ..hub.normalization import normalize

_RTL = regex.compile(r"[\p{Bidi_Class=AL}\p{Bidi_Class=R}]")
_UNKNOWN = "\ufffd"
# In a right-to-left line, what is nevertheless read from the left: Latin phrases, and numbers.
_LTR_RUN = regex.compile(r"L(?:[LDSN]*[LD])?|D+(?:SD+)*")
_NO_LETTER = regex.compile(r"[\ufffd\p{Co}\x00-\x08]")
_LEGACY = regex.compile(r"[\xa1-\xff]")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_FRAGMENT = regex.compile(r"\p{M}|\p{Arabic}$")
_COMMON = frozenset("کے کی کا میں ہے اور سے کو نے ہیں".split())

logger = logging.getLogger(__name__)


@dataclass
class _Cluster:
    text: str
    left: float
    right: float
    y: float
    size: float
    block: int


class _Collector(PDFTextDevice):
    """Gathers a page's clusters in the order drawn."""

    def __init__(self, resources: PDFResourceManager) -> None:
        super().__init__(resources)
        self.clusters: list[_Cluster] = []
        self.block = 0
        self._spans: list[str | None] = []
        self._open: _Cluster | None = None

    def begin_tag(self, tag: Any, props: Any = None) -> None:
        actual = props.get("ActualText") if isinstance(props, dict) else None
        self._spans.append(decode_text(actual) if isinstance(actual, bytes) else None)

    def end_tag(self) -> None:
        if self._spans and self._spans.pop() is not None:
            self._open = None

    def render_char(
        self, matrix: Any, font: Any, size: float, scaling: float, rise: float, cid: int, *_: Any
    ) -> float:
        advance = font.char_width(cid) * size * scaling
        a, _b, _c, d, x, y = matrix
        left, right = sorted((x, x + advance * a))
        if self._open is not None:
            self._open.left, self._open.right = (
                min(self._open.left, left),
                max(self._open.right, right),
            )
            return advance
        actual = next((span for span in self._spans if span is not None), None)
        try:
            text = font.to_unichr(cid) if actual is None else actual
        except PDFUnicodeNotDefined:
            text = _UNKNOWN
        self.clusters.append(_Cluster(text, left, right, y, abs(size * d) or size, self.block))
        self._open = None if actual is None else self.clusters[-1]
        return advance


class _Interpreter(PDFPageInterpreter):
    def do_BT(self) -> None:
        super().do_BT()
        self.device.block += 1  # type: ignore[attr-defined]


def read_pdf(path: Path) -> list[str]:
    """Each page's text, with an empty line between paragraphs. Unreadable text is refused."""
    pages = list(_pages(path))
    if fault := _fault("".join(pages)[:200_000]):
        raise ValueError(f"{path} {fault}. Use the document it was made from, or run OCR on it.")
    if blank := [str(n) for n, page in enumerate(pages, start=1) if not page.strip()]:
        logger.warning("%s has no text on page %s; a scan needs OCR.", path, ", ".join(blank[:20]))
    return pages


def _fault(text: str) -> str | None:
    if not text.strip():
        return "holds pictures of text, as a scan does, and no text"
    if (
        len(_NO_LETTER.findall(text)) > 0.03 * len(text)
        or len(_LEGACY.findall(text)) > len(text) / 4
    ):
        return "uses a font that does not say which letters its shapes stand for"
    words = _WORD.findall(normalize(text))
    backward = sum(word[::-1] in _COMMON for word in words) > 2 + sum(w in _COMMON for w in words)
    broken = sum(bool(_FRAGMENT.match(word)) for word in words)
    if backward or (len(words) > 20 and broken > 0.2 * len(words)):
        return "stores its letters out of reading order"
    return None


def _pages(path: Path) -> Iterator[str]:
    resources = PDFResourceManager()
    with path.open("rb") as file:
        try:
            for page in PDFPage.get_pages(file):
                collector = _Collector(resources)
                _Interpreter(resources, collector).process_page(page)
                yield _page_text(collector.clusters)
        except PDFEncryptionError:
            raise ValueError(f"{path} needs a password. Save a copy without one.") from None
        except Exception as error:  # A damaged file fails anywhere in the parser.
            raise ValueError(f"{path} is not a whole PDF file; copy it again. ({error})") from error


def _page_text(clusters: list[_Cluster]) -> str:
    lines: list[tuple[float, list[list[_Cluster]]]] = []
    for run in _runs(clusters):
        baseline = statistics.median([c.y for c in run if c.text == " "] or [min(c.y for c in run)])
        if lines and abs(lines[-1][0] - baseline) < 0.8 * run[0].size:
            lines[-1][1].append(run)
        else:
            lines.append((baseline, [run]))
    gaps = [above[0] - below[0] for above, below in pairwise(lines)]
    usual = statistics.median_low([gap for gap in gaps if gap > 0] or [0])
    letters = [c.text for c in clusters if c.text.isalpha()]
    mostly_rtl = sum(bool(_RTL.match(text)) for text in letters) > len(letters) / 2
    return "".join(
        _logical(_visual(runs), mostly_rtl).strip() + ("\n\n" if gap > 1.15 * usual else "\n")
        for (_, runs), gap in zip(lines, [*gaps, 0], strict=False)
    )


def _runs(clusters: list[_Cluster]) -> Iterator[list[_Cluster]]:
    run: list[_Cluster] = []
    for cluster in clusters:
        if run:
            last = run[-1]
            slants = _RTL.search(last.text + cluster.text) is not None
            jumps = abs(cluster.left - last.right) > 2.5 * last.size
            drops = abs(cluster.y - last.y) > (2.5 if slants else 0.8) * last.size
            if jumps or drops or cluster.block != last.block:
                yield run
                run = []
        run.append(cluster)
    if run:
        yield run


def _visual(runs: list[list[_Cluster]]) -> list[str]:
    """A line's clusters from left to right, with a space where the page only leaves a gap."""
    # Merged, not chained: glyphs from a fallback font are drawn later, into gaps in the main run.
    rightward = (run[:: -1 if run[0].left > run[-1].right else 1] for run in runs)
    clusters = list(heapq.merge(*rightward, key=lambda c: c.left + c.right))
    spaced = any(cluster.text == " " for cluster in clusters)
    texts, edge = [clusters[0].text], clusters[0].right
    for before, cluster in pairwise(clusters):
        gap = (0.6 if _RTL.search(cluster.text) else 0.17) * cluster.size
        # Nastaliq leaves gaps inside words, so a run that has spaces is taken at its word.
        joined = spaced and before.block == cluster.block and _RTL.search(cluster.text)
        if cluster.left - edge > gap and not joined and " " not in (before.text, cluster.text):
            texts.append(" ")
        texts.append(cluster.text)
        edge = max(edge, cluster.right)
    return texts


def _kind(text: str) -> str:
    if text[:1].isdigit():
        return "D"
    if _RTL.search(text):
        return "R"
    return "L" if text[:1].isalpha() else "S" if text in (",", ".", ":", "/") else "N"


def _logical(texts: list[str], mostly_rtl: bool) -> str:
    kinds = "".join(map(_kind, texts))
    if mostly_rtl:
        texts, flipped = texts[::-1], _LTR_RUN.finditer(kinds)
        spans = [(len(kinds) - m.end(), len(kinds) - m.start()) for m in flipped]
    else:
        spans = [m.span() for m in regex.finditer(r"R(?:[RSN]*R)?", kinds)]
    for start, end in spans:
        texts[start:end] = texts[start:end][::-1]
    return "".join(texts)
