"""`qari ask`."""

import sys
from typing import Annotated

import typer
from typer import Option

from ..apps.answers import Answer
from ..apps.reader import Reader
from ..generation.model import DEFAULT_GENERATOR
from ..hub.windows import check_text
from ..text.documents import MAX_BYTES
from . import common
from .common import Mode, given_options, open_generator, printable, show, working

_FOR_GENERATING = {"generator", "generator_url", "quantize"}


def ask(
    command: typer.Context,
    question: Annotated[str, typer.Argument(help="The question.")],
    files: common.Files = None,
    context: common.Context = None,
    top_k: Annotated[int, Option(min=1, help="How many answers to give.")] = 1,
    mode: Annotated[Mode, Option(help="The kind of answer.")] = Mode.span,
    passages: Annotated[
        int | None,
        Option(min=1, help="Of a long text, how many to read. Default: 3 for a span, else 5."),
    ] = None,
    retriever: common.Retriever = "A1",
    selector: common.SelectorName = "selector",
    dense: Annotated[
        bool, Option("--dense", help="Also search by meaning, across languages.")
    ] = False,
    generator: common.GeneratorName = None,
    generator_url: common.GeneratorUrl = None,
    quantize: common.Quantize = False,
    decline: common.Decline = True,
    model: common.Model = "base",
    backend: common.Backend = "auto",
    skim: common.Skim = True,
    as_json: common.Json = False,
) -> None:
    """Answer a question from a text."""
    if (context is None) == (not files):
        raise ValueError('Give either files or a text: qari ask QUESTION --context "TEXT"')
    check_text("question", question)
    if context is not None:
        check_text("context", context, MAX_BYTES)
    generating = mode == Mode.generate
    given_options(
        command, set(command.params) - (set() if generating else _FOR_GENERATING), f"--mode {mode}"
    )
    with working():
        reader = Reader(
            model,
            backend=backend,
            skim=skim,
            selector=None if selector == "none" else selector,
            dense=dense,
            generator=open_generator(generator, generator_url, quantize)
            if generating
            else DEFAULT_GENERATOR,
        )
        [(answers, _, read_as, _)] = reader.respond(
            [(question, context or files)],
            top_k=top_k,
            decline=decline,
            passages=passages,
            mode=mode,
            retriever=retriever.upper(),
        )
    respelt = {"read_as": read_as} if read_as != question else {}
    if as_json:
        show({"answers": [answer.as_json() for answer in answers]} | respelt, as_json)
        return
    if respelt:
        print(f"Read as: {printable(read_as)}", file=sys.stderr)
    if not answers:
        print("No answer.")
        print("For the best guess anyway, pass --no-decline." * (not generating), file=sys.stderr)
    for answer in answers:
        places = "; ".join(map(_place, answer.sources or [answer]))
        print(f"{printable(answer.answer)}\t{answer.score:.2f}\t{printable(places)}")


def _place(answer: Answer) -> str:
    place = f"{answer.source or 'characters'} {answer.start}-{answer.end}"
    return (
        place
        + f", page {answer.page}" * bool(answer.page)
        + f", under {answer.heading}" * bool(answer.heading)
    )
