import json

import pytest
import torch
from safetensors.torch import load_file
from tiny import hardest_product, needs_int8
from torch import nn

from qari_hf.runtime.training import int8, runs

pytestmark = needs_int8


def error(found, wanted):
    return float((found - wanted).detach().norm() / wanted.detach().norm())


@pytest.mark.parametrize(("width", "limit"), [(768, 0.025), (96, 0.04), (25, 0.2)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_both_products_are_close_despite_a_huge_channel(width, limit, dtype):
    torch.manual_seed(0)
    layer = nn.Linear(width, 40, bias=width != 96).requires_grad_(False)
    layer.weight[:, 3] /= 30
    inputs, upstream = torch.randn(2, 9, width), torch.randn(2, 9, 40)
    inputs[..., 3] = 30
    inputs[0, -1] = upstream[0, -1] = 0

    def products(module, dtype):
        given = inputs.clone().to(dtype).requires_grad_()
        output = module(given)
        output.backward(upstream.to(dtype))
        return output, given.grad

    exact = products(layer, torch.float32)
    frozen = int8.FrozenLinear(layer.to(dtype))
    for found, wanted in zip(products(frozen, dtype), exact, strict=True):
        assert found.dtype == dtype
        assert 0 < error(found, wanted) < limit
    assert torch.equal(frozen.eval()(inputs.to(dtype)), layer(inputs.to(dtype)))


@pytest.mark.parametrize("partner", [1, -1])
def test_the_largest_products_do_not_saturate(partner):
    weight, rows = hardest_product(partner)
    assert error(int8._Matrix(weight).times(rows), rows @ weight.T) < 0.02


@pytest.fixture
def without_bf16(monkeypatch):
    monkeypatch.setattr(runs, "fast_dtype", lambda device: torch.float32)


@pytest.fixture
def products(monkeypatch):
    """Grows with each int8 product."""
    calls, times = [], int8._Matrix.times
    monkeypatch.setattr(int8._Matrix, "times", lambda *args: calls.append(1) or times(*args))
    return calls


def test_without_bf16_a_reader_learns_in_int8_and_keeps_its_encoder_exact(
    without_bf16, products, encoder, data_file, qari, tmp_path
):
    options = "--max-steps 120 --learning-rate 5e-3 --lora-rank 4 --json".split()
    scores = qari("train", data_file, "--model", encoder, "--out", tmp_path, *options).json
    assert products
    assert scores["best_span_f1"] > 90
    assert "float32 and int8" in (tmp_path / "README.md").read_text(encoding="utf-8")
    name = "encoder.layer.0.output.dense.weight"
    ours = load_file(tmp_path / "model.safetensors")[f"backbone.{name}"]
    change = ours - load_file(f"{encoder}/model.safetensors")[name]
    assert torch.linalg.matrix_rank(change, atol=1e-5) == 4


def test_a_part_trains_in_int8_too(products, trained, selections, qari, tmp_path):
    options = "--task selector --max-steps 2 --set layers=2 --precision int8".split()
    assert qari("train", selections, "--model", trained, "--out", tmp_path, *options).code == 0
    assert products
    assert json.loads((tmp_path / "qari_run.json").read_bytes())["scores"]


def test_full_fine_tuning_has_nothing_to_multiply_in_int8(
    without_bf16, products, encoder, data_file, qari, tmp_path
):
    command = ["train", data_file, "--model", encoder, "--out", tmp_path / "run", "--lora-rank", 0]
    assert "freezes none" in qari(*command, "--precision", "int8").err
    assert not (tmp_path / "run").exists()
    assert qari(*command, "--max-steps", 1).code == 0
    assert not products
    assert "int8" not in (tmp_path / "run" / "README.md").read_text(encoding="utf-8")


def test_int8_is_refused_without_its_kernels(monkeypatch, encoder, data_file, qari, tmp_path):
    monkeypatch.setattr(runs, "cpu_has", lambda name: False)
    refused = qari("train", data_file, "--model", encoder, "--out", tmp_path, "--precision", "int8")
    assert (refused.code, "AVX2" in refused.err) == (2, True)
