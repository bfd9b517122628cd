"""The answer metrics as an `evaluate` metric that needs no network."""

from typing import Any

import datasets
import evaluate

from .answers import score_answers


class QariMetric(evaluate.Metric):
    """Takes the inputs of `evaluate`'s "squad" and "squad_v2", or strings and lists of strings."""

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        prediction = {"id": text, "prediction_text": text}
        answers = {
            "text": datasets.List(text),
            "answer_start": datasets.List(datasets.Value("int32")),
        }
        reference = {"id": text, "answers": answers}
        shapes = ((prediction, reference), (text, datasets.List(text)))
        return evaluate.MetricInfo(
            description="Exact match and F1 for Urdu and other Indic scripts, beside SQuAD's.",
            citation="",
            features=[datasets.Features(predictions=p, references=r) for p, r in shapes],
        )

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """As `evaluate`'s. Here "" means no answer, so `no_answer_probability` is not needed."""
        predictions = [
            {key: row[key] for key in ("id", "prediction_text")} if isinstance(row, dict) else row
            for row in predictions
        ]
        super().add_batch(predictions=predictions, references=references, **kwargs)

    def _compute(self, predictions: list[Any], references: list[Any]) -> dict[str, float | None]:
        if predictions and isinstance(predictions[0], dict):
            by_id = {row["id"]: row["prediction_text"] for row in predictions}
            if missing := [row["id"] for row in references if row["id"] not in by_id]:
                raise ValueError(f"There is no prediction for the id {missing[0]}.")
            predictions = [by_id[row["id"]] for row in references]
            references = [row["answers"]["text"] for row in references]
        return score_answers(predictions, references)
