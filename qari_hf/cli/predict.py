"""`qari predict`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Option

from ..data.questions import new_report, stream_questions
from ..reader.answering import Answerer
from ..reader.predicting import write_predictions
from .common import Backend, Data, Decline, Json, Model, Skim, Split, check_distinct, show, working


def predict(
    data: Data,
    out: Annotated[Path, Option(help="The JSON file to write, as {id: answer}.")],
    split: Split = None,
    decline: Decline = True,
    model: Model = "base",
    backend: Backend = "auto",
    skim: Skim = True,
    as_json: Json = False,
) -> None:
    """Answer every question in a file. "" stands for no answer."""
    check_distinct(out, data)
    report = new_report(data)
    with working():
        questions = stream_questions(data, report, split)
        # A bad file should be refused before the model loads.
        first = next(questions)
        answerer = Answerer.load(model, backend=backend, skim=skim)
        count = write_predictions(answerer, chain([first], questions), out, decline=decline)
    if count is not None:
        report.log()
        show({"path": str(out), "count": count, "left_out": len(report.problems)}, as_json)
