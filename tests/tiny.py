"""Tiny offline models, and short model-written texts for them."""

import string
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import (
    BertConfig,
    BertForQuestionAnswering,
    BertTokenizer,
    LlamaConfig,
    LlamaForCausalLM,
    XLMRobertaConfig,
    XLMRobertaForQuestionAnswering,
    XLMRobertaModel,
    XLMRobertaTokenizer,
)

from qari_hf.cli.main import main
from qari_hf.runtime.devices import best_device
from qari_hf.runtime.processor import cpu_has

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
SHARED = DATA / "qa"
needs_data = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data is not here")
needs_int8 = pytest.mark.skipif(
    not cpu_has("avx2") or best_device().type != "cpu", reason="needs a CPU with AVX2, and no GPU"
)

QUESTION = "اقبال کہاں پیدا ہوئے؟"
CONTEXT = (
    "علامہ اقبال 1877 میں سیالکوٹ میں پیدا ہوئے۔ ان کا شہر لاہور ہے۔ "
    "وہ کتابوں کے بارے میں لکھتے تھے۔"
)
CITIES = ["لاہور", "سیالکوٹ", "کراچی", "ملتان", "پشاور", "کوئٹہ"]
WORDS = [
    *"علامہ اقبال کہاں پیدا ہوئے میں ان کا شہر وہ کے بارے لکھتے تھے ہے کتاب".split(),
    *CITIES,
]
LETTERS = sorted(set("".join(WORDS) + "يكهآئںھگچجخدڈذزژصضطظغف۔،؟" + string.printable[:94]))


def xlmr_tokenizer():
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    pieces = ["▁", "▁ہے۔", "وں", *(f"▁{word}" for word in WORDS), *LETTERS]
    vocab = [(token, 0.0) for token in specials] + [(p, -3.0) for p in pieces] + [("<mask>", 0.0)]
    return XLMRobertaTokenizer(vocab=vocab, model_max_length=512)


def bert_tokenizer():
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *LETTERS]
    tokens += [f"##{letter}" for letter in LETTERS]
    vocab = {token: i for i, token in enumerate(dict.fromkeys(tokens))}
    return BertTokenizer(vocab=vocab, do_lower_case=False, model_max_length=512)


def save_encoder(folder, *, family="xlmr", reader=False, hidden=32, layers=3):
    torch.manual_seed(0)
    tokenizer = xlmr_tokenizer() if family == "xlmr" else bert_tokenizer()
    sizes = {
        "vocab_size": len(tokenizer),
        "hidden_size": hidden,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "intermediate_size": 2 * hidden,
        "hidden_dropout_prob": 0.0,
        "attention_probs_dropout_prob": 0.0,
        "initializer_range": 0.08,
    }
    if family == "bert":
        model = BertForQuestionAnswering(BertConfig(**sizes))
    else:
        kind = XLMRobertaForQuestionAnswering if reader else XLMRobertaModel
        model = kind(XLMRobertaConfig(**sizes, max_position_embeddings=514, type_vocab_size=1))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_chat_model(folder):
    tokenizer = xlmr_tokenizer()
    tokenizer.chat_template = "{% for m in messages %}<s>{{ m.content }}</s>{% endfor %}<s>"
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = LlamaConfig(
        **sizes, num_hidden_layers=1, vocab_size=len(tokenizer), initializer_range=0.3
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def unpacked(archive, folder):
    with tarfile.open(DATA / archive) as packed:
        packed.extractall(folder, filter="data")
    return folder


def train(out, data, options):
    with pytest.raises(SystemExit, match="0"):
        main(["train", str(data), "--out", str(out), "--precision", "fp32", *options.split()])
    return out


def birthplaces(count):
    """Rows whose answer is the one city in the passage."""
    rows = []
    for n in range(count):
        city = CITIES[n % len(CITIES)]
        context = f"وہ {n} کتاب لکھتے تھے۔ " * (1 + n % 3) + f"اقبال {city} میں پیدا ہوئے۔"
        rows.append({"id": f"q{n}", "question": QUESTION, "context": context, "answer": city})
    return rows


def planted(window, *spans, null=0.0):
    """Logits of -10, but `logit` at both ends of each (start, end, logit) that the window holds."""
    logits = np.full((len(window), 2), -10.0)
    logits[0] = null
    for start, end, logit in spans:
        first, last = window.passage.tokens_of(start, end)
        if window.first <= first and last < window.stop:
            logits[first - window.first + window.offset, 0] = logit
            logits[last - window.first + window.offset, 1] = logit
    return logits


def at(text, part):
    return text.index(part), text.index(part) + len(part)


def hardest_product(partner):
    """Weights and inputs at their limits, each odd weight `partner` times the one before."""
    torch.manual_seed(0)
    weight = torch.randn(64, 768).sign()
    weight[:, 1::2] = partner * weight[:, ::2]
    return weight, torch.randn(50, 768).sign()
