"""Questions with an article's paragraphs, labelled by whether each is part of the answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .answers import as_text
from .questions import Question, load_questions
from .records import first_keys, read_columns

_NAMES = {
    "question": ("question", "query"),
    "paragraphs": ("paragraphs",),
    "labels": ("labels",),
    "places": ("answer_paragraphs",),
    "article": ("article", "title", "url"),
}


@dataclass(frozen=True, slots=True)
class Selection:
    """`chosen` holds the numbers of the answer's paragraphs; `answers` its spans, if known."""

    question: str
    paragraphs: Sequence[str]
    chosen: tuple[int, ...]
    article: str
    answers: tuple[str, ...] = ()

    @property
    def references(self) -> tuple[str, ...]:
        """What a written answer is compared with: the spans, or else the chosen paragraphs."""
        return self.answers or ("\n\n".join(self.paragraphs[n] for n in self.chosen),)


def load_selections(source: str, *, training: bool = False) -> list[Selection]:
    """Read paragraph labels, headed sections, or answered questions that name their article."""
    path = Path(source)
    keys = first_keys(path)
    if "sections" in keys:
        found = list(_from_sections(path))
    elif {"paragraphs", "question"} <= keys or {"paragraphs", "query"} <= keys:
        found = [
            _labelled(path, *r[:2]) for r in read_columns(path, _NAMES, ("question", "paragraphs"))
        ]
    else:
        questions = load_questions(source, training=training)
        questions.report.log()
        found = from_questions(questions)
    if not (found := [selection for selection in found if selection.chosen]):
        raise ValueError(f"{source} has no question with a paragraph that answers it.")
    return found


def from_questions(questions: Sequence[Question]) -> list[Selection]:
    """An article is the first wording of each of its paragraphs, in order."""
    articles: dict[str, dict[Any, str]] = {}
    for q in questions:
        articles.setdefault(q.group, {}).setdefault(_place(q), q.context)
    texts, numbers = {}, {}
    for name, parts in articles.items():
        order = sorted(parts) if all(isinstance(place, int) for place in parts) else list(parts)
        texts[name] = [parts[place] for place in order]
        numbers[name] = {place: n for n, place in enumerate(order)}
    return [
        Selection(q.question, texts[q.group], (numbers[q.group][_place(q)],), q.group, q.answers)
        for q in questions
        if q.answers
    ]


def _place(question: Question) -> int | str:
    return question.context if question.place is None else question.place


def under_headings(article: str, sections: Sequence[tuple[str, Sequence[str]]]) -> list[Selection]:
    """Each heading, as a question that the paragraphs under it answer."""
    paragraphs = [paragraph for _, own in sections for paragraph in own]
    selections, first = [], 0
    for heading, own in sections:
        if heading and own:
            chosen = tuple(range(first, first + len(own)))
            selections.append(Selection(heading, paragraphs, chosen, article))
        first += len(own)
    return selections


def _from_sections(path: Path) -> Iterator[Selection]:
    for where, fields, _ in read_columns(path, {"sections": ("sections",)}, ("sections",)):
        try:
            sections = [(s["heading"], _texts(s["paragraphs"])) for s in fields["sections"]]
        except KeyError, TypeError, ValueError:
            raise ValueError(
                f"{path}, {where}: a section needs a heading and paragraphs."
            ) from None
        yield from under_headings(where, sections)


def _texts(values: Any) -> list[str]:
    if not isinstance(values, list):
        raise ValueError("`paragraphs` must be a list of texts")
    return [as_text(value) for value in values]


def _labelled(path: Path, where: str, fields: dict[str, Any]) -> Selection:
    try:
        paragraphs = _texts(fields["paragraphs"])
        labels, chosen = fields.get("labels"), fields.get("places")
        if isinstance(labels, list) and len(labels) == len(paragraphs) and set(labels) <= {0, 1}:
            chosen = [n for n, label in enumerate(labels) if label]
        if not isinstance(chosen, list) or not set(chosen) <= set(range(len(paragraphs))):
            raise ValueError(
                "give `labels`, a 0 or 1 for each paragraph, or `answer_paragraphs`, their "
                "numbers from 0"
            )
        article = as_text(fields.get("article")) or "".join(paragraphs[:1])
        return Selection(as_text(fields["question"]), paragraphs, tuple(chosen), article)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}, {where}: {error}.") from None
