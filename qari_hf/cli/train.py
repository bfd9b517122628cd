"""`qari train`."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ..reader.recipe import Recipe
from .common import Json, Overwrite, Split, Task, TaskOption, show, working


def _share(text: str) -> Any:
    return Option(min=0, max=1, help=text, rich_help_panel="Data")


def train(
    data: Annotated[list[str], typer.Argument(help="Files or Hub datasets of answered questions.")],
    out: Annotated[Path, Option(help="The folder to write.")],
    model: Annotated[
        str, Option("--model", "--encoder", help="A reader to train further, or a bare encoder.")
    ] = Recipe.model,
    eval_data: Annotated[
        str | None,
        Option(help="Questions to judge by. Default: articles held out of the first DATA."),
    ] = None,
    split: Split = None,
    teacher: Annotated[str | None, Option(help="A reader to distil.")] = None,
    lora_rank: Annotated[
        int | None, Option(min=0, help="0 trains every weight. Default: 32 on a CPU, 0 on a GPU.")
    ] = None,
    learning_rate: Annotated[
        float | None,
        Option(min=0, help="Default: 7e-4 for a new adapter, 3e-4 for a trained one, else 3e-5."),
    ] = None,
    epochs: Annotated[
        float | None, Option(min=0.001, help="Default: 1 on a CPU, 5 on a GPU.")
    ] = None,
    max_steps: Annotated[int | None, Option(min=1, help="Overrides --epochs.")] = None,
    batch_size: Annotated[int, Option(min=1, help="Windows per process.")] = Recipe.batch_size,
    accumulation: Annotated[int, Option(min=1, help="Batches per update.")] = Recipe.accumulation,
    max_seq_len: Annotated[
        int | None, Option(min=8, help="Default: 384 on a CPU, 512 on a GPU.")
    ] = None,
    precision: Annotated[str, Option(help="auto, fp32, bf16 or fp16.")] = Recipe.precision,
    limit: Annotated[int | None, Option(min=1, help="Train on this many questions.")] = None,
    skip: Annotated[int, Option(min=0, help="Pass over the questions of an earlier --limit.")] = 0,
    crop_share: Annotated[float | None, _share("Passages cut to a few sentences.")] = None,
    unanswerable_share: Annotated[
        float, _share("The most that unanswerable questions may make up; 1 keeps all.")
    ] = Recipe.unanswerable_share,
    unrelated_share: Annotated[
        float, _share("Questions also asked of an unrelated passage.")
    ] = Recipe.unrelated_share,
    neighbour_share: Annotated[
        float, _share("Questions also asked of another passage of their article.")
    ] = Recipe.neighbour_share,
    noise_share: Annotated[
        float, _share("Questions and passages given typos.")
    ] = Recipe.noise_share,
    skim: Annotated[
        bool | None, Option(help="Add skim gates to a model with none. Default: on a CPU.")
    ] = None,
    evaluations: Annotated[
        int, Option(min=0, help="Evaluations during the run.")
    ] = Recipe.evaluations,
    eval_size: Annotated[
        int, Option(min=1, help="Held-out questions to score.")
    ] = Recipe.eval_size,
    save_steps: Annotated[
        int, Option(min=1, help="Steps between checkpoints.")
    ] = Recipe.save_steps,
    seed: Annotated[
        int, Option(min=0, help="Fixes initial weights, order and noise.")
    ] = Recipe.seed,
    settings: Annotated[
        list[str] | None, Option("--set", help="A QariConfig setting, such as use_gate=false.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    overwrite: Overwrite = False,
    task: TaskOption = Task.reader,
    as_json: Json = False,
) -> None:
    """Train a reader, and print its scores on held-out questions."""
    options = {name: value for name, value in locals().items() if name in Recipe.__annotations__}
    options.update(data=tuple(data), settings=dict(map(_parse, settings or ())))
    recipe = Recipe(**options)
    with working():
        from ..reader import training

        scores = training.train(recipe, out, resume=resume, overwrite=overwrite)
    if os.environ.get("RANK", "0") == "0":
        show(scores, as_json)


def _parse(setting: str) -> tuple[str, Any]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, such as use_gate=false, not {setting}.")
    try:
        return name, json.loads(value.lower() if value in ("True", "False") else value)
    except json.JSONDecodeError:
        return name, value
