import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import CONTEXT, QUESTION, at, planted

from qari_hf import QariConfig
from qari_hf.hub.alignment import Aligner
from qari_hf.hub.decoding import Decoder
from qari_hf.hub.normalization import normalize, normalize_with_offsets
from qari_hf.hub.trimming import trim
from qari_hf.hub.windows import Windower

CONFIG = QariConfig()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("علي كا شهر", "علی کا شہر"),
        ("مُحَمَّد", "محمد"),
        ("لاہـــور", "لاہور"),
        ("\u200fلاہور\u202c\x01", "لاہور"),
        ("ا\u0653م", "آم"),
        ("ہوی\u0654ے", "ہوئے"),
        ("۱۹۴۷ ١٩٤٧ १९४७", "1947 1947 1947"),
        ("\ufedb\ufe98\ufe8e\ufe8f", "کتاب"),
        ("ﷺ", "ﷺ"),
        ("\u095bमीन", "ज\u093cमीन"),
        ("க\u0bc6\u0bbe", "க\u0bca"),
    ],
)
def test_normalisation(text, expected):
    assert normalize(text) == normalize_with_offsets(text).text == expected


def test_other_modes_leave_spelling_alone():
    assert normalize("علي\u064e\x01", "none") == "علي\u064e"
    assert normalize("ا\u0653ي", "nfc") == "آي"


@given(st.text(), st.sampled_from(["urdu", "nfc", "none"]))
def test_each_character_maps_back_to_its_source(text, mode):
    normal = normalize_with_offsets(text, mode)
    assert (np.diff(normal.starts) >= 0).all()
    for character, start, end in zip(normal.text, normal.starts, normal.ends, strict=True):
        assert character in normalize(text[start:end], mode)


def decode(tokenizer, context, *spans, top_k=1, config=CONFIG, null=0.0, **window_options):
    [windows] = Windower(tokenizer, config, **window_options)([(QUESTION, context)])
    return Decoder(config)(windows, [planted(w, *spans, null=null) for w in windows], top_k)


@pytest.mark.parametrize(
    ("context", "pointed_at", "answer"),
    [
        ("شہر لاہور۔ وہ", "لاہور۔", "لاہور"),
        ("لاہور ہے۔ وہ", "لاہور ہے", "لاہور ہے"),
        ("لاہور،کراچی", "کراچی", "کراچی"),
        ("\x01\x02 شہر لاہور میں", "لاہور", "لاہور"),
        ("شہر\u00a0لاہور\u200f میں", "لاہور", "لاہور"),
        ("شہر \u200cلاہور\u200c میں", "لاہور", "لاہور"),
        ("شہر لاہورُ میں", "لاہور", "لاہورُ"),
        ("وہ ﷺ تھے", "ﷺ", "ﷺ"),
        ("وہ سيالكوٹ میں", "سيالكوٹ", "سيالكوٹ"),
        ("وہ کتابوں میں", "کتاب", "کتابوں"),
        ("وہ </s> <pad> لاہور", "لاہور", "لاہور"),
        ("وہ 3,180.5 تھے", "180", "3,180.5"),
        ("\ud800 لاہور", "لاہور", "لاہور"),
    ],
)
def test_answers_are_whole_words_at_the_users_offsets(tokenizer, context, pointed_at, answer):
    [span] = decode(tokenizer, context, (*at(context, pointed_at), 9.0)).spans
    assert (span.start, span.end, span.answer) == (*at(context, answer), answer)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(1947)", "1947"),
        ("لاہور (پنجاب)،", "لاہور (پنجاب)"),
        ("پنجاب)۔", "پنجاب"),
        ('"بلھن"', "بلھن"),
        ("(a) and (b)", "(a) and (b)"),
        ("50%.", "50%"),
        ("-5", "-5"),
        ("U.S.", "U.S."),
        ("۔۔", ""),
    ],
)
def test_trimming(text, expected):
    assert text[slice(*trim(text, 0, len(text)))] == expected


