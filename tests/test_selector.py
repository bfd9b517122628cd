import json
import shutil

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score
from tiny import CONTEXT, QUESTION, needs_data, train, unpacked
from transformers import pipeline

from qari_hf import Reader, Selector, text_of
from qari_hf.apps.retrievers import Excerpt, names_for_pronouns
from qari_hf.data.selections import load_selections
from qari_hf.data.treebanks import Word
from qari_hf.hub.decoding import Decoded
from qari_hf.metrics.selection import score_selection
from qari_hf.retrieval.collection import Passage
from qari_hf.runtime.encoders import open_encoder
from qari_hf.runtime.training import parts
from qari_hf.runtime.training.starting import Start
from qari_hf.selector.model import Pair, pair_rows
from qari_hf.selector.recipe import SelectorRecipe
from qari_hf.selector.training import SelectorLesson, focal_loss

PARAGRAPHS = ["وہ 7 کتاب لکھتے تھے۔", "اقبال ملتان میں پیدا ہوئے۔"]


@pytest.mark.parametrize("backend", ["auto", "onnx"])
def test_the_selector_learns_and_is_a_stock_classifier(selector, backend):
    scores = Selector(selector, backend=backend).score(QUESTION, PARAGRAPHS)
    assert scores[0] < 0.5 < scores[1]
    stock = pipeline("text-classification", model=str(selector))
    assert stock.model.config.num_hidden_layers == 3
    theirs = [stock({"text": QUESTION, "text_pair": text})["score"] for text in PARAGRAPHS]
    assert scores == pytest.approx(theirs, abs=0.01)


def test_preceding_text_is_marked_off_and_gives_way_to_the_candidate(selector):
    frame = open_encoder(selector, "classifier", "torch").frame
    frame.settings["preceding_tokens"] = 2
    short, long = pair_rows(
        frame, [Pair("وہ", text, "ان کا شہر") for text in ("لاہور", "لاہور " * 600)]
    )
    assert (
        frame.align.tokenizer.decode(short.input_ids).replace(" ", "")
        == "<s>وہ</s></s>کاشہر</s>لاہور</s>"
    )
    assert len(long) == 512
    assert "شہر" not in frame.align.tokenizer.decode(long.input_ids)


def test_focal_loss_discounts_easy_pairs_and_evens_out_the_classes():
    logits, labels = torch.tensor([2.0, 2.0]), torch.tensor([1.0, 0.0])
    p = float(logits[0].sigmoid())
    wanted = (2 * (1 - p) ** 2 * -np.log(p) + p**2 * -np.log(1 - p) / 1.5) / 2
    assert float(focal_loss(logits, labels, 0.25, 2.0)) == pytest.approx(wanted)


def test_selection_measures():
    scores, labels = [[0.9, 0.6, 0.1], [0.7, 0.2]], [[False, True, False], [False, True]]
    found = score_selection(scores, labels)
    assert found["macro_f1"] == pytest.approx(
        100 * f1_score([0, 1, 0, 0, 1], [1, 1, 0, 1, 0], average="macro")
    )
    assert (found["accuracy"], found["success_rate"], found["top_1"], found["top_5"]) == (
        40,
        50,
        0,
        100,
    )


def test_evaluate_gives_the_threshold_curve(qari, selector, selections):
    result = qari(
        "evaluate", selections, "--task", "selector", "--model", selector, "--limit", 8, "--json"
    ).json
    assert (result["count"], result["top_1"], len(result["thresholds"])) == (8, 100, 9)


def test_an_option_of_another_task_is_refused(qari, selections, tmp_path):
    assert (
        "--teacher does not apply"
        in qari("train", selections, "--task", "selector", "--teacher", "x", "--out", tmp_path).err
    )
    result = qari("evaluate", selections, "--task", "selector", "--answerable-only")
    assert (result.code, "--answerable-only does not apply" in result.err) == (2, True)


def test_the_cascade_overrules_bm25(trained, selector, tmp_path):
    decoy = "اقبال کہاں کہاں وہ کتاب لکھتے تھے۔ " * 7
    texts = [f"{n} {decoy}" for n in range(6)] + ["اقبال ملتان میں پیدا ہوئے۔ " * 8]
    (tmp_path / "a.txt").write_text("\n\n".join(texts), encoding="utf-8")
    [best] = Reader(trained, selector=selector).ask(QUESTION, tmp_path, mode="paragraphs")
    assert "ملتان" in best.answer == text_of(best.source)[best.start : best.end]


def test_the_reader_reorders_paragraphs_but_leaves_the_best_score(trained, monkeypatch):
    reader = Reader(trained, selector=None)
    texts = ["اقبال کہاں پیدا ہوئے، یہ کتاب میں ہے۔", "اقبال ملتان میں پیدا ہوئے۔"]

    def ranked(*nulls):
        found = iter([Decoded([], null) for null in nulls])
        monkeypatch.setattr(reader.answerer, "answer", lambda *_, **__: found)
        return reader.ask(QUESTION, texts, mode="paragraphs", top_k=2, decline=False)

    unsure, sure = ranked(1.0, 1.0), ranked(1.0, 0.0)
    assert [a.answer for a in unsure] == texts == [a.answer for a in reversed(sure)]
    assert sure[0].score == pytest.approx(unsure[0].score)


