"""Store a finished `qari train` run in the package, as a shipped reader.

python scripts/ship.py runs/base base
"""

import json
import tempfile
from pathlib import Path

import typer
from safetensors.torch import load_file

from qari_hf import QariConfig
from qari_hf.runtime.adapters import load_adapter, save_adapter
from qari_hf.runtime.folders import replacing_model
from qari_hf.runtime.locating import ADAPTER_FILE, WEIGHTS
from qari_hf.runtime.shipped import SETTINGS_FILE, assemble

CREDIT = """
## Data and terms

The weights are under CC BY-SA 4.0, the terms of their training data: UQA (Arif, Farid, Athar and
Raza 2024), a machine translation of SQuAD 2.0 (Rajpurkar, Jia and Liang 2018; CC BY-SA 4.0), and
the English questions of TyDi QA (Clark et al. 2020; Apache-2.0). The encoder is XLM-R (Conneau et
al. 2020; MIT). The architecture is that of Kazi and Khoja's QARI paper.
"""


def ship(run: Path, name: str) -> None:
    """Quantise the run's adapter, and check that on its public encoder it rebuilds the run."""
    config = QariConfig.from_pretrained(run)
    own = sorted(set(QariConfig.__annotations__) - {"encoder_config"})
    card = (run / "README.md").read_text(encoding="utf-8")
    card = card.replace("---\n", "---\nlanguage: ur\nlicense: cc-by-sa-4.0\n", 1) + CREDIT
    with replacing_model(WEIGHTS / name) as source, tempfile.TemporaryDirectory() as rebuilt:
        settings = json.dumps(
            {key: getattr(config, key) for key in own}, ensure_ascii=False, indent=1
        )
        (source / SETTINGS_FILE).write_text(settings + "\n", encoding="utf-8")
        (source / "README.md").write_text(card, encoding="utf-8")
        save_adapter(load_adapter(run / ADAPTER_FILE), source / ADAPTER_FILE, int8=True)
        assemble(source, Path(rebuilt))
        ours, theirs = (load_file(Path(folder, "model.safetensors")) for folder in (rebuilt, run))
        for key, tensor in theirs.items():
            if (ours[key] - tensor).float().norm() > 0.02 * tensor.float().norm():
                raise SystemExit(
                    f"{key} differs: the run is not an adapter on {config.encoder_name}."
                )


if __name__ == "__main__":
    typer.run(ship)
