"""The entry point: the commands, and the one place where errors become messages."""

import io
import logging
import os
import sys

import typer

from .ask import ask
from .corpora import project, silver
from .evaluate import evaluate
from .explain import explain
from .facts import coref, triples
from .faq import faq
from .predict import predict
from .publish import export, push
from .serve import serve
from .train import train

app = typer.Typer(
    help="Question answering for Urdu, Hindi, Tamil and Telugu.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    ask,
    explain,
    faq,
    triples,
    coref,
    serve,
    predict,
    evaluate,
    train,
    silver,
    project,
    export,
    push,
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Run `qari`. Bad input gives one message and exit code 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A redirected Windows console would otherwise encode in a code page that lacks Urdu.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("qari_hf")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        app(arguments, prog_name="qari")
    except (ValueError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
