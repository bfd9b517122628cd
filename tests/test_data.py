import csv
import datetime
import json

import datasets
import openpyxl
import pandas
import pytest
from tiny import SHARED, needs_data

from qari_hf import load_questions
from qari_hf.data.predictions import load_predictions
from qari_hf.data.questions import new_report, stream_questions

CONTEXT = 'اقبال 1877 میں، "سیالکوٹ", پنجاب میں پیدا ہوئے۔'
ROWS = [
    {"question": "کہاں؟", "context": CONTEXT, "answer": "سیالکوٹ"},
    {"question": "کب؟", "context": CONTEXT, "answer": "1877"},
    {"question": "کیوں؟", "context": CONTEXT, "answer": ""},
]
EXPECTED = [("کہاں؟", ("سیالکوٹ",), (17, 24)), ("کب؟", ("1877",), (6, 10)), ("کیوں؟", (), None)]
NESTED = [
    {
        "id": f"q{n}",
        "question": question,
        "context": CONTEXT,
        "answers": {"text": list(answers), "answer_start": [span[0]] if span else []},
    }
    for n, (question, answers, span) in enumerate(EXPECTED)
]


def summary(source, **options):
    return [(q.question, q.answers, q.span) for q in load_questions(source, **options)]


def write_table(path, rows, *, above="", encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(above)
        csv.writer(file, **dialect).writerows(rows)
    return path


def grid(header=("question", "context", "answer")):
    return [list(header), *(list(row.values()) for row in ROWS)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"delimiter": ";"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL},
        {"above": "My questions, 2026\n\n"},
        {"above": "sep=;\n", "delimiter": ";"},
        {"lineterminator": "\n\n"},
    ],
)
def test_tables_as_people_save_them(tmp_path, options):
    rows = grid([" Question", "PASSAGE ", "Answer Text"])
    assert summary(write_table(tmp_path / "Q.CSV", rows, **options)) == EXPECTED


@pytest.mark.parametrize("rows", [ROWS, NESTED], ids=["flat", "nested"])
def test_what_datasets_and_pandas_write(tmp_path, rows):
    table = datasets.Dataset.from_list(rows)
    table.to_json(tmp_path / "lines.json")
    table.to_json(tmp_path / "lines.jsonl")
    table.to_csv(tmp_path / "table.csv")
    table.to_parquet(tmp_path / "table.parquet")
    table.save_to_disk(tmp_path / "saved")
    pandas.DataFrame(rows).to_json(tmp_path / "columns.json")
    pandas.DataFrame(rows).to_excel(tmp_path / "book.xlsx")
    for source in (*tmp_path.iterdir(), table, table.to_pandas(), rows):
        assert summary(source) == EXPECTED, source
    splits = datasets.DatasetDict(train=table.select([0]), validation=table)
    assert summary(splits) == EXPECTED
    assert summary(splits, training=True) == EXPECTED[:1]


def test_a_hub_name_goes_to_datasets(monkeypatch):
    hub = {("team/set", "ur"): datasets.DatasetDict(test=datasets.Dataset.from_list(NESTED))}
    monkeypatch.setattr(datasets, "load_dataset", lambda *name: hub[name])
    assert summary("team/set:ur") == EXPECTED
    with pytest.raises(ValueError, match="has test"):
        load_questions("team/set:ur", training=True)
    with pytest.raises(ValueError, match="neither a file nor a dataset"):
        load_questions("team/absent")


def test_squad_json(tmp_path):
    qas = [
        {"id": 1, "question": "کہاں؟", "answers": [{"text": "سیالکوٹ", "answer_start": 17}]},
        {"id": 2, "question": "کب؟", "answers": [{"text": 1877, "answer_start": 6}]},
        {"id": 3, "question": "کیوں؟", "is_impossible": True, "plausible_answers": [{"text": "x"}]},
    ]
    path = tmp_path / "squad.json"
    path.write_text(
        json.dumps({"data": [{"title": "t", "paragraphs": [{"context": CONTEXT, "qas": qas}]}]})
    )
    assert summary(path) == EXPECTED
    assert [(q.id, q.group) for q in load_questions(path)] == [("1", "t"), ("2", "t"), ("3", "t")]


def test_excel_cells_read_as_shown(tmp_path):
    book = openpyxl.Workbook()
    context = "12% of 25,890 in 1947"
    for row in (
        ["A title"],
        [],
        grid()[0],
        ["a", context, 0.12],
        ["b", None, 25890],
        ["c", None, 1947.0],
    ):
        book.active.append(row)
    book.active.append(["d", context, datetime.date(1947, 8, 14)])
    book.active.merge_cells("B4:B6")
    book.active["C4"].number_format, book.active["C5"].number_format = "0%", "#,##0"
    book.save(tmp_path / "book.xlsx")
    questions = load_questions(tmp_path / "book.xlsx")
    assert [q.answers for q in questions] == [("12%",), ("25,890",), ("1947",)]
    assert "row 7: a cell was turned into the date" in questions.report.problems[0]


