import json

import numpy as np
import pytest
from tiny import SHARED, needs_data

from qari_hf import QariMetric, score_answers
from qari_hf.metrics.breakdowns import error_kind, question_type
from qari_hf.metrics.confidence import calibration_error, paired_interval


@pytest.mark.parametrize(
    ("prediction", "gold"),
    [("لاہور", "لاہور۔"), ("علي", "علی"), ("مُحمد", "محمد"), ("۱۹۴۷", "1947"), ("दिल्ली।", "दिल्ली")],
)
def test_spelling_counts_only_for_the_squad_script(prediction, gold):
    scores = score_answers([prediction], [[gold]])
    assert (scores["exact_match"], scores["f1"]) == (100, 100)
    assert (scores["squad_exact_match"], scores["squad_f1"]) == (0, 0)


def test_indic_vowel_signs_are_not_diacritics():
    assert score_answers(["दिल"], [["दाल"]])["f1"] == 0


def test_scores_worked_out_on_paper():
    scores = score_answers(["لاہور میں", "", "", "x"], [["x", "لاہور"], ["y"], [], []])
    assert scores["f1"] == pytest.approx(100 * (2 / 3 + 0 + 1 + 0) / 4)
    assert (scores["exact_match"], scores["no_answer_accuracy"], scores["answered"]) == (25, 50, 50)


def test_the_evaluate_metric_takes_each_shape():
    reference = {"id": "1", "answers": {"text": ["لاہور۔"], "answer_start": [0]}}
    prediction = {"id": "1", "prediction_text": "لاہور"}
    for predicted, gold in (
        (prediction, reference),
        (prediction | {"no_answer_probability": 0.0}, reference),
        ("لاہور", ["لاہور۔"]),
    ):
        assert QariMetric().compute(predictions=[predicted], references=[gold])["f1"] == 100


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("اس نے یہ کام کب کیا؟", "when"),
        ("کون سا شہر بڑا ہے؟", "which"),
        ("یہ كيا ہے", "what"),
        ("ताजमहल किसने बनवाया?", "who"),
        ("کباب لاؤ", "other"),
    ],
)
def test_question_types(question, kind):
    assert question_type(question) == kind


@pytest.mark.parametrize(
    ("prediction", "kind"),
    [
        ("لاہور", None),
        ("لاہور میں", "boundary drift"),
        ("وہ لاہور", "partial overlap"),
        ("ملتان", "entity confusion"),
        ("کراچی", "wrong sentence"),
        ("پشاور", "other"),
        ("", "declined"),
    ],
)
def test_error_kinds(prediction, kind):
    assert error_kind(prediction, ["لاہور"], "وہ لاہور میں تھے، ملتان نہیں۔ کراچی دور ہے۔") == kind


def test_calibration_error_and_intervals():
    assert calibration_error([0.9, 0.9, 0.2, 0.2], [1, 0, 0, 0]) == pytest.approx(0.3)
    base = np.random.default_rng(0).random((3, 200))
    assert paired_interval(base + 1, base) == pytest.approx((1, 1, 1))
    _, low, high = paired_interval(base, base[:, ::-1])
    assert low < 0 < high


@needs_data
@pytest.mark.parametrize("data", ["questions.csv", "UQAD.json"])
def test_published_predictions_reproduce_their_scores(qari, data):
    folder = SHARED / "native-139"
    expected = json.loads((folder / "expected-squad-scores.json").read_bytes())
    assert len(expected) == 8
    for name, scores in expected.items():
        file = folder / "predictions" / name
        ours = qari("evaluate", folder / data, "--predictions", file, "--json").json
        assert {key: round(ours[f"squad_{key}"], 2) for key in scores} == scores
