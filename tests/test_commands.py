import json
import shutil

import pytest
from tiny import QUESTION, birthplaces

from qari_hf import Reader, text_of

ROWS = birthplaces(3)


@pytest.fixture(scope="module")
def reader(trained):
    return Reader(trained, selector=None)


def test_reader_asks_one_or_many(reader):
    contexts = [row["context"] for row in ROWS]
    [answer] = reader.ask(QUESTION, contexts[1])
    assert (answer.answer, answer.source) == ("سیالکوٹ", None)
    assert contexts[1][answer.start : answer.end] == answer.answer
    batch = reader.ask([QUESTION] * 3, contexts, top_k=2)
    assert [answers[0].answer for answers in batch] == [row["answer"] for row in ROWS]
    assert [len(answers) for answers in reader.ask([QUESTION] * 2, contexts[0], top_k=2)] == [2, 2]
    ranked = reader.ask(QUESTION, contexts, top_k=3)
    assert {(a.source, a.answer) for a in ranked} == {(n, r["answer"]) for n, r in enumerate(ROWS)}
    assert reader.ask([], []) == []


@pytest.mark.parametrize(
    "call", [("", "x"), ("x", ""), ("x", None), ("x", []), (["x"], ["x", "y"])]
)
def test_reader_refuses_bad_input(reader, call):
    with pytest.raises(ValueError):
        reader.ask(*call)


def test_the_checkpoints_threshold_decides_when_to_decline(trained, qari, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "strict")
    ask = ["ask", QUESTION, "--context", ROWS[0]["context"], "--model", folder]
    assert qari(*ask).out.startswith("لاہور\t")
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | {"no_answer_threshold": 0.0}))
    assert qari(*ask, "--json").json == {"answers": []}
    assert qari(*ask).out == "No answer.\n"
    assert qari(*ask, "--no-decline", "--json").json["answers"][0]["answer"] == "لاہور"


def test_ask_reads_files_and_names_those_it_cannot(trained, qari, tmp_path):
    (tmp_path / "a.txt").write_bytes(ROWS[1]["context"].replace("۔ ", "۔\r\n").encode("utf-8-sig"))
    (tmp_path / "broken.txt").write_bytes(b"\xc7\xde\xc8")
    result = qari("ask", QUESTION, tmp_path, "--model", trained, "--json")
    [answer] = result.json["answers"]
    assert set(answer) == {"answer", "score", "start", "end", "source"}
    assert (
        text_of(answer["source"])[answer["start"] : answer["end"]] == answer["answer"] == "سیالکوٹ"
    )
    assert "broken.txt" in result.err


def test_predict_and_evaluate_agree(trained, data_file, qari, tmp_path):
    out = tmp_path / "predictions.json"
    assert (
        qari("predict", data_file, "--out", out, "--model", trained, "--json").json["count"] == 120
    )
    assert json.loads(out.read_bytes())["q1"] == "سیالکوٹ"
    direct = qari("evaluate", data_file, "--model", trained, "--limit", 50, "--json").json
    from_file = qari("evaluate", data_file, "--predictions", out, "--limit", 50, "--json").json
    assert from_file.items() <= direct.items()
    assert (direct["count"], direct["best_span_f1"]) == (50, 100)


def test_predict_needs_no_answers_and_a_failure_loses_nothing(trained, qari, tmp_path):
    data, out = tmp_path / "q.csv", tmp_path / "out.json"
    data.write_text(f"question,context\n{QUESTION},{ROWS[0]['context']}\n,x\n", encoding="utf-8")
    predict = ["predict", data, "--model", trained, "--out"]
    assert "row 3" in qari(*predict, out).err
    assert "no usable answers" in qari("evaluate", data, "--model", trained).err
    assert qari(*predict, data).code == 2
    data.write_text('question,context\nq,c\nq,"cut off', encoding="utf-8")
    assert qari(*predict, out).code == 2
    assert json.loads(out.read_bytes()) == {"0": "لاہور"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.json", "q.csv"]


def test_the_report_shows_users_text_as_text(trained, qari, tmp_path):
    row = {
        "id": "<i>",
        "question": "<script>x</script>",
        "context": "<img src=x> لاہور",
        "answer": "<img",
    }
    (tmp_path / "q.json").write_text(json.dumps([row]))
    qari(
        "evaluate",
        tmp_path / "q.json",
        "--model",
        trained,
        "--no-decline",
        "--report",
        tmp_path / "r.html",
    )
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<svg" in page
    assert not any(tag in page for tag in ("<script", "<img", "<i>"))


def test_export_never_overwrites_unasked(trained, qari, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert qari("export", tmp_path, "--model", trained).code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    assert qari("export", trained, "--model", trained, "--overwrite").code == 2
    done = qari("export", tmp_path, "--model", trained, "--overwrite", "--json")
    assert done.json == {"path": str(tmp_path)}
    assert {"notes.txt", "README.md", "modeling_qari.py"} <= {p.name for p in tmp_path.iterdir()}


@pytest.mark.parametrize("backend", ["auto", "torch"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no model folder"),
        (lambda f: (f / "config.json").unlink(), "no config.json"),
        (lambda f: (f / "config.json").write_text("{"), "JSON"),
        (lambda f: (f / "model.safetensors").unlink(), "could not be loaded"),
        (lambda f: (f / "model.safetensors").write_bytes(b"cut"), "damaged"),
        (lambda f: (f / "tokenizer.json").unlink(), "tokenizer"),
        (
            lambda f: (f / "config.json").write_text('{"model_type": "qari", "format_version": 2}'),
            "Upgrade",
        ),
    ],
)
def test_a_broken_model_gives_one_message(untrained, qari, tmp_path, damage, message, backend):
    folder = shutil.copytree(untrained, tmp_path / "model")
    damage(folder)
    result = qari("ask", "q", "--context", "c", "--model", folder, "--backend", backend)
    assert (result.code, result.out) == (2, "")
    assert message in result.err.partition("Error: ")[2]


def test_a_bare_encoder_is_not_passed_off_as_a_reader(encoder, qari):
    assert "not a trained reader" in qari("ask", "q", "--context", "c", "--model", encoder).err


@pytest.mark.parametrize(
    "arguments",
    [
        ["ask", "q"],
        ["ask", "q", "--context", ""],
        ["ask", " ", "--context", "c"],
        ["ask", "q", "absent.txt"],
        ["ask", "q", "--context", "c", "--top-k", "0"],
        ["ask", "q", "--context", "c", "--backend", "fast"],
        ["evaluate", "absent.csv"],
    ],
)
def test_bad_usage_exits_with_2(qari, arguments):
    result = qari(*arguments)
    assert (result.code, result.out) == (2, "")
