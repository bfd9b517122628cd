"""`qari ask`."""

import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..apps.reader import Reader
from ..hub.windows import check_pair
from .common import Backend, Decline, Json, Model, Skim, show, working


class Mode(StrEnum):
    span = "span"


def ask(
    question: Annotated[str, typer.Argument(help="The question.")],
    files: Annotated[
        list[Path] | None, typer.Argument(exists=True, help="Text files, or folders of them.")
    ] = None,
    context: Annotated[str | None, Option(help="The text itself, in place of files.")] = None,
    top_k: Annotated[int, Option(min=1, help="How many answers to give.")] = 1,
    mode: Annotated[Mode, Option(help="The kind of answer.")] = Mode.span,
    decline: Decline = True,
    model: Model = "base",
    backend: Backend = "auto",
    skim: Skim = True,
    as_json: Json = False,
) -> None:
    """Answer a question from a text."""
    if (context is None) == (not files):
        raise ValueError('Give either files or a text: qari ask QUESTION --context "TEXT"')
    check_pair(question, "files" if context is None else context)
    with working():
        reader = Reader(model, backend=backend, skim=skim)
        answers = reader.ask(question, context or files or [], top_k=top_k, decline=decline)
    if as_json:
        show({"answers": [asdict(answer) for answer in answers]}, as_json)
    elif not answers:
        print("No answer.")
        print("For the best guess anyway, pass --no-decline.", file=sys.stderr)
    else:
        for answer in answers:
            place = f"{answer.source or 'characters'} {answer.start}-{answer.end}"
            print(f"{_printable(answer.answer)}\t{answer.score:.2f}\t{_printable(place)}")


def _printable(text: str) -> str:
    """One line, without the control codes by which a document could drive the terminal."""
    return " ".join("".join(" " if c < " " or "\x7f" <= c <= "\x9f" else c for c in text).split())
