"""What `Reader` gives back."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from ..retrieval.collection import Passage, Source


@dataclass(frozen=True)
class Answer:
    """A span of the text that was asked about, or a text written from some.

    Attributes:
        score: From 0 to 1; comparable between passages and documents.
        start, end: Offsets such that `text[start:end] == answer`; None in a generated answer.
        source: A file's path, whose text `text_of` gives; a string's index in the list of
            contexts; or None for a lone string.
        page: In a PDF, counted from 1.
        heading: The nearest one above, in Markdown, HTML or Word.
        sources: Of a generated answer, the passages that the model was given.
    """

    answer: str
    score: float
    start: int | None
    end: int | None
    source: Source = None
    page: int | None = None
    heading: str | None = None
    sources: tuple[Answer, ...] = ()

    def as_json(self) -> dict[str, Any]:
        """The fields, without a page, heading or sources that it does not have."""
        fields = asdict(self) | {"sources": [source.as_json() for source in self.sources]}
        optional = ("page", "heading", "sources")
        return {name: value for name, value in fields.items() if value or name not in optional}


class Response(NamedTuple):
    """A question's answers, the passage of each, the question as read, and all that was read."""

    answers: list[Answer]
    passages: list[Passage]
    read_as: str
    context: list[str]
