"""`qari train`."""

import json
import os
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ..coref.recipe import CorefRecipe
from ..generation.recipe import GeneratorRecipe
from ..openie.recipe import SyntaxRecipe
from ..reader.recipe import Recipe
from ..runtime.training.recipe import BaseRecipe
from ..selector.recipe import ParaphraseRecipe, SelectorRecipe
from .common import Json, Overwrite, Split, Task, TaskOption, given_options, show, working

# The rules for triples are written, not trained; the FAQ bot's trained part is its classifier.
_RECIPES: dict[Task, type[BaseRecipe]] = {
    Task.reader: Recipe,
    Task.selector: SelectorRecipe,
    Task.syntax: SyntaxRecipe,
    Task.triples: SyntaxRecipe,
    Task.coref: CorefRecipe,
    Task.paraphrase: ParaphraseRecipe,
    Task.faq: ParaphraseRecipe,
    Task.generator: GeneratorRecipe,
}


def _reader(text: str, **limits: Any) -> Any:
    return Option(help=text, rich_help_panel="Readers only", **limits)


def _share(text: str) -> Any:
    return _reader(text, min=0, max=1)


def train(
    context: typer.Context,
    data: Annotated[
        list[str], typer.Argument(help="Labelled files, or Hub datasets of questions.")
    ],
    out: Annotated[Path, Option(help="The folder to write.")],
    task: TaskOption = Task.reader,
    model: Annotated[
        str | None,
        Option("--model", "--encoder", help="A model to train further, or a bare encoder."),
    ] = None,
    eval_data: Annotated[
        str | None, Option(help="Data to judge by. Default: a part held out of DATA.")
    ] = None,
    lora_rank: Annotated[
        int | None, Option(min=0, help="0 trains every weight. Default: 32 on a CPU, 0 on a GPU.")
    ] = None,
    learning_rate: Annotated[
        float | None,
        Option(min=0, help="Default: 7e-4 for a new adapter, 3e-4 for a trained one, else 3e-5."),
    ] = None,
    epochs: Annotated[float | None, Option(min=0.001, help="Passes over the data.")] = None,
    max_steps: Annotated[int | None, Option(min=1, help="Overrides --epochs.")] = None,
    batch_size: Annotated[int | None, Option(min=1, help="Examples per process.")] = None,
    accumulation: Annotated[int, Option(min=1, help="Batches per update.")] = Recipe.accumulation,
    precision: Annotated[str, Option(help="auto, fp32, bf16, fp16 or int8.")] = Recipe.precision,
    limit: Annotated[
        int | None, Option(min=1, help="Train on this many items of the data.")
    ] = None,
    skip: Annotated[
        int, Option(min=0, help="Pass over the questions of an earlier --limit.")
    ] = Recipe.skip,
    eval_size: Annotated[int | None, Option(min=1, help="Held-out items to score.")] = None,
    save_steps: Annotated[
        int, Option(min=1, help="Steps between checkpoints.")
    ] = Recipe.save_steps,
    seed: Annotated[
        int, Option(min=0, help="Fixes initial weights, order and noise.")
    ] = Recipe.seed,
    settings: Annotated[
        list[str] | None, Option("--set", help="A setting of the model, such as use_gate=false.")
    ] = None,
    split: Split = None,
    teacher: Annotated[str | None, _reader("A reader to distil.")] = None,
    max_seq_len: Annotated[
        int | None, _reader("Default: 384 on a CPU, 512 on a GPU.", min=8)
    ] = None,
    new_layer_boost: Annotated[
        float, _reader("Multiplies the learning rate of the layers outside the encoder.", min=0)
    ] = Recipe.new_layer_boost,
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
        bool | None, _reader("Add skim gates to a model with none. Default: on a CPU.")
    ] = None,
    evaluations: Annotated[int, _reader("Evaluations during the run.", min=0)] = Recipe.evaluations,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train a model, and print its scores on held-out data."""
    kind = _RECIPES[task]
    own = {"out", "task", "resume", "overwrite", "as_json"}
    given = given_options(context, own | {f.name for f in fields(kind)}, f"--task {task}")
    options = {name: value for name, value in given.items() if name not in own}
    options.update(data=tuple(data), settings=dict(map(_parse, settings or ())))
    recipe = kind(**options)
    with working():
        scores = _trainer(recipe)(recipe, out, resume=resume, overwrite=overwrite)
    if os.environ.get("RANK", "0") == "0":
        show(scores, as_json)


def _trainer(recipe: BaseRecipe) -> Callable[..., dict[str, Any]]:
    """Training code imports torch, so it is loaded only now."""
    training = import_module("..training", type(recipe).__module__)
    if hasattr(training, "train"):
        return training.train
    from ..runtime.training.parts import train_part

    return partial(train_part, getattr(training, f"{recipe.task.title()}Lesson"))


def _parse(setting: str) -> tuple[str, Any]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, such as use_gate=false, not {setting}.")
    try:
        return name, json.loads(value.lower() if value in ("True", "False") else value)
    except json.JSONDecodeError:
        return name, value