def test_dense_search_reaches_a_passage_that_shares_no_term(trained, encoder, tmp_path):
    (tmp_path / "a.txt").write_text(
        "\n\n".join(f"{n} " + CONTEXT * 3 for n in range(320)), encoding="utf-8"
    )
    options = {"mode": "paragraphs", "decline": False}
    assert Reader(trained, selector=None).ask("Where?", tmp_path, **options) == []
    assert Reader(trained, selector=None, dense=encoder).ask("Where?", tmp_path, **options)


def test_an_excerpts_answer_lies_in_one_stretch_of_the_source():
    excerpt = Excerpt((Passage("abc", 0, 50), Passage("defgh", 0, 10)), 0)
    assert excerpt.locate(2, 8) == (Passage("defgh", 0, 10), 0, 4)


def test_a_pronoun_takes_the_shortest_earlier_name():
    words = [
        Word("", 0, end, pos=pos)
        for end, pos in ((11, "PROPN"), (25, "PROPN"), (32, "PRON"), (42, "PROPN"))
    ]
    assert names_for_pronouns([[(0, 11), (20, 25), (30, 32), (40, 42)]], [words]) == {
        (30, 32): (20, 25)
    }


def test_a_killed_run_resumes_to_the_same_weights(encoder, selections, tmp_path, monkeypatch):
    options = f"--task selector --model {encoder} --max-steps 6 --save-steps 3 --lora-rank 2"
    whole = train(tmp_path / "whole", selections, options)
    with monkeypatch.context() as patch:
        patch.setattr(parts, "merge_lora", lambda part: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            train(tmp_path / "cut", selections, options)
    shutil.rmtree(tmp_path / "cut" / "checkpoint-6")
    resumed = train(tmp_path / "cut", selections, f"{options} --resume")
    assert (whole / "model.safetensors").read_bytes() == (
        resumed / "model.safetensors"
    ).read_bytes()


def test_skip_takes_up_the_questions_that_an_earlier_run_left(encoder, selections):
    def questions(**options):
        recipe = SelectorRecipe((str(selections),), model=str(encoder), **options)
        return SelectorLesson(recipe, Start(recipe.model)).selections

    assert questions(limit=3) + questions(skip=3, limit=2) == questions(limit=5)
    with pytest.raises(ValueError, match="--skip leaves no questions"):
        questions(skip=10**6)


def test_a_later_format_is_refused(qari, selector, tmp_path):
    assert qari("export", tmp_path / "copy", "--model", selector).code == 0
    config = tmp_path / "copy" / "config.json"
    config.write_text(config.read_text().replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(ValueError, match="Upgrade"):
        Selector(tmp_path / "copy")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"labels": [1]}, "a 0 or 1 for each"),
        ({"answer_paragraphs": [2]}, "from 0"),
        ({"labels": [0, 0]}, "no question"),
    ],
)
def test_bad_labels_are_refused(tmp_path, fields, message):
    (tmp_path / "a.jsonl").write_text(
        json.dumps({"question": "q", "paragraphs": ["a", "b"]} | fields)
    )
    with pytest.raises(ValueError, match=message):
        load_selections(str(tmp_path / "a.jsonl"))


def test_silver_labels_leave_out_boilerplate_and_headings(qari, tmp_path):
    (tmp_path / "in").mkdir()
    for n in range(3):
        page = f"<h1>T</h1><p>intro</p><h2>Why {n}?</h2><p>one</p><p>two</p>"
        page += "<h2>Topic</h2><p>x</p><h2>More?</h2><p>ad</p>"
        (tmp_path / "in" / f"{n}.html").write_text(page)
    (tmp_path / "in" / "a.md").write_text(
        "---\ntitle: t\n---\n\n## کیوں؟\nپہلا\n\nدوسرا\n", encoding="utf-8"
    )
    result = qari("silver", tmp_path / "in", "--out", tmp_path / "s.jsonl", "--json").json
    assert (result["questions"], result["boilerplate"]) == (4, ["More?"])
    first, *_, last = load_selections(str(tmp_path / "s.jsonl"))
    assert (first.paragraphs, first.chosen) == (["intro", "one", "two", "x", "ad"], (1, 2))
    assert (last.question, last.paragraphs) == ("کیوں؟", ["پہلا", "دوسرا"])


@needs_data
def test_silver_labels_from_real_articles(qari, tmp_path):
    folder = unpacked("long/opensource-guide.tar.xz", tmp_path / "in")
    assert (
        50
        <= qari("silver", folder, "--out", tmp_path / "s.jsonl", "--json").json["questions"]
        <= 61
    )
