import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import DATA, needs_data, train

from qari_hf import TripleExtractor
from qari_hf.data.benchie import read_extractions, read_gold
from qari_hf.data.treebanks import Word, as_conllu, is_tree, read_treebank, text_of_sentences
from qari_hf.metrics.triples import count_triples
from qari_hf.openie import rules
from qari_hf.openie.keywords import keywords
from qari_hf.openie.model import best_tree
from qari_hf.openie.phrases import merge_phrases
from qari_hf.openie.triples import triples_of
from qari_hf.runtime.encoders import open_encoder
from qari_hf.text.sentences import MOST_WORDS, split_sentences

BENCHIE = DATA / "triples" / "hindi-benchie-odd"
LETTER = "اقبال/PROPN/nsubj/5 نے/ADP/case/1 لاہور/PROPN/obl/5 کتاب/NOUN/obj/5 لکھتے/VERB/root/0"


def tree(spec):
    """Each word is text/part of speech/relation/head from 1, and perhaps /lemma."""
    words, start = [], 0
    for text, pos, relation, head, *lemma in (item.split("/") for item in spec.split()):
        words.append(
            Word(
                text, start, start + len(text), (*lemma, text)[0], pos, "", int(head) - 1, relation
            )
        )
        start += len(text) + 1
    return words


@pytest.mark.parametrize(
    ("rule", "spec", "wanted"),
    [
        (
            rules.verbal_clause,
            "कल/NOUN/obl/6 किसान/NOUN/nsubj/6 ने/ADP/case/2 नया/ADJ/amod/5 "
            "बीज/NOUN/obj/6 बोया/VERB/root/0",
            ["किसान ने|बोया|नया बीज", "नया बीज|बोया|कल"],
        ),
        (
            rules.verbal_clause,
            "پل/NOUN/nmod/3 کا/ADP/case/1 افتتاح/NOUN/nsubj/4 ہوا/VERB/root/0/ہونا کل/NOUN/obl/4",
            ["پل کا|افتتاح ہوا|کل"],
        ),
        (
            rules.verbal_clause,
            "वह/PRON/nsubj/5 आम/NOUN/obj/5 और/CCONJ/cc/4 केले/NOUN/conj/2 लाया/VERB/root/0 "
            "और/CCONJ/cc/8 घर/NOUN/obl/8 गया/VERB/conj/5",
            ["वह|लाया|आम", "वह|लाया|केले", "वह|गया|घर"],
        ),
        (
            rules.verbal_clause,
            "नदी/NOUN/root/0 जो/PRON/nsubj/4 पूर्व/NOUN/obl/4 बहती/VERB/acl/1 नहीं/PART/advmod/4",
            ["नदी|बहती नहीं|पूर्व"],
        ),
        (
            rules.copular_clause,
            "لاہور/PROPN/nsubj/3 بڑا/ADJ/amod/3 شہر/NOUN/root/0 ہے/AUX/cop/3",
            ["لاہور|ہے|بڑا شہر"],
        ),
        (
            rules.copular_clause,
            "गाँव/NOUN/nsubj/4 आम/NOUN/obl/4 से/ADP/case/2 मशहूर/ADJ/root/0 है/AUX/cop/4",
            ["गाँव|मशहूर है|आम से"],
        ),
        (
            rules.adjectival_clause,
            "दूध/NOUN/obj/2 देने/VERB/amod/4 वाली/ADP/case/2 गाय/NOUN/root/0",
            ["दूध|देने वाली|गाय"],
        ),
        (
            rules.adverbial_clause,
            "बीज/NOUN/obj/3 खेत/NOUN/obl/3 डालकर/VERB/advcl/4 लौटा/VERB/root/0",
            ["बीज|डालकर|खेत"],
        ),
        (
            rules.appositive,
            "شاعر/NOUN/nmod/2 اقبال/PROPN/root/0 نے/ADP/case/2",
            ["اقبال|is a|شاعر"],
        ),
        (
            rules.possessor,
            "نہر/NOUN/nmod/3 کا/ADP/case/1 پانی/NOUN/root/0",
            ["پانی|property|نہر کا"],
        ),
    ],
)
def test_each_rule(rule, spec, wanted):
    facts = [
        fact
        for root in merge_phrases(tree(spec))
        for phrase in root.walk()
        for fact in rule(phrase)
    ]
    found = [
        "|".join(s if isinstance(s, str) else " ".join(w.text for w in s) for s in fact)
        for fact in facts
    ]
    assert found == wanted


@given(st.data())
def test_any_tree_gives_triples_at_true_offsets(data):
    relations = (
        "nsubj obj obl nmod acl amod advcl conj cc cop case compound advmod appos ccomp".split()
    )
    columns = ["का", "जो", "हो"], ["NOUN", "VERB", "ADJ", "PROPN", "PUNCT"], relations
    items = [
        "/".join(data.draw(st.sampled_from(column)) for column in columns)
        + f"/{data.draw(st.integers(min(n, 1), n))}"
        for n in range(data.draw(st.integers(1, 9)))
    ]
    text = text_of_sentences([sentence := tree(" ".join(items))])
    for triple in triples_of(text, sentence):
        assert triple.head == " ".join(text[a:b] for a, b in triple.spans["head"]) != ""


