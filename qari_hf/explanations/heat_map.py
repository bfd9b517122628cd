"""An explanation, and its heat map."""

from dataclasses import dataclass
from html import escape
from typing import Any

_STYLE = (
    "font:1.25rem/2.6 'Noto Nastaliq Urdu','Jameel Noori Nastaleeq',serif;white-space:pre-wrap;"
    "overflow-wrap:anywhere;background:#fff;color:#111;margin:0;padding:.3rem 1rem"
)


@dataclass(frozen=True)
class WordRelevance:
    """A word at its offsets in the user's text.

    Attributes:
        relevance: From -1 (against the decision) to 1 (for it), relative to the strongest word.
        characters: For QARI, the share of the word's vector that its gate took from the letters.
    """

    word: str
    start: int
    end: int
    relevance: float
    characters: float | None = None


@dataclass(frozen=True)
class Explanation:
    """Why a model gave `answer`: a span, with its offsets, or a classifier's label.

    Attributes:
        text: The part of the user's text that the model read, which begins at `offset`.
    """

    question: str
    answer: str
    score: float
    method: str
    words: list[WordRelevance]
    text: str
    offset: int = 0
    start: int | None = None
    end: int | None = None
    source: str | int | None = None

    def as_json(self) -> dict[str, Any]:
        """Every field, less the words' `characters` where the model has no gate."""
        words = [{k: v for k, v in vars(word).items() if v is not None} for word in self.words]
        return vars(self) | {"words": words}

    def in_answer(self, word: WordRelevance) -> bool:
        """Whether the word is part of the answer's span."""
        return word.start < (self.end or 0) and (self.start or 0) < word.end

    def as_page(self) -> str:
        """A self-contained HTML page."""
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{escape(self.answer)}</title>"
            f'<body style="max-width:50rem;margin:2rem auto">{self._repr_html_()}</body></html>'
        )

    def _repr_html_(self) -> str:
        parts, at = [], self.offset
        for word in self.words:
            colour = "0,150,80" if word.relevance > 0 else "215,50,40"
            style = f"background:rgba({colour},{0.6 * abs(word.relevance):.2f})"
            style += ";border-bottom:3px solid #111" * self.in_answer(word)
            note = f"{word.relevance:+.2f}"
            note += "" if word.characters is None else f", {word.characters:.0%} from its letters"
            parts.append(escape(self.text[at - self.offset : word.start - self.offset]))
            parts.append(f'<span style="{style}" title="{note}">{escape(word.word)}</span>')
            at = word.end
        lines = [
            escape(self.question),
            f"<b>{escape(self.answer)}</b>",
            "".join(parts) + escape(self.text[at - self.offset :]),
        ]
        return "".join(f'<p dir="auto" style="{_STYLE}">{line}</p>' for line in lines if line) + (
            f'<p style="font:.85rem sans-serif;padding:0 1rem">Score {self.score:.2f}. By '
            f"{escape(self.method)}, green words speak for the answer and red ones against it.</p>"
        )
