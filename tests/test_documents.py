import os
from pathlib import Path

import bm25s
import docx
import numpy as np
import pytest
from docx.oxml import OxmlElement
from hypothesis import given
from hypothesis import strategies as st
from tiny import QUESTION

from qari_hf import Reader, text_of
from qari_hf.retrieval import collection
from qari_hf.retrieval.bm25 import K1, B, bm25_scores, build_postings
from qari_hf.retrieval.collection import Collection
from qari_hf.text.documents import read_document
from qari_hf.text.passages import LONGEST, split_passages

FILES = Path(__file__).with_name("files")
FACT = "اقبال ملتان میں پیدا ہوئے۔"
FILLER = "وہ 1 کتاب لکھتے تھے۔ " * 10


@pytest.fixture(scope="module")
def reader(trained):
    return Reader(trained, selector=None)


def pdf(content):
    """A one-page PDF that draws `content` in Helvetica."""
    return (
        b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font"
        b"<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>>>endobj\n"
        + f"4 0 obj<</Length {len(content)}>>\nstream\n{content}\nendstream\nendobj\n".encode()
        + b"trailer\n<</Root 1 0 R>>\n%%EOF"
    )


def spans_of(text):
    hexed = (("\ufeff" + letter).encode("utf-16-be").hex() for letter in text)
    shown = " ".join(f"/Span<</ActualText<{code}>>>BDC (x)Tj EMC" for code in hexed)
    return f"BT /F 10 Tf 9 700 Td {shown} ET"


@pytest.mark.parametrize("path", sorted(FILES.glob("*.pdf")), ids=lambda path: path.stem)
def test_printed_pdfs_come_out_in_reading_order(path):
    first, second = (FILES / f"{path.name[:2]}.txt").read_text(encoding="utf-8").splitlines()
    document = read_document(path)
    assert document.text[: document.pages[1]].split() == first.split()
    assert document.text[document.pages[1] :].split() == second.split()


