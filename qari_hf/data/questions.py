"""Questions with their passages and answers, and an account of what was repaired or left out."""

import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from ..hub.windows import check_pair
from . import sources
from .answers import as_text, locate, parse_answers, yes_or_no
from .tables import Record

TRAINING_SPLITS = ("train",)
SCORING_SPLITS = ("validation", "dev", "test")
_SHOWN, _LISTED = 10, 200

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Question:
    """One question.

    Attributes:
        answers: Every reference answer; none if the question is unanswerable or unlabelled.
        span: The offsets in `context` of the first answer that occurs there.
        group: Its article, if the data names one.
        place: Its paragraph's number in that article, if the data gives one.
        row: Its first record's place in the data, from 0.
        where: That place as a person would look for it.
    """

    id: str
    question: str
    context: str
    answers: tuple[str, ...] = ()
    span: tuple[int, int] | None = None
    group: str = ""
    place: int | None = None
    row: int = 0
    where: str = ""


@dataclass
class Report:
    """What reading a source came across."""

    source: str
    rows: int = 0
    repaired: int = 0
    marked_unanswerable: int = 0
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def log(self) -> None:
        """Tell the user, unless all was in order."""
        if self.repaired:
            logger.warning(
                "%s: %d offsets were found from the answer text.", self.source, self.repaired
            )
        for note in self.notes:
            logger.warning("%s: %s", self.source, note)
        if not self.problems:
            return
        logger.warning(
            "%s: %d of %d rows were left out.", self.source, len(self.problems), self.rows
        )
        for problem in self.problems[:_SHOWN]:
            logger.warning("  %s", problem)
        if rest := [problem.partition(":")[0] for problem in self.problems[_SHOWN:]]:
            logger.warning("  and %s", "; ".join(rest[:_LISTED]) + "; ..." * (len(rest) > _LISTED))


class Questions(list[Question]):
    """A list of questions, with the `report` of reading them."""

    def __init__(self, questions: Sequence[Question], report: Report) -> None:
        super().__init__(questions)
        self.report = report


class _Asked:
    """The ids so far, as hashes in a temporary database, which spills to disk as it grows."""

    def __init__(self) -> None:
        self.table = sqlite3.connect("", check_same_thread=False)
        self.table.execute("CREATE TABLE asked (id INTEGER PRIMARY KEY, wording INTEGER)")

    def add(self, question: Question, source: str) -> bool:
        """Whether the question is new. Its id must not be another's."""
        row = hash(question.id), hash(question.question)
        if self.table.execute("INSERT OR IGNORE INTO asked VALUES (?, ?)", row).rowcount:
            return True
        if not self.table.execute("SELECT 1 FROM asked WHERE id=? AND wording=?", row).fetchone():
            raise ValueError(
                f"{source}, {question.where}: the id {question.id} belongs to an earlier, "
                "different question. Give each question its own id, or remove the id column."
            )
        return False

    def close(self) -> None:
        self.table.close()


def load_questions(source: Any, *, split: str | None = None, training: bool = False) -> Questions:
    """Read labelled questions.

    Rows that share an id and a question become one, with the first row's context and all the
    answers.

    Args:
        source: A file, a Hub dataset (`name` or `name:config`), a `datasets` object, a data frame
            or a list of dicts.
        split: Of a dataset; by default "train" if `training`, else "validation" or "test".
        training: Leave out, and report, questions whose answer is not in the passage.

    Raises:
        ValueError: The source cannot be read, or has no usable answers.
    """
    report = new_report(source)
    splits = [split] if split else TRAINING_SPLITS if training else SCORING_SPLITS
    merged: dict[str, Question] = {}
    for question in _stream(source, splits, report, labelled=True):
        first = merged.setdefault(question.id, question)
        if first is not question:
            span = first.span or (question.span if question.context == first.context else None)
            merged[question.id] = replace(
                first, answers=first.answers + question.answers, span=span
            )
    questions = list(merged.values())
    lost = [q for q in questions if q.answers and q.span is None]
    blank = [q for q in questions if not q.answers] * (not report.marked_unanswerable)
    if blank:
        report.notes.append(
            f"{len(blank)} empty answers count as unanswerable, such as {blank[0].where}."
        )
    if lost and not training:
        report.notes.append(
            f"{len(lost)} answers are not in their context, such as {lost[0].where}."
        )
    if training:
        report.problems += [f"{q.where}: its answer is not in its context" for q in lost]
        questions = [q for q in questions if q.span or not q.answers]
    only_negatives = not training and 0 < len(questions) <= report.marked_unanswerable
    if not any(q.answers for q in questions) and not only_negatives:
        raise _refusal(
            report,
            "has no usable answers. Fill an `answer` or `answers` column with text from each "
            "context, or use `qari predict`, which needs none.",
        )
    return Questions(questions, report)


def stream_questions(source: Any, report: Report, split: str | None = None) -> Iterator[Question]:
    """Each distinct question in turn, without answers, filling in `report` on the way."""
    splits = [split] if split else (*SCORING_SPLITS, *TRAINING_SPLITS)
    return _stream(source, splits, report, labelled=False)


def new_report(source: Any) -> Report:
    """An empty report under the source's name."""
    return Report(str(source) if isinstance(source, str | os.PathLike) else "The dataset")


def _stream(
    source: Any, splits: Sequence[str], report: Report, labelled: bool
) -> Iterator[Question]:
    empty = True
    with closing(_Asked()) as asked:
        for record in sources.read_records(source, splits):
            if not record.fields and not record.fault:
                continue
            report.rows += 1
            try:
                question = _question(record, report, labelled)
            except ValueError as error:
                report.problems.append(f"{record.where}: {error}")
                continue
            empty = False
            if asked.add(question, report.source) or labelled:
                yield question
    if empty and not (labelled and report.rows):
        raise _refusal(report, "holds no questions. Each needs a `question` and a `context`.")


def _refusal(report: Report, message: str) -> ValueError:
    example = f" ({report.problems[0]})" if report.problems else ""
    return ValueError(f"{report.source} {message}{example}")


def _question(record: Record, report: Report, labelled: bool) -> Question:
    if record.fault:
        raise ValueError(record.fault)
    text, context, given_id = (
        as_text(sources.field(record.fields, name)) for name in ("question", "context", "id")
    )
    check_pair(text, context)
    row = report.rows - 1
    answers, span = _labels(record.fields, context, report) if labelled else ((), None)
    group, place = (sources.field(record.fields, name) for name in ("group", "place"))
    return Question(
        id=given_id.strip() or str(row),
        question=text.strip(),
        context=context,
        answers=answers,
        span=span,
        group="" if group is None else str(group),
        place=place if isinstance(place, int) else None,
        row=row,
        where=record.where,
    )


def _labels(
    fields: dict[str, Any], context: str, report: Report
) -> tuple[tuple[str, ...], tuple[int, int] | None]:
    impossible = yes_or_no(sources.field(fields, "impossible"), "is_impossible")
    if impossible:
        report.marked_unanswerable += 1
        return (), None
    golds = parse_answers(sources.field(fields, "answers"), sources.field(fields, "start"), context)
    if not golds and impossible is not None:
        raise ValueError("it is marked answerable but has no answer")
    if not golds and not any(name in fields for name in sources.NAMES["answers"]):
        raise ValueError("it has no answer field")
    texts = tuple(gold.text for gold in golds)
    for gold in golds:
        if span := locate(gold, context):
            report.repaired += span[0] != gold.start
            return texts, span
    return texts, None