@pytest.mark.parametrize(
    ("answer", "start", "span", "repaired"),
    [
        ("ab", 7, (7, 9), 0),
        (" ab ", 6, (7, 9), 0),
        ("ab", 8, (7, 9), 1),
        ("ab", -1, (4, 6), 1),
        ("ab", None, (4, 6), 1),
        ("علی", None, (10, 14), 1),
        ("['ab', 'x']", "[7, 0]", (7, 9), 0),
        ("[1]", None, (15, 18), 1),
        ("absent", 3, None, 0),
    ],
)
def test_offsets_are_repaired_and_counted(answer, start, span, repaired):
    row = {"question": "q", "context": "xab ab ab عَلي [1]", "answer": answer, "answer_start": start}
    questions = load_questions([row])
    assert (questions[0].span, questions.report.repaired) == (span, repaired)


def test_unusable_rows_are_reported_by_row(tmp_path, caplog):
    rows = [
        *grid(),
        ["", CONTEXT, "x"],
        ["q", "a", "b", "c"],
        ["q", CONTEXT, "absent"],
        ["q", CONTEXT],
    ]
    questions = load_questions(write_table(tmp_path / "q.csv", rows), training=True)
    questions.report.log()
    assert len(questions) == 3
    for expected in (
        "row 5: The question",
        "row 6: it has 4 cells",
        "row 7: its answer",
        "row 8: it",
    ):
        assert expected in caplog.text


def test_rows_of_one_id_keep_the_first_context_and_all_answers():
    rows = [
        ROWS[0] | {"id": 7},
        {"id": 7, "question": "کہاں؟", "context": "پنجاب", "answer": "پنجاب"},
    ]
    [question] = load_questions(rows)
    assert (question.context, question.answers) == (CONTEXT, ("سیالکوٹ", "پنجاب"))
    with pytest.raises(ValueError, match="row 2: the id 7"):
        load_questions([row | {"id": 7} for row in ROWS])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.json", json.dumps(ROWS)[:-30].encode(), "cut off"),
        ("cut.jsonl", (json.dumps(ROWS[0]) + '\n{"quest').encode(), "line 2"),
        ("cut.csv", b'question,context,answer\nq,c,c\nq,c,"unfinished', "row 3"),
        ("cut.parquet", b"PAR1abc", "Parquet"),
        ("cut.xlsx", b"PK\x03\x04", "Excel"),
        ("empty.csv", b"", "header"),
        ("empty.json", b"[]", "no questions"),
        ("other.csv", b"a,b\n1,2", "question column"),
        ("twice.csv", b"question,context,answer,Answer\nq,c,c,d", "two columns"),
        ("legacy.csv", "question,context\nکب,کب".encode("cp1256"), "UTF-8"),
        ("blank.csv", b"question,context,answer\nq,c,", "no usable answers"),
        ("notes.pdf", b"%PDF", "unknown kind"),
    ],
)
def test_bad_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        load_questions(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.json", '{"0": "a, b", "1": "", "2": 5}'),
        ("p.csv", 'prediction\n"a, b"\n""\n5\n'),
        ("p.csv", 'Prediction\r\n"a, b"\r\n\r\n5\r\n\r\n'),
        ("p.csv", 'prediction\n\n"a, b"\n  \n""\n5\n\n'),
        ("p.csv", "prediction\na, b\n\n5"),
        ("p.csv", "id;prediction\n2;5\n0;a, b\n1;\n"),
    ],
)
def test_prediction_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    data = load_questions(ROWS)
    assert load_predictions(tmp_path / name, data, data) == ["a, b", "", "5"]


@pytest.mark.parametrize(
    ("name", "content"), [("p.json", '{"0": "a"}'), ("p.csv", "prediction\na")]
)
def test_too_few_predictions_are_refused(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    data = load_questions(ROWS)
    with pytest.raises(ValueError, match=name):
        load_predictions(tmp_path / name, data, data)


@needs_data
@pytest.mark.parametrize(
    ("name", "count", "answerable"),
    [
        ("uqa-validation.parquet", 11466, 5811),
        ("native-139/UQAD.json", 139, 139),
        ("native-139/questions.csv", 139, 139),
        ("xquad-hi.json", 1190, 1190),
        ("mlqa-hi-dev.json", 507, 507),
        ("tydiqa-te-dev.json", 669, 669),
        ("tydiqa-en-train.json", 3696, 3696),
    ],
)
def test_public_files_have_their_published_sizes(name, count, answerable):
    questions = load_questions(SHARED / name)
    assert (len(questions), sum(bool(q.answers) for q in questions)) == (count, answerable)


@needs_data
def test_the_other_public_files_load_whole():
    unlabelled = ("answers-erased.json", "chaii-unlabelled.csv")
    for path in [
        *SHARED.glob("formats/*"),
        *SHARED.glob("xquad-in-*"),
        SHARED / "uqa-train.parquet",
    ]:
        report = new_report(path)
        assert len(list(stream_questions(path, report))) == report.rows > 0
        if path.name in unlabelled:
            with pytest.raises(ValueError, match="no usable answers"):
                load_questions(path)
        else:
            assert len(load_questions(path)) == report.rows
