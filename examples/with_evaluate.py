"""Score the reader with `evaluate`'s evaluator, on model-written questions."""

from pathlib import Path
from typing import Any

from datasets import Dataset
from evaluate import QuestionAnsweringEvaluator
from transformers import pipeline

from qari_hf import QariMetric, load_questions, pretrained


class Evaluator(QuestionAnsweringEvaluator):
    """evaluate 0.4.6 looks here for TensorFlow classes, which transformers 5 has removed."""

    def prepare_pipeline(self, model_or_pipeline: Any, **options: Any) -> Any:
        return model_or_pipeline


data = Dataset.from_list(
    [
        {
            "id": q.id,
            "question": q.question,
            "context": q.context,
            "answers": {"text": q.answers, "answer_start": [q.context.find(a) for a in q.answers]},
        }
        for q in load_questions(Path(__file__).with_name("questions.csv"))
    ]
)
qa = pipeline("question-answering", model=pretrained())
scores = Evaluator().compute(qa, data, metric=QariMetric(), squad_v2_format=True)
print(f"F1 {scores['f1']:.1f} on {scores['count']} questions")
