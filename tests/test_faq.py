import io
import json

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from sklearn.metrics import ndcg_score
from tiny import CONTEXT, QUESTION, ROOT, save_encoder, train

from qari_hf import Faq, Reader
from qari_hf.data.banks import load_bank
from qari_hf.metrics.ranking import score_rankings
from qari_hf.retrieval.overlap import Overlap
from qari_hf.runtime.encoders import Embedder
from qari_hf.text.roman import in_script_of

BANK = [
    (QUESTION, "سیالکوٹ"),
    ("وہ کتاب کے بارے میں لکھتے تھے؟", "جی"),
    ("ان کا شہر لاہور ہے؟", "ہاں"),
]


@pytest.fixture
def bank(tmp_path):
    (tmp_path / "bank.csv").write_text(
        "\n".join(map(",".join, [("Question", "Answer"), *BANK])), encoding="utf-8"
    )
    return tmp_path / "bank.csv"


def test_embeddings_are_sentence_transformers(encoder):
    texts = [QUESTION, CONTEXT]
    wanted = SentenceTransformer(encoder).encode(texts, normalize_embeddings=True)
    np.testing.assert_allclose(Embedder(encoder)(texts), wanted, atol=2e-3)


def test_overlap_is_a_cosine():
    scores = Overlap([question for question, _ in BANK])(QUESTION)
    assert scores.tolist() == pytest.approx([1, 0, 0], abs=0.05)


def test_queries_match_and_decline(qari, bank, encoder, tmp_path):
    (tmp_path / "q.txt").write_text("Iqbal kahan paida hue?\n\nzzz 123\n")
    options = ["faq", bank, "--queries", tmp_path / "q.txt", "--model", encoder, "--top-k", 1]
    first, second = qari(*options, "--min-score", 0.89).out.splitlines()
    assert ("سیالکوٹ" in first, "No match" in second) == (True, True)
    reply = qari(
        "faq", bank, "Iqbal kahan paida hue?", "--model", encoder, "--min-score", 0, "--json"
    ).json
    assert (reply["read_as"], reply["matches"][0]["answer"], len(reply["matches"])) == (
        QUESTION,
        "سیالکوٹ",
        3,
    )


