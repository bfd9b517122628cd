"""Fit a shipped reader's confidence again, on the default path: in int8, and skimming.

python scripts/calibrate.py base uqa-train.parquet
"""

from pathlib import Path

import typer
from ship import write_settings

from qari_hf import load_questions
from qari_hf.reader.answering import Answerer
from qari_hf.reader.calibration import calibrate_and_score, what_was_fitted
from qari_hf.reader.recipe import Recipe
from qari_hf.reader.sampling import cap_unanswerable, hold_out
from qari_hf.runtime.locating import SETTINGS_FILE, WEIGHTS, read_config
from qari_hf.runtime.training.cards import SCORES, scores_section


def main(name: str, data: Path) -> None:
    """`data` is the first file that the reader was trained on, so the same part is held out."""
    held_out = hold_out(load_questions(data, training=True))[1]
    answerer = Answerer.load(name)
    scores = calibrate_and_score(answerer, cap_unanswerable(held_out, Recipe.unanswerable_share))
    folder, card = WEIGHTS / name, WEIGHTS / name / "README.md"
    fitted = {key: getattr(answerer.config, key) for key in ("temperature", "no_answer_threshold")}
    write_settings(folder, read_config(folder / SETTINGS_FILE) | fitted)
    opening = "In int8 with skimming, on data held out from training"
    section = scores_section(scores, f"{opening}{what_was_fitted(answerer.config)}.")
    before, _, rest = card.read_text(encoding="utf-8").partition(SCORES)
    card.write_text(before + section + "\n" + rest[rest.index("\n## ") :], encoding="utf-8")
    print(section)


if __name__ == "__main__":
    typer.run(main)
