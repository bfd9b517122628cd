import json
import math
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny import CONTEXT, QUESTION
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoTokenizer

from qari_hf import QariConfig, QariForQuestionAnswering, QariModel
from qari_hf.hub.layers import CharCNN
from qari_hf.hub.losses import boundary_contrastive_loss, span_loss


def batch(tokenizer):
    return tokenizer([QUESTION] * 2, [CONTEXT, "لاہور ہے۔"], padding=True, return_tensors="pt")


def edited(source, target, **changes):
    shutil.copytree(source, target)
    config = json.loads((target / "config.json").read_bytes())
    (target / "config.json").write_text(json.dumps(config | changes))
    return target


@pytest.mark.parametrize("family", ["stock", "bert"])
def test_with_its_parts_off_qari_is_the_stock_reader(family, request):
    folder = request.getfixturevalue(family)
    inputs = batch(AutoTokenizer.from_pretrained(folder))
    ours = QariForQuestionAnswering.from_encoder(folder, use_char_cnn=False, contrastive_weight=0)
    expected = AutoModelForQuestionAnswering.from_pretrained(folder)(**inputs)
    assert torch.equal(ours(**inputs).start_logits, expected.start_logits)
    assert torch.equal(ours(**inputs).end_logits, expected.end_logits)


@pytest.mark.parametrize("use_gate", [True, False])
def test_fusion_follows_the_formula(encoder, tokenizer, use_gate):
    model = QariModel.from_encoder(encoder, use_gate=use_gate)
    inputs = batch(tokenizer)
    h, c = model.backbone(**inputs).last_hidden_state, model.spell(inputs["input_ids"])
    expected = h + c
    if use_gate:
        g = torch.sigmoid(model.fusion.gate(torch.cat([h, c], dim=-1)))
        expected = g * h + (1 - g) * c
    torch.testing.assert_close(model(**inputs).last_hidden_state, expected)


def test_the_gate_can_start_open(encoder, tokenizer):
    assert QariModel.from_encoder(encoder, gate_bias=3.0)(**batch(tokenizer)).gate.mean() > 0.9


def test_the_char_cnn_is_a_convolution_pooled_over_real_characters():
    cnn = CharCNN(buckets=9, dim=4, filters=5, width=3, hidden=6)
    kernel = cnn.convolution.weight.view(5, 3, 4).transpose(1, 2)
    embedded = cnn.embedding(torch.tensor([3, 1, 8])).T
    features = torch.conv1d(embedded, kernel, cnn.convolution.bias, padding=1).relu().amax(dim=1)
    torch.testing.assert_close(cnn(torch.tensor([[0, 0, 0, 3, 1, 8]]))[0], cnn.projection(features))


def test_tokens_share_their_whole_word_and_a_long_word_keeps_its_ending(encoder, tokenizer):
    model = QariModel.from_encoder(encoder, max_word_chars=5)
    ids = tokenizer("کتابوں میں کتابوں", return_tensors="pt")["input_ids"]
    spellings, rows = model.speller(ids)
    words = ["".join(chr(c) for c in spellings[row] if c) for row in rows[0]]
    assert words == ["", "تابوں", "تابوں", "میں", "تابوں", "تابوں", ""]
    assert len(spellings) == 3


@pytest.mark.parametrize("family", ["encoder", "bert"])
def test_derived_word_ids_agree_with_the_tokenizers(family, request):
    model = QariModel.from_encoder(request.getfixturevalue(family))
    inputs = model.get_tokenizer()(
        [QUESTION] * 2, [CONTEXT, "a☃b ☃ (x)"], padding=True, return_tensors="pt"
    )
    given = torch.tensor([[-1 if w is None else w for w in inputs.word_ids(n)] for n in (0, 1)])
    assert torch.equal(model(**inputs).start_logits, model(**inputs, word_ids=given).start_logits)
    torch.testing.assert_close(
        model.spell(inputs["input_ids"]), model.spell(inputs["input_ids"], given)
    )


def test_padding_changes_neither_logits_nor_loss(untrained, tokenizer):
    model = AutoModelForQuestionAnswering.from_pretrained(untrained)
    gold = {"start_positions": torch.tensor([7]), "end_positions": torch.tensor([8])}
    plain = model(**tokenizer(QUESTION, CONTEXT, return_tensors="pt"), **gold)
    padded = tokenizer(QUESTION, CONTEXT, padding="max_length", max_length=90, return_tensors="pt")
    padded = model(**padded, **gold)
    torch.testing.assert_close(padded.end_logits[:, : plain.end_logits.shape[1]], plain.end_logits)
    torch.testing.assert_close(padded.loss, plain.loss)