def test_a_conversation_offers_one_match_at_a_time(qari, bank, encoder, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{QUESTION}\nn\ny\n"))
    first, second, answer = qari("faq", bank, "--model", encoder, "--min-score", 0).out.splitlines()
    assert (first, answer) == (QUESTION, dict(BANK)[second])


def test_the_index_is_built_once_and_follows_the_file(bank, encoder, monkeypatch):
    Faq(bank, model=encoder).ask(QUESTION)
    sizes, embed = [], Embedder.__call__
    monkeypatch.setattr(
        Embedder, "__call__", lambda self, texts: sizes.append(len(texts)) or embed(self, texts)
    )
    Faq(bank, model=encoder).ask(QUESTION)
    bank.write_text(bank.read_text(encoding="utf-8") + "\nملتان؟,نیا", encoding="utf-8")
    assert Faq(bank, model=encoder).ask("ملتان؟")[0].answer == "نیا"
    assert sizes == [1, 1, 4]


def test_the_index_follows_a_model_that_is_trained_again(bank, tmp_path):
    folder = save_encoder(tmp_path / "model")
    Faq(bank, model=folder).ask(QUESTION)
    save_encoder(folder, layers=1)
    [match] = Faq(bank, model=folder, method="cosine").ask(QUESTION, top_k=1, min_score=0)
    assert match.score == pytest.approx(1, abs=1e-3)


def test_synonyms(encoder, tmp_path):
    (tmp_path / "s.txt").write_text("نگر، شہر\n", encoding="utf-8")
    plain, informed = (
        Faq(BANK, model=encoder, synonyms=s).ask("ان کا نگر لاہور ہے", min_score=0)
        for s in (None, tmp_path / "s.txt")
    )
    assert plain[0].score < informed[0].score


def test_a_workbook_as_people_keep_it(tmp_path, caplog):
    book = openpyxl.Workbook()
    for row in [
        ["Our FAQ"],
        [],
        ["سوال", "جواب"],
        BANK[0],
        [],
        BANK[0],
        [QUESTION, 1877],
        ["lone"],
    ]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert load_bank(tmp_path / "a.xlsx") == [BANK[0], (QUESTION, "1877")]
    assert (
        "row 7 answer one question differently" in caplog.text,
        "row 8 is left out" in caplog.text,
    ) == (True, True)


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", "topic,answer\nx,y"), ("a.jsonl", '{"answer": "y"}')]
)
def test_a_bank_with_no_question_column_is_refused(qari, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    result = qari("faq", tmp_path / name, "x")
    assert (result.code, name in result.err, "`question`" in result.err) == (2, True, True)


def test_a_paraphrase_classifier_trains_and_reranks(qari, encoder, tmp_path):
    rows = [
        {"first": f"{n} {q}", "second": other, "label": other == QUESTION}
        for n in range(20)
        for q, _ in BANK[:1]
        for other, _ in BANK
    ]
    (tmp_path / "p.json").write_text(json.dumps(rows))
    out = train(
        tmp_path / "out",
        tmp_path / "p.json",
        f"--task paraphrase --model {encoder} --max-steps 80 --learning-rate 5e-3",
    )
    assert (
        qari(
            "evaluate", tmp_path / "p.json", "--task", "paraphrase", "--model", out, "--json"
        ).json["accuracy"]
        == 100
    )
    assert [
        m.answer
        for m in Faq(BANK, method="paraphrase", model=encoder, classifier=out).ask(f"3 {QUESTION}")
    ] == ["سیالکوٹ"]


def test_ranking_measures():
    scores = score_rankings([[False, True, True]], [2])
    assert scores["ndcg"] == pytest.approx(100 * ndcg_score([[0, 1, 1]], [[3, 2, 1]]))
    assert (scores["map"], scores["mrr"], scores["precision_at_3"]) == pytest.approx(
        (700 / 12, 50, 200 / 3)
    )


@pytest.mark.parametrize(
    ("question", "context", "wanted"),
    [
        ("Iqbal kahan paida hue?", CONTEXT, QUESTION),
        ("IQBAL kab peda huay", CONTEXT, "اقبال کب پیدا ہوئے"),
        ("kisan ne kya becha?", "किसान ने खेत बेचा।", "किसान ने क्या बेचा?"),
        ("NASA kab bana?", "NASA امریکی ادارہ ہے۔", "NASA کب بنا؟"),
        ("Where was Iqbal born?", CONTEXT, None),
        ("Is Iqbal a poet?", CONTEXT, None),
        ("Iqbal kahan paida hue?", "Iqbal Sialkot mein paida hue.", None),
        ("Lahore کہاں ہے؟", CONTEXT, None),
    ],
)
def test_roman_questions_are_respelt_and_others_stay(question, context, wanted):
    assert in_script_of(question, context) == (wanted or question)


@given(st.text("kaihn eZ1?اब", max_size=60), st.text("اقبل किं़x \n", max_size=60))
def test_respelling_keeps_every_digit(question, context):
    assert in_script_of(question, context).count("1") == question.count("1")


def test_ask_shows_how_a_roman_question_was_read(qari, trained):
    result = qari(
        "ask",
        "Iqbal kahan paida hue?",
        "--context",
        "اقبال ملتان میں پیدا ہوئے۔",
        "--model",
        trained,
    )
    assert (result.out.split()[0], f"Read as: {QUESTION}" in result.err) == ("ملتان", True)
    [response] = Reader(trained, selector=None).respond([("Iqbal kahan paida hue?", [CONTEXT] * 9)])
    assert response.read_as == QUESTION


@pytest.mark.shipped
def test_the_example_bank(qari, tmp_path):
    bank = ROOT / "examples" / "library-faq.csv"
    found = Faq(bank).ask(
        ["کتب خانہ کتنے بجے کھلتا ہے؟", "kutub khana kis waqt khulta hai", "آم کب پکتا ہے؟"]
    )
    assert ["نو بجے" in matches[0].answer if matches else None for matches in found] == [
        True,
        True,
        None,
    ]
    (tmp_path / "q.csv").write_text(
        "query,question\nکتب خانہ کب کھلتا ہے؟,کتب خانہ کس وقت کھلتا ہے؟", encoding="utf-8"
    )
    methods = qari("evaluate", tmp_path / "q.csv", "--task", "faq", "--bank", bank, "--json").json[
        "methods"
    ]
    assert {name: scores["mrr"] for name, scores in methods.items()} == dict.fromkeys(
        ("margin", "cosine", "keywords", "ensemble"), 100
    )
