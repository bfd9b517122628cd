"""Scoring a reader, or someone else's predictions, on labelled questions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from tqdm.auto import tqdm

from ..data.questions import Question
from ..hub.decoding import Decoded
from ..metrics.answers import compare, percent, score_answers
from ..metrics.breakdowns import error_kind, question_type
from ..metrics.confidence import calibration_error
from .answering import Answerer, best_text, declines


class Mistake(NamedTuple):
    """An answer that is not an exact match."""

    question: Question
    prediction: str
    score: float
    kind: str


@dataclass(frozen=True)
class Evaluation:
    """Predictions for questions and, if a reader made them, its best spans before declining."""

    questions: Sequence[Question]
    predictions: Sequence[str]
    decoded: Sequence[Decoded] = ()

    @classmethod
    def of_reader(
        cls, questions: Sequence[Question], decoded: Sequence[Decoded], threshold: float
    ) -> Self:
        """The evaluation of a reader that declines above `threshold`."""
        predictions = ["" if declines(d, threshold) else best_text(d) for d in decoded]
        return cls(questions, predictions, decoded)

    def scores(self) -> dict[str, Any]:
        """Those of `score_answers`; for a reader, also F1 without declining, and calibration."""
        scores = score_answers(self.predictions, [q.answers for q in self.questions])
        if self.decoded:
            pairs = zip(self.questions, self.decoded, strict=True)
            forced = [compare(best_text(d), q.answers)[1] for q, d in pairs if q.answers]
            confidences, correct = self.forecasts()
            scores["best_span_f1"] = percent(forced)
            scores["calibration_error"] = (
                100 * calibration_error(confidences, correct) if correct else None
            )
        return scores

    def f1s(self) -> list[float]:
        """Each prediction's F1, in 0..100."""
        pairs = zip(self.predictions, self.questions, strict=True)
        return [100 * compare(prediction, question.answers)[1] for prediction, question in pairs]

    def forecasts(self) -> tuple[list[float], list[float]]:
        """For the answers that a reader gave, their scores and whether each is an exact match."""
        rows = zip(self.questions, self.decoded, self.predictions, strict=False)
        given = [(d.spans[0].score, compare(p, q.answers)[0]) for q, d, p in rows if p]
        return [score for score, _ in given], [right for _, right in given]

    def mistakes(self) -> list[Mistake]:
        """The worst first: confident, and sharing little with the right answer."""
        found = []
        for i, (question, text) in enumerate(zip(self.questions, self.predictions, strict=True)):
            if kind := error_kind(text, question.answers, question.context):
                score = self.decoded[i].spans[0].score if text and self.decoded else 0.0
                found.append(Mistake(question, text, score, kind))
        return sorted(found, key=lambda m: (compare(m.prediction, m.question.answers)[1], -m.score))

    @cached_property
    def breakdowns(self) -> dict[str, Any]:
        """Scores by question word, and the count of each kind of error."""
        by_type = defaultdict(list)
        for question, prediction in zip(self.questions, self.predictions, strict=True):
            kind = question_type(question.question) if question.answers else "unanswerable"
            by_type[kind].append(compare(prediction, question.answers))
        return {
            "by_question_type": {
                kind: {
                    "count": len(results),
                    "exact_match": percent([exact for exact, _ in results]),
                    "f1": percent([f1 for _, f1 in results]),
                }
                for kind, results in sorted(by_type.items(), key=lambda item: -len(item[1]))
            },
            "errors": dict(Counter(mistake.kind for mistake in self.mistakes()).most_common()),
        }


def evaluate_reader(
    answerer: Answerer, questions: Sequence[Question], *, decline: bool = True
) -> Evaluation:
    """Answer the questions, with a progress bar."""
    found = answerer.answer(((q.question, q.context) for q in questions), decline=False)
    decoded = list(tqdm(found, total=len(questions), unit=" questions", disable=None))
    return Evaluation.of_reader(questions, decoded, answerer.threshold if decline else 1.0)
