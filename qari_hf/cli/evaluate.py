"""`qari evaluate`."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..data.predictions import load_predictions
from ..data.questions import load_questions
from ..reader.answering import Answerer
from ..reader.evaluation import Evaluation, evaluate_reader
from ..runtime.folders import replacing_file
from .common import (
    Backend,
    Data,
    Decline,
    Json,
    Model,
    Skim,
    Split,
    Task,
    TaskOption,
    check_distinct,
    show,
    working,
)
from .report import render_report


def evaluate(
    data: Data,
    predictions: Annotated[
        Path | None,
        Option(exists=True, help="Score this {id: answer} JSON, or a table's prediction column."),
    ] = None,
    answerable_only: Annotated[
        bool,
        Option(
            "--answerable-only",
            help="The published protocol: no unanswerable questions, and no declining.",
        ),
    ] = False,
    limit: Annotated[int | None, Option(min=1, help="Score only the first N questions.")] = None,
    report: Annotated[Path | None, Option(help="Also write an HTML report here.")] = None,
    split: Split = None,
    decline: Decline = True,
    model: Model = "base",
    backend: Backend = "auto",
    skim: Skim = True,
    task: TaskOption = Task.reader,
    as_json: Json = False,
) -> None:
    """Score a reader, or a file of predictions, on answered questions."""
    if report is not None:
        check_distinct(report, data, predictions)
    with working():
        loaded = load_questions(data, split=split)
        loaded.report.log()
        chosen = [q for q in loaded if q.answers or not answerable_only]
        questions = chosen[:limit]
        if not questions:
            raise ValueError(f"{data} has no answerable questions. Leave out --answerable-only.")
        if predictions is None:
            answerer = Answerer.load(model, backend=backend, skim=skim)
            logging.getLogger(__name__).info("Reading with %s.", answerer.description)
            result = evaluate_reader(answerer, questions, decline=decline and not answerable_only)
        else:
            result = Evaluation(questions, load_predictions(predictions, loaded, chosen, limit))
    counts: dict[str, Any] = {
        "repaired_offsets": loaded.report.repaired,
        "left_out": len(loaded.report.problems),
    }
    show(result.scores() | counts | result.breakdowns(), as_json)
    if report is not None:
        with replacing_file(report) as scratch:
            page = render_report(f"{predictions or model} on {data}", result)
            scratch.write_text(page, encoding="utf-8", errors="replace")
