"""Files of predicted answers: SQuAD's `{id: answer}`, or a table with a `prediction` column."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..text.files import read_text
from .answers import as_text
from .questions import Question, Questions
from .records import read_table

_NAMES = ("prediction", "predictions", "prediction_text")


def load_predictions(
    path: Path, data: Questions, chosen: Sequence[Question], limit: int | None = None
) -> list[str]:
    """A prediction for each of the first `limit` of `chosen`, which is all or part of `data`."""
    scored = chosen[:limit]
    by_id = (
        _from_json(path)
        if path.suffix.lower() == ".json"
        else _from_table(path, data, chosen, scored)
    )
    if missing := [question.id for question in scored if question.id not in by_id]:
        raise ValueError(
            f"{path} has no prediction for {len(missing):,} of {len(scored):,} questions, such as "
            f'the id {missing[0]}. Give "" for no answer.'
        )
    return [by_id[question.id] for question in scored]


def _from_json(path: Path) -> dict[str, str]:
    try:
        document = json.loads(read_text(path))
        if isinstance(document, list):
            document = {as_text(row["id"]): row["prediction_text"] for row in document}
        return {name.strip(): as_text(answer) for name, answer in document.items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} must be a JSON object of id: answer ({error}).") from None


def _from_table(
    path: Path, data: Questions, chosen: Sequence[Question], scored: Sequence[Question]
) -> dict[str, str]:
    records = list(
        read_table(path, lambda names: any(n in names for n in _NAMES), "a prediction column")
    )
    texts = []
    for record in records:
        try:
            if record.fault:
                raise ValueError(record.fault)
            texts.append(
                as_text(next((record.fields[n] for n in _NAMES if n in record.fields), ""))
            )
        except ValueError as error:
            raise ValueError(f"{path}, {record.where}: {error}.") from None
    filled = [(record, text) for record, text in zip(records, texts, strict=True) if record.fields]
    ids = [as_text(record.fields.get("id")).strip() for record, _ in filled]
    if set(ids) >= {question.id for question in scored}:
        return dict(zip(ids[::-1], [text for _, text in filled][::-1], strict=True))
    # An empty row is "no answer" or just an empty row: whichever makes the counts agree.
    last = max((n for n, record in enumerate(records, start=1) if record.fields), default=0)
    for answers in ([text for _, text in filled], texts[:last], texts):
        if len(answers) == data.report.rows:
            return {question.id: answers[question.row] for question in data}
        for questions in (data, chosen, scored):
            if len(answers) == len(questions):
                return {q.id: answer for q, answer in zip(questions, answers, strict=True)}
    raise ValueError(
        f"{path} has {len(filled):,} predictions and {len(texts) - len(filled):,} empty rows, but "
        f"{data.report.source} has {data.report.rows:,} rows. Give one for each, in the same order."
    )