@given(st.text(alphabet="اب है.۔,?1 \n\u200c", max_size=400))
def test_sentences_keep_every_visible_character(text):
    words = [word for sentence in split_sentences(text) for word in sentence]
    assert "".join(text[a:b] for a, b in words) == "".join(text.split())


def test_sentences_spare_titles_and_numbers_and_bound_their_length():
    text = "डॉ. जी ने 3.5 किलो लिया है. फिर गए। " + "शब्द " * 2000
    first, second, *rest = split_sentences(text)
    assert [text[a:b] for a, b in first] == ["डॉ", ".", "जी", "ने", "3.5", "किलो", "लिया", "है", "."]
    assert (len(second), max(map(len, rest))) == (3, MOST_WORDS)


@pytest.mark.parametrize("seed", range(5))
def test_decoding_gives_a_tree_with_one_root(seed):
    heads = best_tree(np.random.default_rng(seed).normal(size=(12, 13)))
    assert heads.count(0) == 1
    assert is_tree([head - 1 for head in heads])


@pytest.mark.parametrize(
    ("pooling", "owners"), [("mean", [0, 1, 1]), ("first", [0, 1, -1]), ("last", [0, -1, 1])]
)
def test_pooling_reads_the_chosen_tokens(encoder, pooling, owners):
    [[row]] = open_encoder(encoder, "states", "torch").frame.words([["وہ", "کتابوں"]], pooling)
    assert row.owners.tolist() == [-1, *owners, -1]


def test_keywords_drop_advice_function_words_and_light_verbs():
    spec = "बच्चे/NOUN/nsubj/4/बच्चा को/ADP/case/1 उलटी/NOUN/compound/4 हो/VERB/advcl/6"
    spec += " क्या/PRON/obj/6 करें/VERB/root/0/कर"
    assert keywords(tree(spec)) == {"बच्चा", "उलटी"}


def test_training_parsing_and_conllu(qari, encoder, tmp_path):
    sentences = [tree(LETTER.replace("لاہور", f"{n}")) for n in range(60)]
    for word in (word for sentence in sentences for word in sentence):
        word.chunk = "I-NP" if word.pos == "ADP" else "B-VGF" if word.pos == "VERB" else "B-NP"
    (treebank := tmp_path / "a.conllu").write_text(as_conllu(sentences), encoding="utf-8")
    assert read_treebank(treebank)[0] == sentences[0]
    out = train(
        tmp_path / "out",
        treebank,
        f"--task syntax --model {encoder} --max-steps 60 --learning-rate 5e-3",
    )
    scores = qari("evaluate", treebank, "--task", "syntax", "--model", out, "--json").json
    assert (scores["las"], scores["chunk_accuracy"]) == (100, 100)
    [first, _] = TripleExtractor(out).extract("اقبال نے 7 کتاب لکھتے")
    assert (first.head, first.tail, first.spans["relation"]) == ("اقبال نے", "کتاب", [(16, 21)])
    assert qari("triples", treebank, "--json").json["triples"][0]["relation"] == "لکھتے"
    further = train(
        tmp_path / "further",
        treebank,
        f"--task syntax --model {out} --max-steps 1 --learning-rate 0",
    )
    assert (
        qari("evaluate", treebank, "--task", "syntax", "--model", further, "--json").json["las"]
        == 100
    )
    assert "not a coref model" in qari("coref", treebank, "--model", out).err


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "", "holds no text"),
        ("a.conllu", "1\ta\t_\t_\t_\t_\t1\troot\t_\t_", "do not make a tree"),
        ("a.conllu", "words", "not CoNLL-U"),
    ],
)
def test_bad_files_are_refused(qari, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    assert message in qari("triples", tmp_path / name).err


def test_a_left_out_bracket_is_owed(tmp_path):
    lines = [
        "sent_id:1\ts",
        "--- Cluster 1 ---",
        "[x]{a} h --> r --> t",
        "{a} x --> property --> h <--{not allowed in passive}",
    ]
    (tmp_path / "gold.txt").write_text("\n".join(lines))
    [gold] = read_gold(tmp_path / "gold.txt")
    assert count_triples([("t", "r", "x h.")], gold.clusters) == (1, 0, 0)
    assert count_triples([("h", "r", "t"), ("h", "property", "x")], gold.clusters) == (1, 1, 1)


@needs_data
def test_the_scorer_gives_the_official_counts():
    gold = read_gold(BENCHIE / "gold.txt")
    for system, wanted in json.loads((BENCHIE / "expected-tp-fp-fn.json").read_bytes()).items():
        triples = read_extractions(BENCHIE / "extractions" / f"{system}.tsv", gold)
        assert {
            s.id: list(count_triples(triples[s.id], s.clusters)) for s in gold if s.id in wanted
        } == wanted


@pytest.mark.shipped
def test_the_shipped_parser_on_plain_and_odd_text():
    extract = TripleExtractor().extract
    found = {
        (t.head, t.relation, t.tail)
        for t in extract("اقبال سیالکوٹ میں پیدا ہوئے۔ किसान ने खेत बेचा।")
    }
    assert found == {("اقبال", "پیدا ہوئے", "سیالکوٹ میں"), ("किसान ने", "बेचा", "खेत")}
    for text in ("آم", "Python 3.12 में کتاب 😀 ஒரு పుస్తకం", "किसान ने खेत बेचा " * 500, "..."):
        assert all(triple.sentence in text for triple in extract(text))
