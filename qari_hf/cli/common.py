"""Options and output that the commands share."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Task(StrEnum):
    reader = "reader"


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Model = Annotated[str, typer.Option(help="A shipped reader, a folder or a Hub id.")]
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


@contextmanager
def working() -> Iterator[None]:
    """Keep stdout for the result, whatever the libraries print meanwhile."""
    with redirect_stdout(sys.stderr):
        yield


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
            yield f"{indent + name:<30}{_number(value)}"


def _number(value: Any) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)
