from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.metrics import auc, precision_recall_curve
from tiny import CONTEXT, QUESTION
from torch import nn
from transformers import AutoModelForQuestionAnswering, AutoModelForSequenceClassification

from qari_hf import Explainer, Reader, explain
from qari_hf.explanations.lrp import token_relevance
from qari_hf.explanations.methods import METHODS
from qari_hf.explanations.subjects import LabelSubject, SpanSubject, Subject
from qari_hf.hub.windows import Windower
from qari_hf.metrics.rationales import faithfulness, plausibility
from qari_hf.runtime.rows import Framer


class Toy(nn.Module):
    """Attends evenly to every token, and says yes as far as token 3 is among them."""

    device, dtype = torch.device("cpu"), torch.float32

    def __init__(self):
        super().__init__()
        self.embeddings = nn.Embedding.from_pretrained(torch.eye(8))
        self.norm, self.head = nn.LayerNorm(8, bias=False), nn.Linear(8, 1, bias=False)
        self.head.weight.data = torch.eye(8)[3:4] * 6

    base_model = property(lambda self: self)

    def get_input_embeddings(self):
        return self.embeddings


class Planted(Subject):
    def decide(self, inputs, shown):
        mask = inputs["attention_mask"]
        weights = (mask[:, 0, 0] if mask.dim() == 4 else (mask - 1) * 1e4).softmax(dim=-1)
        logit = (
            self.model.head(self.model.norm(self.model.embeddings(inputs["input_ids"])))[..., 0]
            * weights
        ).sum(1)
        return logit, nn.functional.logsigmoid(logit)


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"random"}))
def test_every_method_finds_a_planted_cause(method):
    model = Toy().requires_grad_(False)
    # A layer norm's true gradient is at right angles to its input.
    model.norm.forward = model.norm.forward if "lrp" in method else lambda x: x * 2
    subject = Planted(
        model, {"input_ids": np.array([5, 1, 2, 3, 4, 6])}, [(0, 0)] * 5, np.arange(-1, 5)
    )
    assert METHODS[method](subject, 0).argmax() == 2


def span_subject(folder, tokenizer, biased):
    model = AutoModelForQuestionAnswering.from_pretrained(folder).requires_grad_(False)
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.normal_(std=0.1 * biased)
    [[window]] = Windower(tokenizer, model.config)([(QUESTION, CONTEXT)])
    return SpanSubject(model, window, (21, 28), False)


@pytest.mark.parametrize("linear", [(0.0, 0.0), (0.0, 0.25), None])
@pytest.mark.parametrize("kind", ["stock", "untrained"])
def test_lrp_conserves_a_readers_logit(request, tokenizer, kind, linear):
    """Through the encoder a bias keeps its own share, so there the biases are zero."""
    subject = span_subject(request.getfixturevalue(kind), tokenizer, biased=linear is not None)
    assert token_relevance(subject, linear).sum().item() == pytest.approx(
        float(subject.run()[0]), rel=1e-3
    )


def test_lrp_conserves_a_classifiers_logit(encoder, tokenizer):
    model = AutoModelForSequenceClassification.from_pretrained(
        encoder, num_labels=3
    ).requires_grad_(False)
    subject = LabelSubject(model, Framer(tokenizer, model.config), [CONTEXT])
    assert token_relevance(subject, None).sum().item() == pytest.approx(
        float(subject.run()[0]), rel=1e-3
    )


def test_words_are_at_the_users_offsets_and_show_the_gate(qari, trained, tmp_path):
    text = "وہ <b>2</b> كِتاب لکھتے تھے۔ اقبال ملتان میں پیدا ہوئے۔"
    found = qari(
        "explain",
        QUESTION,
        "--context",
        text,
        "--model",
        trained,
        "--html",
        tmp_path / "a.html",
        "--json",
    ).json
    assert found["answer"] == "ملتان"
    assert {w["word"]: w["relevance"] for w in found["words"]}["ملتان"] == 1
    assert [word["word"] for word in found["words"]][4:6] == ["كِتاب", "لکھتے"]
    assert all(
        text[w["start"] : w["end"]] == w["word"] and 0 < w["characters"] < 1 for w in found["words"]
    )
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert ("&lt;" in page, page.count("<b>"), "http" in page) == (True, 1, False)


def test_a_long_context_is_explained_in_the_window_that_answered(trained):
    text = "وہ 2 کتاب لکھتے تھے۔ " * 400 + "اقبال ملتان میں پیدا ہوئے۔"
    found = Explainer(trained, reader=Reader(trained, selector=None))(QUESTION, text)
    assert text[found.start : found.end] == found.answer
    assert 1000 < found.words[0].start <= found.start < found.words[-1].end
    assert text[found.offset :].startswith(found.text)


@pytest.mark.parametrize("method", ["lime", "shap"])
def test_a_seed_fixes_the_samples_and_leaves_torchs_alone(trained, method):
    explain(QUESTION, CONTEXT, model=trained)
    state = torch.get_rng_state()
    first, again, other = (
        explain(QUESTION, CONTEXT, model=trained, method=method, seed=n) for n in (1, 1, 2)
    )
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())


def test_the_selector_is_explained_as_a_classifier(selector):
    found = explain(QUESTION, "اقبال ملتان میں پیدا ہوئے۔", model=selector)
    assert (found.answer, [word.word for word in found.words][:2]) == ("yes", ["اقبال", "ملتان"])
    assert all(word.relevance for word in found.words)
    with pytest.raises(ValueError, match="Use the method lrp"):
        explain(QUESTION, CONTEXT, model=selector, method="lrp-0")


def test_rationale_measures():
    relevance, gold = np.array([0.9, 0.8, 0.1, 0.7, 0.0, 0.3, 0.2]), np.array([1, 1, 1, 0, 0, 0, 0])
    precision, recall, _ = precision_recall_curve(gold, relevance)
    wanted = {"iou_f1": 2 / 3, "token_f1": 2 / 3, "auprc": auc(recall, precision)}
    assert plausibility(relevance, gold) == pytest.approx(wanted)
    found = SimpleNamespace(**faithfulness(relevance, lambda kept: kept @ gold / 3))
    assert (found.comprehensiveness, found.sufficiency) == pytest.approx((2 / 3, 1 / 3))


@pytest.mark.shipped
def test_a_sure_classifiers_strongest_word_speaks_for_its_label():
    model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    found = explain("The plot was dull.", model=model)
    assert (found.answer, found.words[-1].relevance) == ("NEGATIVE", 1)