@pytest.mark.parametrize(
    ("negatives", "options", "expected"),
    [
        # Gold scores .5 x .25; the span ending at 2 scores .5 x .5, and at 3, .5 x .125.
        ([2, -1], {}, 0.5 + math.log(2)),
        ([3, -1], {}, 0.0),
        ([3, -1], {"margin": 1.0}, 1 - math.log(2)),
        ([2, 3], {"margin": 1.0}, 2.0),
        ([2, -1], {"margin": -0.5}, math.log(2) - 0.5),
        ([2, -1], {"scoring": "product"}, 0.5 + 0.25 - 0.125),
        ([-1, -1], {}, 0.0),
    ],
)
def test_the_loss_equals_values_worked_out_on_paper(negatives, options, expected):
    start = torch.tensor([[0.125, 0.5, 0.25, 0.125]]).log()
    end = torch.tensor([[0.125, 0.25, 0.5, 0.125]]).log()
    gold = torch.tensor([1])
    assert span_loss(start, end, gold, gold).item() == pytest.approx(1.5 * math.log(2))
    loss = boundary_contrastive_loss(start, end, gold, gold, torch.tensor([negatives]), **options)
    assert loss.item() == pytest.approx(expected, abs=1e-6)


def test_every_weight_and_the_character_table_survive_a_round_trip(encoder, tmp_path):
    model = QariForQuestionAnswering.from_encoder(encoder, skim_layers=[1])
    model.save_pretrained(tmp_path / "first")
    AutoModel.from_pretrained(tmp_path / "first").save_pretrained(tmp_path / "second")
    again = AutoModelForQuestionAnswering.from_pretrained(tmp_path / "second")
    torch.testing.assert_close(again.state_dict(), model.state_dict(), rtol=0, atol=0)
    assert again.speller.characters.any()
    assert AutoTokenizer.from_pretrained(tmp_path / "second").tokenize("لاہور") == ["▁لاہور"]


def test_missing_weights_are_initialised_and_the_rest_kept(untrained, tmp_path):
    folder = edited(untrained, tmp_path / "model", gate_bias=2.0)
    weights = load_file(folder / "model.safetensors")
    kept = {k: v.clone() for k, v in weights.items() if not k.startswith("fusion")}
    del weights
    save_file(kept, folder / "model.safetensors", metadata={"format": "pt"})
    model = QariModel.from_pretrained(folder)
    assert (model.fusion.gate.bias == 2.0).all()
    assert all(torch.equal(model.state_dict()[name], tensor) for name, tensor in kept.items())


def test_the_character_table_is_resized_with_the_embeddings(untrained, tmp_path):
    model = QariForQuestionAnswering.from_pretrained(untrained)
    tokenizer = AutoTokenizer.from_pretrained(untrained)
    tokenizer.add_tokens(["xyz"])
    model.resize_token_embeddings(len(tokenizer))
    model.set_tokenizer(tokenizer)
    model.save_pretrained(tmp_path)
    again = QariForQuestionAnswering.from_pretrained(tmp_path)
    assert again.speller.characters[-1, :4].tolist() == [*b"xyz", 0]
    assert again(torch.tensor([[0, len(tokenizer) - 1, 2]])).start_logits.isfinite().all()


def test_an_fp16_checkpoint_loads_as_fp16_and_runs(untrained, tokenizer, tmp_path):
    QariModel.from_pretrained(untrained).half().save_pretrained(tmp_path)
    model = AutoModelForQuestionAnswering.from_pretrained(tmp_path)
    assert model.dtype == torch.float16
    assert model(**batch(tokenizer)).start_logits.isfinite().all()


def test_the_encoder_config_is_embedded_and_cannot_bring_code(untrained, tmp_path):
    encoder = QariConfig.from_pretrained(untrained).to_dict()["encoder_config"]
    encoder |= {"auto_map": {"AutoModel": "absent.Model"}, "trust_remote_code": True}
    folder = edited(untrained, tmp_path / "model", encoder_config=encoder, encoder_name="gone")
    assert type(QariModel.from_pretrained(folder).backbone).__name__ == "XLMRobertaModel"


def test_wrong_ways_in_are_named(encoder, untrained, tmp_path):
    with pytest.raises(ValueError, match="Upgrade qari_hf"):
        AutoModel.from_pretrained(edited(untrained, tmp_path / "new", format_version=99))
    with pytest.raises(ValueError, match="from_encoder"):
        QariForQuestionAnswering.from_pretrained(encoder)
    with pytest.raises(ValueError, match="from_pretrained"):
        QariForQuestionAnswering.from_encoder(untrained)
    with pytest.raises(TypeError, match="use_gates"):
        QariForQuestionAnswering.from_encoder(encoder, use_gates=False)
    with pytest.raises(ValueError, match="skim_layers"):
        QariConfig(skim_layers=[5, 2])
