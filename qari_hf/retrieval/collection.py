"""Documents as searchable passages, built once and kept in the cache until a file changes."""

import json
import logging
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from tqdm.auto import tqdm

from ..runtime.folders import build_once, fingerprint, stamp
from ..runtime.locating import PACKAGE
from ..text.documents import MAX_BYTES, Document, files_at, read_document
from ..text.passages import split_passages
from .bm25 import Postings, bm25_scores, build_postings

Source = str | int | None
Item = tuple[Source, str | Path]
"""A string under the name that its answers will carry, or a path."""

_WORTH_CACHING = 100_000
_CATALOGUE = "catalogue.json"

logger = logging.getLogger(__name__)


class Passage(NamedTuple):
    """`text` begins at offset `start` of the collection's document number `document`."""

    text: str
    document: int
    start: int


@dataclass
class Collection:
    """Passages and their index.

    Attributes:
        catalogue: Each document's source, pages and headings, and the files that were not read.
        arrays: The passages as UTF-8 (`utf8`, cut at `cuts`), their `places`, and the postings.
    """

    catalogue: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.arrays["places"])

    def __getitem__(self, n: int) -> Passage:
        data = self.arrays["utf8"][self.arrays["cuts"][n] : self.arrays["cuts"][n + 1]]
        return Passage(
            data.tobytes().decode(errors="surrogatepass"), *self.arrays["places"][n].tolist()
        )

    @cached_property
    def postings(self) -> Postings:
        return Postings(*(self.arrays[name] for name in Postings._fields))

    def search(self, question: str, count: int) -> list[tuple[int, float]]:
        """Up to `count` passages that share a term with the question, and their BM25 scores."""
        scores = bm25_scores(self.postings, question, len(self))
        floor = np.partition(scores, -count)[-count] if count < len(self) else 0
        found = np.flatnonzero((scores >= floor) & (scores > 0))
        best = found[np.argsort(-scores[found], kind="stable")[:count]]
        return [(int(n), float(scores[n])) for n in best]

    def cite(self, document: int, offset: int) -> dict[str, Any]:
        """The source, page and heading of a place in a document."""
        source, pages, headings = self.catalogue["documents"][document]
        above = bisect_right(headings, offset, key=lambda heading: heading[0])
        return {
            "source": source,
            "page": bisect_right(pages, offset) or None,
            "heading": headings[above - 1][1] if above else None,
        }

    @classmethod
    def of(cls, items: Sequence[Item]) -> Self:
        """Index the items. Files come from the cache if they are large and have not changed."""
        files = [file for _, item in items if isinstance(item, Path) for file in files_at(item)]
        size = sum(file.stat().st_size for file in files if file.exists())
        if size + sum(len(item) for _, item in items if isinstance(item, str)) > MAX_BYTES:
            raise ValueError(f"The documents are past the limit of {MAX_BYTES // 10**6} MB in all.")
        if size < _WORTH_CACHING or not all(isinstance(item, Path) for _, item in items):
            collection = cls._build(items)
        else:
            code = [*Path(__file__).parent.glob("*.py"), *PACKAGE.glob("text/*.py")]
            folder = build_once(
                f"index-{fingerprint(f'{item}|{Path(item).absolute()}' for _, item in items)}",
                lambda out: cls._build(items)._save(out),
                version=fingerprint(
                    [*sorted(code), PACKAGE / "hub/normalization.py", *map(stamp, files)]
                ),
            )
            arrays = {
                file.stem: np.asarray(np.load(file, mmap_mode="r")) for file in folder.glob("*.npy")
            }
            collection = cls(json.loads((folder / _CATALOGUE).read_bytes()), arrays)
        for problem in collection.catalogue["unread"]:
            logger.warning("Not read: %s", problem)
        return collection

    @classmethod
    def _build(cls, items: Sequence[Item]) -> Self:
        documents, unread = _read(items)
        cut = [(n, span) for n, (_, d) in enumerate(documents) for span in split_passages(d.text)]
        texts = [documents[n][1].text[start:end] for n, (start, end) in cut]
        encoded = [text.encode(errors="surrogatepass") for text in texts]
        arrays = {
            "utf8": np.frombuffer(b"".join(encoded), dtype=np.uint8),
            "cuts": np.cumsum([0, *map(len, encoded)]),
            "places": np.array([(n, start) for n, (start, _) in cut]),
        }
        listed = [(source, d.pages, d.headings) for source, d in documents]
        del documents, encoded
        return cls(
            {"documents": listed, "unread": unread}, arrays | build_postings(texts)._asdict()
        )

    def _save(self, out: Path) -> None:
        out.chmod(0o700)  # It holds the text of the user's documents.
        (out / _CATALOGUE).write_text(json.dumps(self.catalogue))
        for name, array in self.arrays.items():
            np.save(out / f"{name}.npy", array)


def _read(items: Sequence[Item]) -> tuple[list[tuple[Source, Document]], list[str]]:
    """A file that cannot be read is passed over, unless it was asked for by name."""
    documents: list[tuple[Source, Document]] = []
    unread = []
    for source, item in items:
        if isinstance(item, str):
            documents.append((source, Document(item)))
            continue
        for file in tqdm(files_at(item), desc="Reading", unit="file", delay=2, disable=None):
            try:
                documents.append((str(file), read_document(file)))
            except (ValueError, OSError) as error:
                if file == item:
                    raise
                unread.append(str(error))
    if not documents:
        raise ValueError(f"No document could be read. {' '.join(unread[:5])}")
    return documents, unread