def test_words_that_a_pdf_only_leaves_gaps_between(tmp_path):
    content = "BT /F 10 Tf 9 700 Td [(Ke)20(rned)-300(words)]TJ 0 -12 Td (below)Tj ET"
    (tmp_path / "a.pdf").write_bytes(pdf(content))
    assert text_of(tmp_path / "a.pdf") == "Kerned words\nbelow\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("scan.pdf", pdf("q 9 0 0 9 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"), "scan"),
        ("backward.pdf", pdf(spans_of("وہ گھر میں ہے اور اس کی کتاب")), "reading order"),
        ("legacy.pdf", pdf("BT /F 10 Tf <e3d2a5c7f1e4> Tj ET"), "font"),
        ("cut.pdf", (FILES / "ur-naskh-chromium.pdf").read_bytes()[:40], "not a whole PDF"),
        ("cut.docx", b"PK\x03\x04", "Word"),
        ("old.doc", b"x", "Save it as"),
        ("photo.png", b"\x89PNG\r\n\x1a\n\0\0", "not Unicode text"),
        ("empty.txt", b" \n", "no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_documents_are_refused_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        text_of(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_html_gives_what_a_browser_shows(tmp_path, encoding):
    page = (
        "<nav>menu</nav><h2>شہر <i>لاہور</i></h2><script>x()</script><!-- note -->"
        "<p>کتا<b>بوں</b>\n &amp;<br>میں<p hidden>no<table><tr><td>1<td>2<tr><td>3</table>"
    )
    (tmp_path / "a.html").write_bytes(page.encode(encoding))
    document = read_document(tmp_path / "a.html")
    assert document.text == "شہر لاہور\n\nکتابوں & میں\n\n1 2\n\n3"
    assert document.headings == [(0, "شہر لاہور")]


def test_word_files_give_tables_headings_and_tracked_insertions(tmp_path):
    file = docx.Document()
    file.add_heading("پیدائش")
    paragraph = file.add_paragraph("اقبال ")
    inserted = OxmlElement("w:ins")
    inserted.append(paragraph.add_run("ملتان").element)
    paragraph._p.append(inserted)
    for cell, text in zip(file.add_table(1, 2).rows[0].cells, "ab", strict=True):
        cell.text = text
    file.save(tmp_path / "a.docx")
    document = read_document(tmp_path / "a.docx")
    assert (document.text, document.headings) == ("پیدائش\n\nاقبال ملتان\n\na b", [(0, "پیدائش")])


@given(
    st.lists(
        st.sampled_from(["لفظ ", "۔ ", "\n", "\n\n", ".\n", "x" * 700, "لفظ " * 90]), max_size=40
    )
)
def test_passages_are_bounded_and_lose_nothing(parts):
    text = "".join(parts)
    passages = split_passages(text)
    held = {i for start, end in passages for i in range(start, end)}
    assert all(i in held for i, character in enumerate(text) if not character.isspace())
    assert all(0 < end - start <= LONGEST for start, end in passages)


def test_hard_wrapping_does_not_cut_a_paragraph():
    wrapped = FILLER.replace("کتاب ", "کتاب\n").strip()
    text = f"{wrapped}\n\n{wrapped}"
    assert [text[a:b] for a, b in split_passages(text)] == [wrapped, wrapped]


@pytest.mark.parametrize("block", [2, 512])
def test_bm25_matches_an_independent_implementation(monkeypatch, block):
    monkeypatch.setattr("qari_hf.retrieval.bm25._BLOCK", block)

    def terms(text):
        padded = [f" {word} " for word in text.split()]
        return [f"<{w}>" for w in padded] + [
            w[i : i + 4] for w in padded for i in range(len(w) - 3)
        ]

    texts = [FACT[:-1], "کتابوں میں کتاب و قلم", "नदी के किनारे", "اقبال کی کتاب اقبال نامہ", "x"]
    oracle = bm25s.BM25(k1=K1, b=B, method="lucene")
    oracle.index([terms(text) for text in texts], show_progress=False)
    for question in ("اقبال کتابیں", "नदी किनारा", "و"):
        expected = oracle.get_scores(sorted(set(terms(question))))
        np.testing.assert_allclose(
            bm25_scores(build_postings(texts), question, 5), expected, rtol=2e-3
        )
    assert not bm25_scores(build_postings(texts), "؟", 5).any()


def test_answers_cite_their_file_heading_and_page(reader, tmp_path):
    book = tmp_path / "book.md"
    text = "# One\n\n" + f"{FILLER}\n\n" * 40 + f"## Two\n\n```\n# code\n```\n\n{FACT}"
    book.write_text(text, encoding="utf-8")
    [answer] = reader.ask(QUESTION, tmp_path, decline=False)
    assert (answer.answer, answer.source, answer.heading) == ("ملتان", str(book), "Two")
    assert text[answer.start : answer.end] == "ملتان"
    [paragraph] = reader.ask(QUESTION, book, mode="paragraphs", decline=False)
    assert text[paragraph.start : paragraph.end] == paragraph.answer
    assert FACT in paragraph.answer
    answers = reader.ask(QUESTION, FILES / "ur-nastaliq-chromium.pdf", decline=False, top_k=500)
    assert {a.page for a in answers if a.answer == "سیالکوٹ"} == {2}


def test_one_endless_line_is_searched(reader):
    text = FILLER * 300 + FACT + " " + FILLER * 300
    answers = reader.ask(QUESTION, text, decline=False, passages=1, top_k=9)
    assert all(abs(a.start - text.index(FACT)) < LONGEST for a in answers)
    assert all(text[a.start : a.end] == a.answer for a in answers)


def test_a_question_that_shares_no_word_is_still_read(reader):
    assert reader.ask("कहाँ?", f"{FILLER}\n\n" * 20, decline=False)


def test_the_index_is_built_once_and_renewed_when_a_file_changes(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("QARI_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "documents"
    folder.mkdir()
    (folder / "a.txt").write_text(f"{FILLER}\n\n" * 400, encoding="utf-8")
    (folder / "bad.pdf").write_bytes(b"%PDF")
    assert not Collection.of([(None, folder)]).scores("ملتان").any()
    caplog.clear()
    with monkeypatch.context() as patch:
        patch.setattr(collection, "read_documents", None)
        assert len(Collection.of([(None, folder)])) == 400
    assert "bad.pdf" in caplog.text
    (folder / "b.txt").write_text(FACT, encoding="utf-8")
    renewed = Collection.of([(None, folder)])
    assert [renewed[n].text for n in renewed.scores("ملتان").nonzero()[0]] == [FACT]
    [index] = (path for path in (tmp_path / "cache").iterdir() if path.is_dir())
    assert os.name == "nt" or index.stat().st_mode & 0o077 == 0


def test_a_reader_notices_an_edit_between_questions(reader, tmp_path):
    for city in ("ملتان", "پشاور"):
        (tmp_path / "a.txt").write_text(FACT.replace("ملتان", city), encoding="utf-8")
        assert reader.ask(QUESTION, tmp_path, decline=False)[0].answer == city


def test_too_much_text_is_refused_unread(reader, tmp_path):
    for name in ("a.txt", "b.txt"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(130_000_000)
    with pytest.raises(ValueError, match="250 MB"):
        reader.ask(QUESTION, tmp_path)
