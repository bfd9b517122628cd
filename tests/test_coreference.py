import json
import re
from fractions import Fraction

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import CITIES, needs_data, train, unpacked

from qari_hf import Resolver
from qari_hf.coref.layers import IMPOSSIBLE, Clues, CorefHead
from qari_hf.coref.projection import is_degenerate, project, project_mention
from qari_hf.data.coreference import CorefDocument, as_conll, read_coreference
from qari_hf.metrics.coreference import score_coreference

MEASURES = {"muc": "muc", "bcub": "b_cubed", "ceafe": "ceaf_e", "lea": "lea"}
chains = st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=4), min_size=1, max_size=5)


@given(chains, chains)
def test_no_score_passes_100_when_a_mention_is_in_two_chains(ours, theirs):
    documents = [
        CorefDocument("", [], c, members={0: frozenset(range(1, len(c)))}) for c in (ours, theirs)
    ]
    assert max(score_coreference(documents[:1], documents[1:]).values()) <= 100 + 1e-9
    assert score_coreference(documents[:1], documents[:1])["lea_f1"] == pytest.approx(100)


@needs_data
def test_the_reference_scorers_cases(tmp_path):
    unpacked("coref/scorer-cases.tar.xz", tmp_path)
    for case in json.loads((tmp_path / "conll_scorer_expected.json").read_bytes()):
        files = (
            tmp_path / "conll-scorer-tests/test" / case[name]
            for name in ("response_file", "key_file")
        )
        scores = score_coreference(*map(read_coreference, files))
        for name in MEASURES.keys() & case["expected_metrics"].keys():
            ours = [
                scores[f"{MEASURES[name]}_{kind}"] / 100 for kind in ("recall", "precision", "f1")
            ]
            assert ours == pytest.approx(case["expected_metrics"][name], abs=1e-3), case["id"]
    folder = tmp_path / "ua-scorer-split-antecedent-tests/plural-tests"
    cases = re.findall(
        r"(?s)(TC-P.-\d+) -(.*?)(?=\nTC-|\Z)", (folder / "PluralTestCases.README").read_text()
    )
    assert len(cases) == 15
    for case, text in cases:
        scores = score_coreference(
            *(read_coreference(folder / f) for f in (f"{case}.sys", f"{case[:5]}.key"))
        )
        for name, ours in MEASURES.items():
            above, below = re.search(rf"(?i){name} =\s*([\d.]+)/?(\d*)", text).groups()
            assert scores[f"{ours}_f1"] / 100 == pytest.approx(
                Fraction(above) / int(below or 1), abs=1e-3
            ), case


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 2)), min_size=1, max_size=6))
def test_conll_files_come_back_whole(tmp_path_factory, spans):
    document = CorefDocument(
        "a#2", [list("abcd"), list("efgh")], [[(a, a + n)] for a, n in sorted(spans)]
    )
    (path := tmp_path_factory.mktemp("conll") / "a.conll").write_text(as_conll([document]))
    [back] = read_coreference(path)
    assert (back.name, back.sentences, sorted(back.clusters)) == (
        "a#2",
        document.sentences,
        document.clusters,
    )


def test_ssf_marks_mentions_heads_and_null_words(tmp_path):
    rows = [
        ("a", "cref='i1%0:t1' crefHead='a:i1'"),
        ("NULL", ""),
        ("b", "cref='i1%1:t1'"),
        ("c", "cref='i2%1:t1'"),
    ]
    lines = [f"1\t{word}\tNN\t<fs {marks}>" for word, marks in rows]
    (tmp_path / "a").write_text("\n".join(["<Sentence id='1'>", *lines, "</Sentence>"]))
    [document] = read_coreference(tmp_path)
    assert (document.words, document.head_words()) == (["a", "b", "c"], {(0, 1): 0, (2, 2): 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plain", "not a CoNLL"),
        ("#begin document (a)\na (1", "cut off"),
        ("#begin document (a)\na 1)", "never opened"),
    ],
)
def test_bad_files_are_refused(tmp_path, text, message):
    (tmp_path / "a").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_coreference(tmp_path / "a")


