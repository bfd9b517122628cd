"""A trained folder's model card, written from its run."""

import json
import os
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import ModelCardData

from .recipe import Recipe

_TRAINING = "## Training"
_USE = """\
```python
from transformers import pipeline

qa = pipeline("question-answering", model="FOLDER_OR_HUB_ID", trust_remote_code=True)
qa(question="اقبال کہاں پیدا ہوئے؟", context="علامہ اقبال سیالکوٹ میں پیدا ہوئے۔")
```"""


def command_of(asked: dict[str, Any]) -> str:
    """The `qari train` command for a recipe, naming local files without their folders."""
    defaults = asdict(Recipe(data=()))
    words = ["qari", "train", *map(_public, asked["data"]), "--out", "FOLDER"]
    for name, value in asked.items():
        option = name.replace("_", "-")
        if name == "settings":
            words += [f"--set={key}={_setting(setting)}" for key, setting in value.items()]
        elif isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
        elif name != "data" and value != defaults[name]:
            words += [f"--{option}", _public(str(value))]
    return shlex.join(words)


def _setting(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _public(name: str) -> str:
    return Path(name).name if Path(name).exists() else name


def write_card(
    folder: Path,
    run: dict[str, Any],
    config: Any,
    earlier_card: str,
    device: torch.device,
    dtype: torch.dtype,
) -> None:
    """Write `README.md`, keeping the training history in the starting model's card."""
    recipe, encoder = run["recipe"], _public(config.encoder_name or "an unnamed encoder")
    metadata = ModelCardData(
        library_name="transformers", pipeline_tag="question-answering", tags=["qari"]
    )
    if "/" in encoder:
        metadata.base_model = encoder
    hardware = (
        torch.cuda.get_device_name(device)
        if device.type == "cuda"
        else f"{os.cpu_count()} CPU cores"
        if device.type == "cpu"
        else device.type
    )
    method = f"LoRA of rank {recipe['lora_rank']}" if recipe["lora_rank"] else "Full fine-tuning"
    earlier = earlier_card.partition(_TRAINING)[2].partition("\n## ")[0].strip()
    curve = ", ".join(f"{f1:.1f} at step {step:,}" for step, f1 in run["curve"])
    rows = [
        f"| `{name}` | {value:,} |" if name == "count" else f"| `{name}` | {value:.1f} |"
        for name, value in run["scores"].items()
        if value is not None
    ]
    held_out = (
        _public(recipe["eval_data"]) if recipe["eval_data"] else "questions held out from training"
    )
    sections = [
        f"---\n{metadata.to_yaml()}\n---",
        "# QARI reader",
        f"An extractive question-answering model on {encoder}. Its answers are spans of the "
        "passage that it is given. The weights carry the terms of their training data.",
        _USE,
        _TRAINING,
        f"{earlier}\n\nThen:" if earlier else "",
        f"```sh\n{command_of(run['asked'])}\n```",
        f"{method} on {run['questions']:,} questions, learning rate {recipe['learning_rate']:g}, "
        f"{str(dtype).removeprefix('torch.')}: {run['seconds'] / 60:.0f} minutes on {hardware}."
        + (f" F1 on a sample of answerable held-out questions: {curve}." if curve else ""),
        "## Held-out scores",
        f"On {held_out}, which also set the temperature ({config.temperature:g}) and the no-answer "
        f"threshold ({config.no_answer_threshold:g}).",
        "\n".join(["| Measure | Value |", "|---|---|", *rows]),
    ]
    (folder / "README.md").write_text("\n\n".join(filter(None, sections)) + "\n", encoding="utf-8")