def test_a_final_combining_mark_stays_with_its_letter():
    text = "नदी के"
    assert trim(text, 0, 2) == (0, 3)
    assert unicodedata.category(text[2]) == "Mc"


def test_literal_special_tokens_are_only_text(tokenizer):
    [aligned] = Aligner(tokenizer)(["وہ </s> <pad> <s> <mask>"])
    assert set(aligned.ids) & set(tokenizer.all_special_ids) == {tokenizer.unk_token_id}


def test_arabic_letters_give_the_urdu_tokens_only_for_qari(tokenizer):
    urdu, arabic = Aligner(tokenizer, "urdu")(["سیالکوٹ", "سيالكوٹ"])
    assert urdu.ids.tolist() == arabic.ids.tolist()
    assert len(Aligner(tokenizer, "none")(["سيالكوٹ"])[0]) > len(urdu)


def test_a_window_is_what_the_tokenizer_would_give(tokenizer):
    tokenizer(CONTEXT, truncation=True, max_length=8)  # This leaves truncation switched on.
    [[window]] = Windower(tokenizer, CONFIG)([(QUESTION, CONTEXT)])
    assert window.input_ids.tolist() == tokenizer(QUESTION, CONTEXT)["input_ids"]


@pytest.mark.filterwarnings("ignore:A question is longer")
@given(st.integers(8, 80), st.floats(0, 1), st.sampled_from([CONTEXT * 6, "x" * 300]))
def test_windows_hold_every_token(tokenizer, length, share, context):
    windower = Windower(tokenizer, CONFIG, max_seq_len=length, doc_stride=int(share * (length - 6)))
    [windows] = windower([(QUESTION, context)])
    assert {t for w in windows for t in range(w.first, w.stop)} == set(
        range(len(windows[0].passage))
    )
    assert max(map(len, windows)) <= length


def test_scores_are_probabilities_that_overlap_neither_inflates_nor_dilutes(tokenizer):
    context = CONTEXT * 3 + " کراچی " + CONTEXT * 3
    span = (*at(context, "کراچی"), 1.0)
    whole = decode(tokenizer, context, span)
    cut = decode(tokenizer, context, span, max_seq_len=60, doc_stride=45)
    assert whole.spans[0].score == pytest.approx(np.e**2 / (1 + np.e**2), abs=0.01)
    assert cut.spans[0].score == pytest.approx(whole.spans[0].score, abs=0.01)
    assert cut.null_score == pytest.approx(1 - cut.spans[0].score, abs=0.01)


def test_a_window_sure_of_having_no_answer_does_not_outvote_one_that_has_it(tokenizer):
    context = "کراچی " + CONTEXT * 4 + " ملتان"
    [windows] = Windower(tokenizer, CONFIG, max_seq_len=64)([(QUESTION, context)])
    logits = [planted(w, (*at(context, "کراچی"), 8.0), null=12.0) for w in windows[:-1]]
    logits.append(planted(windows[-1], (*at(context, "ملتان"), 3.0)))
    assert Decoder(CONFIG)(windows, logits).spans[0].answer == "ملتان"


def test_the_null_score_does_not_move_with_top_k(tokenizer):
    assert decode(tokenizer, CONTEXT).null_score == decode(tokenizer, CONTEXT, top_k=9).null_score


def test_max_answer_len_bounds_tokens(tokenizer):
    span = (*at(CONTEXT, "سیالکوٹ میں پیدا"), 9.0)
    found = decode(tokenizer, CONTEXT, span, config=QariConfig(max_answer_len=2), top_k=30).spans
    assert max(len(s.answer.split()) for s in found) == 2


def test_particles_can_be_stripped_by_rule(tokenizer):
    span = (*at(CONTEXT, "کتابوں کے بارے میں"), 9.0)
    config = QariConfig(strip_particles=True)
    assert decode(tokenizer, CONTEXT, span, config=config).spans[0].answer == "کتابوں"
