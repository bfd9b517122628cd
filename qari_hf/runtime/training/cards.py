"""A trained folder's model card, written from its run."""

import json
import os
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import ModelCardData

from .recipe import BaseRecipe
from .runs import Run

_TRAINING, SCORES = "## Training", "## Held-out scores"


def command_of(recipe: BaseRecipe) -> str:
    """The `qari train` command for a recipe, naming local files without their folders."""
    defaults = asdict(type(recipe)(data=()))
    words = ["qari", "train", *map(public_name, recipe.data), "--out", "FOLDER"]
    words += ["--task", recipe.task] * (recipe.task != "reader")
    for name, value in asdict(recipe).items():
        option = name.replace("_", "-")
        if name == "settings":
            words += [f"--set={key}={_setting(setting)}" for key, setting in value.items()]
        elif isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
        elif name != "data" and value != defaults[name]:
            words += [f"--{option}", public_name(str(value))]
    return shlex.join(words)


def _setting(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def public_name(name: str) -> str:
    """A local path's last part, or a Hub id as it is."""
    return Path(name).name if Path(name).exists() else name


def write_card(
    folder: Path,
    run: Run,
    *,
    encoder: str,
    about: str,
    trained_on: str,
    earlier_card: str,
    fitted: str = "",
    **metadata: str,
) -> None:
    """Write `README.md`, keeping the training history in the starting model's card.

    Args:
        about: The card's opening, with `{encoder}` in it.
        trained_on: How much data, in words.
        fitted: What else the held-out data set, as a clause.
    """
    recipe, record, encoder = run.recipe, run.record, public_name(encoder)
    header = ModelCardData(library_name="transformers", tags=["qari"])
    for name, value in (metadata | ({"base_model": encoder} if "/" in encoder else {})).items():
        setattr(header, name, value)
    method = f"LoRA of rank {recipe.lora_rank}" if recipe.lora_rank else "Full fine-tuning"
    if record["epochs"] != 1:
        trained_on += f" for {record['epochs']:g} epochs"
    precision = str(run.dtype).removeprefix("torch.") + " and int8" * run.int8
    earlier = earlier_card.partition(_TRAINING)[2].partition("\n## ")[0].strip()
    curve = ", ".join(f"{f1:.1f} at step {step:,}" for step, f1 in record.get("curve", ()))
    held_out = public_name(recipe.eval_data) if recipe.eval_data else "data held out from training"
    sections = [
        f"---\n{header.to_yaml()}\n---",
        about.replace("{encoder}", encoder),
        "The weights carry the terms of their training data.",
        _TRAINING,
        f"{earlier}\n\nThen:" if earlier else "",
        f"```sh\n{command_of(run.asked)}\n```",
        f"{method} on {trained_on}, learning rate {recipe.learning_rate:g}, "
        f"{precision}: {record['seconds'] / 60:.0f} minutes on {_hardware(run.device)}."
        + (f" F1 on a sample of answerable held-out questions: {curve}." if curve else ""),
        scores_section(record["scores"], f"On {held_out}{fitted}."),
    ]
    (folder / "README.md").write_text("\n\n".join(filter(None, sections)) + "\n", encoding="utf-8")


def scores_section(scores: dict[str, Any], opening: str) -> str:
    """A card's table of held-out scores, under its heading and this opening."""
    rows = [
        f"| `{name}` | {value:,} |" if isinstance(value, int) else f"| `{name}` | {value:.1f} |"
        for name, value in scores.items()
        if isinstance(value, int | float)
    ]
    return "\n".join([SCORES, "", opening, "", "| Measure | Value |", "|---|---|", *rows])


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{os.process_cpu_count()} CPU cores" if device.type == "cpu" else device.type
