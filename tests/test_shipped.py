"""The shipped readers, the examples and the README, as a user meets them."""

import json
import re
import shlex

import numpy as np
import pytest
import torch
from tiny import QUESTION, ROOT, SHARED, needs_data
from transformers import AutoTokenizer

import qari_hf
from qari_hf import Reader, load_questions, pretrained
from qari_hf.cli.main import app
from qari_hf.hub.alignment import Aligner
from qari_hf.hub.spelling import derive_word_ids, read_vocabulary
from qari_hf.runtime.adapters import load_adapter, save_adapter
from qari_hf.runtime.locating import WEIGHTS, shipped_names

EXAMPLES = ROOT / "examples"
README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_weights_fit_their_budget_and_have_cards():
    assert sum(file.stat().st_size for file in WEIGHTS.glob("*/*.safetensors")) <= 45e6
    assert "base" in shipped_names()
    for name in shipped_names():
        card = (WEIGHTS / name / "README.md").read_text(encoding="utf-8")
        assert all(part in card for part in ("qari train", "CC BY-", "minutes on", "`count`"))
    with pytest.raises(ValueError, match="base"):
        pretrained("huge")


def test_int8_storage_is_close(tmp_path):
    adapter = {
        "x.lora_A": torch.randn(8, 900),
        "x.lora_B": torch.randn(900, 8),
        "b": torch.randn(9),
    }
    save_adapter(adapter, tmp_path / "adapter", int8=True)
    torch.testing.assert_close(load_adapter(tmp_path / "adapter"), adapter, atol=0.03, rtol=0)
    assert (tmp_path / "adapter").stat().st_size < 16_000


def test_the_training_example(python, encoder, tmp_path):
    assert "eval_f1" in python(EXAMPLES / "train_reader.py", tmp_path, encoder)
    assert Reader(tmp_path).ask(QUESTION, "لاہور", decline=False)[0].answer == "لاہور"


@pytest.mark.shipped
def test_the_readmes_first_command(qari, monkeypatch):
    monkeypatch.chdir(ROOT)
    command = re.search(r"^\./run qari (ask .*)$", README, re.MULTILINE)[1]
    assert QUESTION in command
    assert qari(*shlex.split(command)).out.split("\t")[0] == "سیالکوٹ"


@pytest.mark.shipped
def test_the_asking_examples(python):
    answers = [line.split("\t")[1] for line in python(EXAMPLES / "ask.py").splitlines()]
    assert answers == ["سیالکوٹ", "21 اپریل 1938", "(no answer)"]
    assert "'answer': 'سیالکوٹ'" in python(EXAMPLES / "use_pipeline.py")


@pytest.mark.shipped
def test_the_reader_inside_other_tools(python):
    assert float(python(EXAMPLES / "with_evaluate.py").split()[1]) > 60
    assert "[('سیالکوٹ', 'iqbal')]" in python(EXAMPLES / "with_langchain.py")


def test_the_reference_names_everything_and_every_link_leads_somewhere():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    commands = [f"qari {command.callback.__name__}" for command in app.registered_commands]
    assert [name for name in (*qari_hf.__all__, *commands) if f"`{name}" not in reference] == []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
                assert anchor in [re.sub(r"\W+", "-", h) for h in headings], (page, anchor)


@pytest.mark.shipped
def test_the_large_reader_answers():
    assert Reader("large").ask(QUESTION, EXAMPLES / "iqbal.txt")[0].answer == "سیالکوٹ"


@pytest.mark.shipped
@pytest.mark.parametrize("retriever", ["A1", "A2", "A3", "A4", "B"])
def test_each_retriever_finds_the_answer_at_its_offsets(retriever):
    filler = "آم گرمیوں میں پکتا ہے۔ کتب خانہ صبح نو بجے کھلتا ہے۔ " * 5 + "\n\n"
    text = filler * 6 + "علامہ اقبال سیالکوٹ میں پیدا ہوئے۔ انہوں نے شاعری کی۔\n\n" + filler * 6
    [best] = Reader().ask(QUESTION, text, retriever=retriever, decline=False)
    assert best.answer == text[best.start : best.end] == "سیالکوٹ"


@pytest.mark.shipped
def test_arabic_letters_and_a_long_text_do_not_hide_the_answer():
    passage = (
        (EXAMPLES / "iqbal.txt").read_text(encoding="utf-8").replace("ی", "ي").replace("ک", "ك")
    )
    filler = "آم گرمیوں میں پکتا ہے۔ کتب خانہ صبح نو بجے کھلتا ہے۔ " * 100
    assert Reader().ask(QUESTION, filler + passage + filler)[0].answer == "سيالكوٹ"


@pytest.mark.shipped
@pytest.mark.parametrize("model", ["google-t5/t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_the_baseline_example(python, qari, tmp_path, model):
    row = {"question": "Where is the Eiffel Tower?", "context": "The Eiffel Tower is in Paris."}
    (tmp_path / "q.json").write_text(json.dumps([row | {"answer": "Paris"}]))
    files = tmp_path / "q.json", tmp_path / "out.json"
    python(EXAMPLES / "baseline.py", *files, "--model", model)
    assert json.loads(files[1].read_bytes())["0"] in row["context"]
    assert qari("evaluate", files[0], "--predictions", files[1], "--json").json["count"] == 1


@pytest.mark.shipped
@needs_data
def test_derived_words_are_the_real_tokenizers_on_real_urdu():
    tokenizer = AutoTokenizer.from_pretrained(pretrained())
    _, roles = read_vocabulary(tokenizer, len(tokenizer))
    contexts = [q.context for q in load_questions(SHARED / "native-139" / "UQAD.json")]
    for aligned in Aligner(tokenizer, "urdu")(contexts):
        derived = derive_word_ids(roles[aligned.ids])
        assert (np.diff(derived) > 0).tolist() == (np.diff(aligned.word_ids) > 0).tolist()
