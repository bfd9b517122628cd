"""The scripts that prepare shipped weights."""

import runpy

import torch
from tiny import ROOT

from qari_hf.runtime.adapters import load_adapter, save_adapter
from qari_hf.runtime.locating import ADAPTER_FILE


def test_averaging_replaces_the_shipped_adapter_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("qari_hf.runtime.locating.WEIGHTS", tmp_path)
    (tmp_path / "base").mkdir()
    shipped, earlier = tmp_path / "base" / ADAPTER_FILE, tmp_path / "earlier.safetensors"
    ramp = torch.linspace(-1, 1, 8192).view(8, -1)
    save_adapter({"layer.lora_A": ramp, "head.bias": torch.ones(2)}, shipped)
    save_adapter({"layer.lora_A": 3 * ramp, "head.bias": torch.zeros(2)}, earlier)
    before = earlier.read_bytes()
    runpy.run_path(ROOT / "scripts" / "average.py")["main"]("base", [earlier])
    mean = {"layer.lora_A": 2 * ramp, "head.bias": torch.full([2], 0.5)}
    torch.testing.assert_close(load_adapter(shipped), mean, atol=0.01, rtol=0)
    assert earlier.read_bytes() == before
