"""`qari evaluate`: its options, and the task that each applies to."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from . import common
from .common import Task, given_options, show, working


def _for(panel: str, text: str, *names: str, **others: Any) -> Any:
    return Option(*names, help=text, rich_help_panel=panel, **others)


def evaluate(
    command: typer.Context,
    data: Annotated[
        str, typer.Argument(help="Labelled data for the task: a file, a folder or a Hub dataset.")
    ],
    task: common.TaskOption = Task.reader,
    predictions: Annotated[
        Path | None,
        Option(exists=True, help="Score these answers, triples or chains, with no model."),
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Score only the first N items.")] = None,
    model: Annotated[
        str | None, Option(help="A folder or a Hub id. Default: the shipped model.")
    ] = None,
    backend: common.Backend = "auto",
    split: common.Split = None,
    answerable_only: Annotated[
        bool,
        _for(
            "Reader",
            "The published protocol: no unanswerable questions, and no declining.",
            "--answerable-only",
        ),
    ] = False,
    report: Annotated[Path | None, _for("Reader", "Also write an HTML report here.")] = None,
    decline: common.Decline = True,
    skim: common.Skim = True,
    baselines: Annotated[
        bool,
        _for("Selector", "Also score TF-IDF, BM25, LaBSE, and any --generator.", "--baselines"),
    ] = False,
    bank: Annotated[
        Path | None, _for("FAQ", "Default: the questions in DATA.", exists=True)
    ] = None,
    synonyms: common.Synonyms = None,
    classifier: common.Classifier = None,
    retriever: common.Retriever = "A1",
    against: Annotated[
        str | None, _for("Generator", "A second retriever, for a pairwise judge.")
    ] = None,
    judge: Annotated[
        str | None, _for("Generator", "The judging chat model. Default: the generator.")
    ] = None,
    encoder: Annotated[
        list[str] | None, _for("Generator", "A sentence encoder for STS-MuTe.")
    ] = None,
    generator: common.GeneratorName = None,
    generator_url: common.GeneratorUrl = None,
    quantize: common.Quantize = False,
    as_json: common.Json = False,
) -> None:
    """Score a model, or a file of predictions, on labelled data."""
    typed = dict(locals())
    from . import scoring

    score = getattr(scoring, task)
    accepted = inspect.signature(score).parameters
    given = given_options(command, {*accepted, "task", "as_json"}, f"--task {task}")
    with working():
        result = score(**{name: typed[name] for name in given if name in accepted})
    show(result, as_json)
