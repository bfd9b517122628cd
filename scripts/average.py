"""Average a shipped model's adapter with earlier ones of the same line of runs, in place.

python scripts/average.py base earlier/qari_adapter.safetensors
"""

from pathlib import Path

import torch
import typer

from qari_hf.runtime.adapters import load_adapter, save_adapter
from qari_hf.runtime.folders import replacing_file
from qari_hf.runtime.locating import ADAPTER_FILE, WEIGHTS


def main(name: str, earlier: list[Path]) -> None:
    """Each LoRA factor is averaged alone, which suits only runs that went on from one another."""
    path = WEIGHTS / name / ADAPTER_FILE
    adapters = [load_adapter(source) for source in (path, *earlier)]
    mean = {key: torch.stack([a[key] for a in adapters]).mean(dim=0) for key in adapters[0]}
    with replacing_file(path) as scratch:
        save_adapter(mean, scratch, int8=True)
        scratch.chmod(0o644)


if __name__ == "__main__":
    typer.run(main)