def test_a_word_reaches_its_own_last_use_however_far_back():
    words = ["اقبال", *map(str, range(3000)), "اقبال"]
    mentions = torch.zeros(len(words))
    mentions[[0, -1]] = 1
    *_, last = CorefHead(8, 2000).links(
        torch.randn(len(words), 8), mentions, Clues.of([words], "cpu")
    )
    assert 0 in last.antecedents[-1][last.scores[-1] > IMPOSSIBLE / 2]
    assert last.scores.shape[1] < 600


def test_training_and_resolving(qari, encoder, tmp_path):
    documents = [
        CorefDocument(
            str(n),
            [["علامہ", "اقبال", CITIES[n % 6], "۔"], ["وہ", "لکھتے", "۔"]],
            [[(0, 1), (4, 4)]],
        )
        for n in range(30)
    ]
    (corpus := tmp_path / "a.conll").write_text(as_conll(documents), encoding="utf-8")
    out = train(
        tmp_path / "out",
        corpus,
        f"--task coref --model {encoder} --max-steps 60 --learning-rate 2e-3",
    )
    [chain] = Resolver(out).resolve("علامہ اقبال لاہور۔ وہ لکھتے۔")
    assert [(mention.text, mention.start) for mention in chain] == [("علامہ اقبال", 0), ("وہ", 19)]
    found = qari("coref", corpus, "--model", out, "--conll", tmp_path / "b.conll", "--json").json
    assert [mention["text"] for mention in found["clusters"][-1]] == ["علامہ اقبال", "وہ"]
    for options in (["--model", out], ["--predictions", tmp_path / "b.conll"]):
        assert (
            qari("evaluate", corpus, "--task", "coref", *options, "--json").json["conll_f1"] == 100
        )


def test_projection_keeps_only_unbroken_mentions():
    links = {(0, 3), (1, 1), (2, 0), (3, 4)}
    assert [project_mention(m, links)[0] for m in ((0, 1), (2, 3), (4, 4))] == [
        "aligned",
        "misaligned",
        "unaligned",
    ]
    document = CorefDocument("a", [["x"], list("abcde")], [[(0, 0), (1, 2)], [(3, 4)]])
    [projected], report = project([document], ["!!!!", "p q r s t"], lambda pairs: [links])
    assert (projected.words, projected.clusters) == (list("pqrst"), [[(1, 3)]])
    assert (report["rejected"], round(report["aligned"])) == (1, 33)


@pytest.mark.parametrize("text", ["", "....... a", "وہ کتاب " * 9])
def test_degenerate_translations(text):
    assert is_degenerate("He wrote a book.", text)
    assert not is_degenerate("He wrote a book.", "اس نے کتاب لکھی۔")


@pytest.mark.shipped
@needs_data
def test_translating_and_projecting_litbank(qari, tmp_path):
    [document, *_] = read_coreference(unpacked("coref/litbank-20.tar.xz", tmp_path / "in"))
    document.sentences = document.sentences[:5]
    document.clusters = [
        [m for m in chain if m[1] < len(document.words)] for chain in document.clusters
    ]
    (tmp_path / "a.conll").write_text(as_conll([document]), encoding="utf-8")
    options = ["--translator", "google-t5/t5-small", "--prefix", "translate English to German: "]
    assert (
        qari(
            "project", tmp_path / "a.conll", "--out", tmp_path / "b.conll", *options, "--json"
        ).json["aligned"]
        > 50
    )
    assert "und" in read_coreference(tmp_path / "b.conll")[0].words


@pytest.mark.shipped
@pytest.mark.parametrize(
    ("text", "pronoun"),
    [
        ("प्रेमचंद का जन्म बनारस में हुआ। उन्होंने कई कहानियाँ लिखीं।", "उन्होंने"),
        ("اقبال سیالکوٹ میں پیدا ہوئے۔ انہوں نے کئی نظمیں لکھیں۔", "انہوں"),
    ],
)
def test_the_shipped_model_links_a_pronoun(text, pronoun):
    assert [text.split()[0], pronoun] in [
        [m.text for m in chain] for chain in Resolver().resolve(text)
    ]
