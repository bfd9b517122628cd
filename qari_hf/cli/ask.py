"""`qari ask`."""

import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..apps.reader import Answer, Reader
from ..hub.windows import check_text
from ..text.documents import MAX_BYTES
from .common import Backend, Decline, Json, Model, Skim, show, working


class Mode(StrEnum):
    span = "span"
    paragraphs = "paragraphs"


def ask(
    question: Annotated[str, typer.Argument(help="The question.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="Text, Markdown, HTML, Word or PDF files, or folders."),
    ] = None,
    context: Annotated[str | None, Option(help="The text itself, in place of files.")] = None,
    top_k: Annotated[int, Option(min=1, help="How many answers to give.")] = 1,
    mode: Annotated[Mode, Option(help="The kind of answer.")] = Mode.span,
    passages: Annotated[int, Option(min=1, help="Of a long text, how many passages to read.")] = 5,
    decline: Decline = True,
    model: Model = "base",
    backend: Backend = "auto",
    skim: Skim = True,
    as_json: Json = False,
) -> None:
    """Answer a question from a text."""
    if (context is None) == (not files):
        raise ValueError('Give either files or a text: qari ask QUESTION --context "TEXT"')
    check_text("question", question)
    if context is not None:
        check_text("context", context, MAX_BYTES)
    with working():
        reader = Reader(model, backend=backend, skim=skim)
        answers = reader.ask(
            question,
            context or files or [],
            top_k=top_k,
            decline=decline,
            passages=passages,
            mode=mode,
        )
    if as_json:
        show({"answers": [_fields(answer) for answer in answers]}, as_json)
    elif not answers:
        print("No answer.")
        print("For the best guess anyway, pass --no-decline.", file=sys.stderr)
    else:
        for answer in answers:
            place = f"{answer.source or 'characters'} {answer.start}-{answer.end}"
            place += f", page {answer.page}" * bool(answer.page)
            place += f", under {answer.heading}" * bool(answer.heading)
            print(f"{_printable(answer.answer)}\t{answer.score:.2f}\t{_printable(place)}")


def _fields(answer: Answer) -> dict[str, object]:
    fields = asdict(answer).items()
    return {name: value for name, value in fields if value is not None or name == "source"}


def _printable(text: str) -> str:
    """One line, without the control codes by which a document could drive the terminal."""
    return " ".join("".join(" " if c < " " or "\x7f" <= c <= "\x9f" else c for c in text).split())
