"""Properties of every file reader: whole files come back whole, and damaged ones are named."""

import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qari_hf import load_questions, text_of
from qari_hf.data.banks import load_bank, load_queries, load_synonyms
from qari_hf.data.benchie import read_gold
from qari_hf.data.coreference import read_coreference
from qari_hf.data.paraphrases import load_paraphrases
from qari_hf.data.selections import load_selections
from qari_hf.data.treebanks import read_treebank

ROW = {"id": "1", "question": "کب؟", "context": "1877 میں", "answers": {"text": ["1877"]}}
QAS = [{"id": "1", "question": "کب؟", "answers": [{"text": "1877", "answer_start": 0}]}]
UNUSED = "\t_" * 8
SAMPLES = {
    "questions.csv": (
        load_questions,
        'question,context,answer\nکب؟,"1877, میں",1877\nکیا؟,آم,آم\n',
    ),
    "questions.jsonl": (load_questions, f"{json.dumps(ROW)}\n{json.dumps(ROW | {'id': '2'})}\n"),
    "squad.json": (
        load_questions,
        json.dumps({"data": [{"paragraphs": [{"context": "1877", "qas": QAS}]}]}),
    ),
    "bank.tsv": (load_bank, "question\tanswer\nکب؟\tآج\nکہاں؟\tیہاں\n"),
    "queries.csv": (load_queries, "query\nکب؟\nکہاں؟\n"),
    "synonyms.txt": (load_synonyms, "فیس, قیمت\nکتب خانہ، لائبریری\n"),
    "pairs.csv": (load_paraphrases, "first,second,label\nکب؟,کس وقت؟,1\nکب؟,کہاں؟,0\n"),
    "labels.jsonl": (
        load_selections,
        json.dumps({"question": "کب؟", "paragraphs": ["آج", "آم"], "answer_paragraphs": [0]}),
    ),
    "trees.conllu": (
        read_treebank,
        "# text = وہ آیا\n1\tوہ\tوہ\tPRON\t_\t_\t2\tnsubj\t_\tChunkId=NP\n"
        "2\tآیا\tآ\tVERB\t_\t_\t0\troot\t_\tChunkId=VGF\n\n",
    ),
    "gold.txt": (read_gold, "sent_id:1\tوہ گھر آیا\n------ Cluster 1 ------\nوہ --> آیا --> گھر\n"),
    "chains.conll": (
        read_coreference,
        "#begin document (a); part 000\nعلامہ (0\nاقبال 0)\n\nوہ (0)\n#end document\n",
    ),
    "anaphora.conllu": (
        read_coreference,
        f"# IDENTITY\n# newdoc id = a\n1\tعلامہ{UNUSED}\t(EntityID=1\n2\tاقبال{UNUSED}\t)\n",
    ),
    "chains.ssf": (
        read_coreference,
        "<Sentence id='1'>\n1\tराम\tNNP\t<fs cref='i1%1:t1'>\n2\tवह\tPRP\t<fs cref='i2%1:t1'>\n"
        "</Sentence>\n",
    ),
    "page.html": (text_of, "<h1>اقبال</h1><table><tr><td>1877</td></tr></table><p>آم<br>&amp;</p>"),
}
SLIPS = st.sampled_from(["", *'\t\n\r ,;"()[]{}:#=|_-.09\0\ufeff', "null", "[]", "-1", "1e999"])
CELLS = st.text("اب کx1,;|\"'\t\n=", min_size=1).map(lambda text: f"س{text}ج")


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused_with_a_message(tmp_path, name):
    (read, text), path = SAMPLES[name], tmp_path / name
    path.write_text(text, encoding="utf-8")
    assert read(path)
    edit = st.tuples(st.integers(0, len(text)), st.integers(0, 6) | st.just(len(text)), SLIPS)

    @settings(max_examples=200)
    @given(st.lists(edit, min_size=1, max_size=3))
    def check(edits):
        damaged = text
        for place, size, slip in edits:
            damaged = damaged[:place] + slip + damaged[place + size :]
        path.write_text(damaged, encoding="utf-8", newline="")
        try:
            read(path)
        except ValueError as error:
            assert name in str(error)

    check()


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4, unique_by=lambda row: row[1]),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "FAQ 2026\n", "\n\n"]),
)
def test_any_cells_come_back_from_a_table(tmp_path_factory, rows, separator, encoding, end, above):
    path = tmp_path_factory.getbasetemp() / "bank.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(above)
        writer = csv.writer(file, delimiter=separator, lineterminator=end)
        writer.writerows([("Question", "ANSWER"), *rows])
    assert load_bank(path) == rows
