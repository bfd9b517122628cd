"""`qari export` and `qari push`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..runtime.folders import check_writable, replacing_model
from ..runtime.locating import resolve
from .common import Json, Model, Overwrite, check_distinct, show, working


class Format(StrEnum):
    hf = "hf"
    onnx = "onnx"
    openvino = "openvino"


def export(
    out: Annotated[Path, typer.Argument(help="The folder to write.")],
    kind: Annotated[Format, Option("--format", help="The kind of files.")] = Format.hf,
    data: Annotated[
        str | None, Option(help="Answered questions on which to compare a graph with torch.")
    ] = None,
    model: Model = "base",
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write a model that loads without qari_hf."""
    check_distinct(out, model)
    check_writable(out, overwrite=overwrite)
    from ..reader import exporting
    from ..runtime import publishing

    report = {}
    with working(), replacing_model(out) as scratch:
        if kind == Format.hf:
            publishing.write_checkpoint(resolve(model), scratch)
        else:
            report = exporting.export_graph(resolve(model), kind.value, scratch, data)
    show({"path": str(out)} | report, as_json)


def push(
    repo: Annotated[str, typer.Argument(help="The Hub repository, as USER/NAME.")],
    private: Annotated[
        bool, Option("--private/--public", help="Who sees a new repository.")
    ] = True,
    model: Model = "base",
    as_json: Json = False,
) -> None:
    """Upload a model to the Hugging Face Hub."""
    from ..runtime import publishing

    with working():
        url = publishing.push(resolve(model), repo, private=private)
    show({"url": url}, as_json)
