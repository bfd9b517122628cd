"""Options and output that the commands share."""

import json
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ..generation.model import DEFAULT_GENERATOR, Generator
from ..runtime.folders import replacing_file


class Task(StrEnum):
    reader = "reader"
    selector = "selector"
    syntax = "syntax"
    triples = "triples"
    coref = "coref"
    paraphrase = "paraphrase"
    faq = "faq"
    generator = "generator"


class Mode(StrEnum):
    span = "span"
    paragraphs = "paragraphs"
    generate = "generate"


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Model = Annotated[str, typer.Option(help="A shipped model, a folder or a Hub id.")]
Data = Annotated[
    str,
    typer.Argument(help="A JSON, JSON Lines, CSV, TSV, Excel or Parquet file, or a Hub dataset."),
]
Split = Annotated[str | None, typer.Option(help="The split to read, of a Hub dataset.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a model in the folder.")]
TaskOption = Annotated[Task, typer.Option("--task", help="The kind of model.")]
Backend = Annotated[str, typer.Option(help="auto, torch, openvino or onnx.")]
Skim = Annotated[bool, typer.Option(help="Let later layers skip sentences that cannot matter.")]
Decline = Annotated[bool, typer.Option(help="Give no answer when the text seems to hold none.")]


Files = Annotated[
    list[Path] | None,
    typer.Argument(exists=True, help="Text, Markdown, HTML, Word or PDF files, or folders."),
]
Context = Annotated[str | None, typer.Option(help="The text itself, in place of files.")]
Retriever = Annotated[
    str, typer.Option(help="How a long text is shortened: A1 to A4, or B for not at all.")
]
SelectorName = Annotated[str, typer.Option(help='What ranks passages after BM25, or "none".')]
Synonyms = Annotated[
    Path | None,
    typer.Option(exists=True, help="A group of synonyms on each line, with commas between."),
]
Classifier = Annotated[str | None, typer.Option(help="A paraphrase classifier, for the FAQ bot.")]
GeneratorName = Annotated[
    str | None,
    typer.Option(help=f"A chat model, or the server's name for one. Default: {DEFAULT_GENERATOR}."),
]
GeneratorUrl = Annotated[
    str | None,
    typer.Option(help="Send the question and passages to this OpenAI-compatible server."),
]
Quantize = Annotated[bool, typer.Option("--quantize", help="Load the generator in 4 bits.")]


def open_generator(name: str | None, url: str | None, quantize: bool) -> Generator:
    """The chat model that the options name."""
    return Generator(name or DEFAULT_GENERATOR, url=url, quantize=quantize)


def printable(text: str) -> str:
    """One line, without the control codes by which a document could drive the terminal."""
    return " ".join("".join(" " if c < " " or "\x7f" <= c <= "\x9f" else c for c in text).split())


def write_text(path: Path, text: str) -> None:
    """Replace a file, once all of its new text is written."""
    with replacing_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


@contextmanager
def working() -> Iterator[None]:
    """Keep stdout for the result, whatever the libraries print meanwhile."""
    with redirect_stdout(sys.stderr):
        yield


def given_options(context: typer.Context, allowed: Collection[str], case: str) -> dict[str, Any]:
    """The parameters that the user typed. One that `case` would ignore is refused."""
    given = {}
    for parameter in context.command.params:
        name = parameter.name or ""
        if getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE":
            if name not in allowed:
                raise ValueError(f"{parameter.opts[0]} does not apply to {case}. Leave it out.")
            given[name] = context.params[name]
    return given


def check_distinct(out: Path, *inputs: str | Path | None) -> None:
    """Refuse to write a result over one of the command's own inputs."""
    if out.exists() and any(name and Path(name).exists() and out.samefile(name) for name in inputs):
        raise ValueError(f"{out} is an input of this command. Name another place to write.")


def show(result: dict[str, Any], as_json: bool) -> None:
    """Print a result as one JSON line, or as indented names and values."""
    print(json.dumps(result, ensure_ascii=False) if as_json else "\n".join(_lines(result, "")))


def _lines(result: dict[str, Any], indent: str) -> Iterator[str]:
    for name, value in result.items():
        if isinstance(value, dict) and indent:
            cells = "  ".join(f"{key} {_number(cell)}" for key, cell in value.items())
            yield f"{indent + name:<30}{cells}"
        elif isinstance(value, dict):
            yield name
            yield from _lines(value, "  ")
        elif value is not None:
            yield f"{indent + name:<29} {_number(value)}"


def _number(value: Any) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)
