"""Store a finished `qari train` run in the package, as a shipped model.

python scripts/ship.py runs/base base
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import typer
from safetensors.torch import load_file

from qari_hf import QariConfig
from qari_hf.runtime.adapters import load_adapter, save_adapter
from qari_hf.runtime.folders import replacing_model
from qari_hf.runtime.locating import ADAPTER_FILE, SETTINGS_FILE, WEIGHTS, part_settings
from qari_hf.runtime.shipped import assemble

QUESTIONS = """\
UQA (Arif, Farid, Athar and Raza 2024), a machine translation of SQuAD 2.0 (Rajpurkar, Jia and Liang
2018; CC BY-SA 4.0)"""
TYDI = ", and the English questions of TyDi QA (Clark et al. 2020; Apache-2.0)"
TREEBANKS = """\
the Universal Dependencies treebanks Urdu-UDTB and Hindi-HDTB (Bhat et al.; CC BY-NC-SA 4.0),
Tamil-TTB (Ramasamy and Žabokrtský; CC BY-NC-SA 3.0) and Telugu-MTG (Rama and Vajjala;
CC BY-SA 4.0)"""
# For each task: the licence, the languages, and the data.
TERMS = {
    "reader": (
        "cc-by-sa-4.0",
        "ur",
        f"{QUESTIONS}{TYDI}.\nThe architecture is that of Kazi and Khoja's QARI paper",
    ),
    "selector": (
        "cc-by-sa-4.0",
        "[ur, hi, ta, te]",
        f"{QUESTIONS}{TYDI},\nand Wikipedia, through Dakshina (Roark et al. 2020; CC BY-SA 4.0)",
    ),
    "syntax": ("cc-by-nc-sa-4.0", "[hi, ur, ta, te]", TREEBANKS),
    "coref": (
        "cc-by-nc-sa-4.0",
        "hi",
        "the Hindi coreference corpus of Mujadia, Gupta and Sharma (2016), which states no terms\n"
        f"and is taken as for research, and {TREEBANKS}",
    ),
}


def write_settings(folder: Path, settings: dict[str, Any]) -> None:
    text = json.dumps(settings, ensure_ascii=False, indent=1)
    (folder / SETTINGS_FILE).write_text(text + "\n", encoding="utf-8")


def ship(run: Path, name: str) -> None:
    """Quantise the run's adapter, and check that on its public encoder it rebuilds the run."""
    if not (settings := part_settings(str(run))):
        config = QariConfig.from_pretrained(run)
        own = sorted(set(QariConfig.__annotations__) - {"encoder_config"})
        settings = {key: getattr(config, key) for key in own}
    licence, languages, data = TERMS[settings.get("task", "reader")]
    terms = licence.upper().replace("CC-", "CC ").replace("-4", " 4")
    if "-nc-" in licence:
        settings["notice"] = (
            f"The {name} model is for non-commercial use only ({terms}), like its data."
        )
    card = (run / "README.md").read_text(encoding="utf-8")
    card = card.replace("---\n", f"---\nlanguage: {languages}\nlicense: {licence}\n", 1) + (
        f"\n## Data and terms\n\nThe weights are under {terms}. They were trained on\n{data}.\n"
        "The encoder is XLM-R (Conneau et al. 2020; MIT).\n"
    )
    with replacing_model(WEIGHTS / name) as source, tempfile.TemporaryDirectory() as rebuilt:
        write_settings(source, settings)
        (source / "README.md").write_text(card, encoding="utf-8")
        save_adapter(load_adapter(run / ADAPTER_FILE), source / ADAPTER_FILE, int8=True)
        (source / ADAPTER_FILE).chmod(0o644)
        assemble(source, Path(rebuilt))
        ours, theirs = (load_file(Path(folder, "model.safetensors")) for folder in (rebuilt, run))
        for key, tensor in theirs.items():
            if (ours[key] - tensor).float().norm() > 0.02 * tensor.float().norm():
                raise SystemExit(
                    f"{key} differs: the run is not an adapter on {settings['encoder_name']}."
                )


if __name__ == "__main__":
    typer.run(ship)
