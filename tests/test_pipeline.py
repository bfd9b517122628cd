import inspect
from itertools import count

import datasets
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import CONTEXT, QUESTION
from transformers import AutoModel, pipeline, pipelines

from qari_hf import QariPipeline

ROW = {"question": QUESTION, "context": CONTEXT}
AWKWARD = st.sampled_from(
    [*"\x00\x01\u200c\u200f\xa0\ufeff\u064e\u0654\u093f\ud800ﷺيـ۔( \n", "</s>", "لاہور", "ہے۔"]
)
TEXT = st.lists(AWKWARD | st.text(max_size=5), max_size=40).map("".join).filter(str.strip)


@pytest.fixture(scope="module", params=["untrained", "stock", "bert"])
def any_pipe(request):
    return pipeline("question-answering", model=request.getfixturevalue(request.param))


@pytest.fixture(scope="module")
def pipe(untrained):
    return pipeline("question-answering", model=untrained)


def test_the_task_is_back_and_needs_no_trust(any_pipe):
    assert "question-answering" not in getattr(pipelines, "REMOVED_TASKS", {})
    assert isinstance(any_pipe, QariPipeline)
    assert list(any_pipe(**ROW)) == ["score", "start", "end", "answer"]


def test_every_form_of_call(pipe):
    one = pipe(**ROW)
    for single in (pipe(QUESTION, CONTEXT), pipe(ROW), pipe([ROW]), pipe(X=ROW), pipe(data=ROW)):
        assert single == one
    columns = {"question": [QUESTION] * 2, "context": [CONTEXT] * 2}
    table = datasets.Dataset.from_dict(columns)
    for several in (
        pipe(**columns),
        pipe(columns),
        pipe([ROW, ROW], batch_size=1),
        pipe(question=[QUESTION] * 2, context=CONTEXT),
        pipe(table),
        pipe(question=table["question"], context=table["context"]),
    ):
        assert several == [pytest.approx(one, abs=1e-6)] * 2
    assert pipe([]) == []


def test_a_generator_is_read_lazily(pipe):
    taken = count()
    results = pipe(ROW for _ in taken)
    assert inspect.isgenerator(results)
    assert next(results) == pipe(ROW)
    assert next(taken) == 1


def test_options_given_at_construction_hold(untrained):
    pipe = pipeline("question-answering", model=untrained, top_k=3, batch_size=2)
    assert len(pipe(ROW)) == 3
    assert isinstance(pipe(ROW, top_k=1), dict)


@pytest.mark.parametrize(
    "call",
    [
        {"question": "", "context": CONTEXT},
        {"question": QUESTION, "context": " \n"},
        {"question": QUESTION, "context": None},
        {"question": QUESTION},
        {"question": [QUESTION] * 2, "context": [CONTEXT] * 3},
        {"question": QUESTION, "context": "x" * 5_000_001},
        ROW | {"top_k": 0},
        ROW | {"max_answer_len": 0},
        ROW | {"max_question_len": 0},
        ROW | {"max_seq_len": 3},
        ROW | {"max_seq_len": 64, "doc_stride": 64},
        ROW | {"doc_stride": -1},
        ROW | {"topk": 2},
    ],
)
def test_bad_calls_raise_value_error(pipe, call):
    with pytest.raises(ValueError):
        pipe(**call)


def test_a_very_long_question_is_answered_with_a_warning(any_pipe):
    with pytest.warns(UserWarning, match="longer than 64 tokens"):
        assert any_pipe(question="اقبال " * 1000, context=CONTEXT)["answer"]


def test_a_window_past_the_models_limit_is_cut_to_it(any_pipe):
    context = CONTEXT * 40
    assert any_pipe(QUESTION, context, max_seq_len=9999) == any_pipe(
        QUESTION, context, max_seq_len=512
    )


def test_the_null_answer_comes_only_when_asked_for(pipe):
    assert all(found["answer"] for found in pipe(QUESTION, "لاہور ۔ ، ہے", top_k=50))
    found = pipe(QUESTION, "لاہور", top_k=5, handle_impossible_answer=True)
    assert sorted((f["answer"], f["start"], f["end"]) for f in found) == [
        ("", 0, 0),
        ("لاہور", 0, 5),
    ]
    assert sum(f["score"] for f in found) == pytest.approx(1)


def test_align_to_words_can_be_turned_off(pipe):
    answers = {f["answer"] for f in pipe(QUESTION, "کتابوں", top_k=9, align_to_words=False)}
    assert answers == {"کتاب", "وں", "کتابوں"}
    assert len(pipe(QUESTION, "کتابوں", top_k=9)) == 1


def test_top_k_is_a_prefix_of_the_next(any_pipe):
    options = {"question": QUESTION, "context": CONTEXT * 3, "max_seq_len": 48, "doc_stride": 20}
    longest = any_pipe(**options, top_k=60)
    assert len({found["answer"] for found in longest}) == 60
    assert [f["score"] for f in longest] == sorted((f["score"] for f in longest), reverse=True)
    assert any_pipe(**options) == longest[0]
    for k in (2, 3, 9, 10, 11, 59):
        assert any_pipe(**options, top_k=k) == longest[:k]


@pytest.mark.filterwarnings("ignore:A question is longer")
@settings(max_examples=150)
@given(question=TEXT, context=TEXT, align=st.booleans())
def test_for_any_text_the_offsets_give_the_answer(any_pipe, question, context, align):
    found = any_pipe(question, context, top_k=4, max_seq_len=32, align_to_words=align)
    assert len({answer["answer"] for answer in found}) == len(found) > 0
    for answer in found:
        assert context[answer["start"] : answer["end"]] == answer["answer"]
        assert 0 <= answer["score"] <= 1


def test_a_used_pipeline_saves_and_loads(pipe, tmp_path):
    pipe.save_pretrained(tmp_path)
    again = pipeline(
        "question-answering", model=AutoModel.from_pretrained(tmp_path), tokenizer=str(tmp_path)
    )
    assert again(ROW) == pipe(ROW)
