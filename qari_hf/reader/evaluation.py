"""Scoring a reader, or someone else's predictions, on labelled questions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ..data.questions import Question
from ..hub.decoding import Decoded
from ..metrics.answers import compare, percent, score_answers
from ..metrics.breakdowns import error_kind, question_type
from ..metrics.confidence import calibration_error
from .answering import best_text


def decide(decoded: Sequence[Decoded], threshold: float) -> list[str]:
    """The predictions of a reader that declines above `threshold`."""
    return [best_text(d) if d.null_score <= threshold else "" for d in decoded]


def summarize(
    questions: Sequence[Question], decoded: Sequence[Decoded], threshold: float
) -> dict[str, Any]:
    """The scores of `score_answers`, and those that need the reader's own confidence."""
    predictions = decide(decoded, threshold)
    scores: dict[str, Any] = score_answers(predictions, [q.answers for q in questions])
    forced = [
        compare(best_text(d), q.answers)[1]
        for q, d in zip(questions, decoded, strict=True)
        if q.answers
    ]
    confidences, correct = forecasts(questions, decoded, predictions)
    scores["best_span_f1"] = percent(forced)
    scores["calibration_error"] = 100 * calibration_error(confidences, correct) if correct else None
    return scores


def forecasts(
    questions: Sequence[Question], decoded: Sequence[Decoded], predictions: Sequence[str]
) -> tuple[list[float], list[float]]:
    """For the answers given, their scores and whether each is an exact match."""
    given = [row for row in zip(questions, decoded, predictions, strict=True) if row[2]]
    return [d.spans[0].score for _, d, _ in given], [compare(p, q.answers)[0] for q, _, p in given]


def breakdowns(questions: Sequence[Question], predictions: Sequence[str]) -> dict[str, Any]:
    """Scores by question word, and the count of each kind of error."""
    by_type = defaultdict(list)
    errors: Counter[str] = Counter()
    for question, prediction in zip(questions, predictions, strict=True):
        kind = question_type(question.question) if question.answers else "unanswerable"
        by_type[kind].append(compare(prediction, question.answers))
        if error := error_kind(prediction, question.answers, question.context):
            errors[error] += 1
    return {
        "by_question_type": {
            kind: {
                "count": len(results),
                "exact_match": percent([exact for exact, _ in results]),
                "f1": percent([f1 for _, f1 in results]),
            }
            for kind, results in sorted(by_type.items(), key=lambda item: -len(item[1]))
        },
        "errors": dict(errors.most_common()),
    }
