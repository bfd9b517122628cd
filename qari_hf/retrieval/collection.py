"""Documents as searchable passages, built once and kept in the cache until a file changes."""

import json
import logging
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ..runtime.encoders import Embedder
from ..runtime.folders import build_once, fingerprint, replacing_file, stamp
from ..runtime.locating import PACKAGE
from ..text.documents import MAX_BYTES, Document, files_at, read_documents
from ..text.passages import split_passages
from ..text.roman import Vocabulary, count_words
from .bm25 import Postings, bm25_scores, build_postings

Source = str | int | None
Item = tuple[Source, str | Document | Path]
"""A text under the name that its answers will carry, or a path."""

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
        folder: Where it is cached, if it is.
    """

    catalogue: dict[str, Any]
    arrays: dict[str, np.ndarray]
    folder: Path | None = None
    made_of: Any = None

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

    def scores(self, question: str) -> np.ndarray:
        """Each passage's BM25 score."""
        return bm25_scores(self.postings, question, len(self))

    def vectors(self, embed: Embedder) -> np.ndarray:
        """Each passage's embedding."""
        return self._derived(f"vectors-{fingerprint([embed.name])}", lambda: embed(self.texts()))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words among which those of a question in Roman script are sought."""

        def counted() -> np.ndarray:
            return np.frombuffer(json.dumps(count_words(self.texts())).encode(), dtype=np.uint8)

        return Vocabulary(json.loads(self._derived("words", counted).tobytes()))

    def _derived(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """An array that few questions need, computed once and kept with the index."""
        if name not in self.arrays:
            self.arrays[name] = compute()
            if self.folder is not None and self.folder.is_dir():
                with replacing_file(self.folder / f"{name}.npy") as scratch:
                    np.save(scratch, self.arrays[name])
        return self.arrays[name]

    def texts(self) -> list[str]:
        """Every passage's text."""
        return [self[n].text for n in range(len(self))]

    def before(self, n: int) -> str:
        """The passage before this one in its document, if there is one."""
        places = self.arrays["places"]
        return self[n - 1].text if n and places[n - 1, 0] == places[n, 0] else ""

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
    def of(cls, items: Sequence[Item], last: Self | None = None) -> Self:
        """Index the items. Files come from the cache if they are large and have not changed.

        `last` is returned as it is, if it was made of the same unchanged items.
        """
        files = [file for _, item in items if isinstance(item, Path) for file in files_at(item)]
        stamps = list(map(stamp, files))
        if last is not None and last.made_of == (items, stamps):
            return last
        size = sum(file.stat().st_size for file in files if file.exists())
        if size + sum(len(document.text) for _, document in _given(items)) > MAX_BYTES:
            raise ValueError(f"The documents are past the limit of {MAX_BYTES // 10**6} MB in all.")
        if size < _WORTH_CACHING or not all(isinstance(item, Path) for _, item in items):
            collection = cls._build(items)
        else:
            code = [*Path(__file__).parent.glob("*.py"), *PACKAGE.glob("text/*.py")]
            folder = build_once(
                f"index-{fingerprint(f'{item}|{Path(str(item)).absolute()}' for _, item in items)}",
                lambda out: cls._build(items)._save(out),
                version=fingerprint([*sorted(code), PACKAGE / "hub/normalization.py", *stamps]),
            )
            arrays = {
                file.stem: np.asarray(np.load(file, mmap_mode="r")) for file in folder.glob("*.npy")
            }
            collection = cls(json.loads((folder / _CATALOGUE).read_bytes()), arrays, folder)
        for problem in collection.catalogue["unread"]:
            logger.warning("Not read: %s", problem)
        collection.made_of = items, stamps
        return collection

    @classmethod
    def _build(cls, items: Sequence[Item]) -> Self:
        read, unread = read_documents([item for _, item in items if isinstance(item, Path)])
        documents = [*_given(items), *read]
        cut = [(n, span) for n, (_, d) in enumerate(documents) for span in split_passages(d.text)]
        texts = [documents[n][1].text[start:end] for n, (start, end) in cut]
        encoded = [text.encode(errors="surrogatepass") for text in texts]
        arrays = {
            "utf8": np.frombuffer(b"".join(encoded), dtype=np.uint8),
            "cuts": np.cumsum([0, *map(len, encoded)]),
            "places": np.array([(n, start) for n, (start, _) in cut]),
        }
        listed = [(source, d.pages, d.headings) for source, d in documents]
        del documents, read, encoded
        return cls(
            {"documents": listed, "unread": unread}, arrays | build_postings(texts)._asdict()
        )

    def _save(self, out: Path) -> None:
        out.chmod(0o700)  # It holds the text of the user's documents.
        (out / _CATALOGUE).write_text(json.dumps(self.catalogue))
        for name, array in self.arrays.items():
            np.save(out / f"{name}.npy", array)


def _given(items: Sequence[Item]) -> list[tuple[Source, Document]]:
    """The items that are not paths."""
    return [
        (source, Document(item) if isinstance(item, str) else item)
        for source, item in items
        if not isinstance(item, Path)
    ]
