"""The routes."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from ..data.banks import load_bank
from . import schemas
from .batching import Batcher
from .guards import Guard, Json, refusal
from .reference import render_reference
from .service import Service, document_of, read_upload

STATIC = Path(__file__).with_name("static")
_TOO_LONG = ("string_too_long", "too_long")


def create_app(service: Service, token: str | None = None) -> FastAPI:
    """The application. Without a `token` it answers only at a loopback address."""
    # FastAPI's own documentation pages load their scripts from another host.
    app = FastAPI(title="qari_hf", version=version("qari_hf"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (HTTPException, RequestValidationError, ValueError, OSError):
        app.add_exception_handler(kind, _as_message)
    batched, tools = Batcher(), ThreadPoolExecutor(1, "qari-tools")

    async def apart(work: Callable[..., Any], *arguments: Any) -> Json:
        """Slower work has a thread of its own, so that questions do not wait for it."""
        return Json(await asyncio.get_running_loop().run_in_executor(tools, work, *arguments))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse(render_reference(app.openapi()))

    @app.get("/health")
    async def health() -> Json:
        """Answers once the reader is ready. `faq` says whether the server has a bank."""
        return Json({"status": "ok", "faq": service.bot is not None})

    @app.post("/")
    async def infer(body: schemas.Inference) -> Json:
        """Hugging Face's question answering: `{score, start, end, answer}`, or lists of them."""
        inputs = body.inputs if isinstance(body.inputs, list) else [body.inputs]
        options = (body.parameters or schemas.Parameters()).model_dump_json()
        results = await batched(service.infer, options, inputs)
        return Json(results if isinstance(body.inputs, list) else results[0])

    @app.post("/ask")
    async def ask(body: schemas.Ask) -> Json:
        """`{answers, read_as}` from texts of any length. No answers means that they hold none."""
        options = tuple(body.model_dump(include={"top_k", "mode", "decline"}).items())
        return Json(await batched(service.ask, options, body))

    @app.post("/documents")
    async def documents(files: list[UploadFile]) -> Json:
        """Turn files into `{documents, unread}`, to send to `/ask`. The server keeps neither."""
        return await apart(_documents, files)

    @app.post("/explain")
    async def explain(body: schemas.Explain) -> Json:
        """The best span, and each word's relevance to it."""
        return await apart(service.explain, body)

    @app.post("/triples")
    async def triples(body: schemas.Analyse) -> Json:
        """`{triples}`: the text's facts."""
        return await apart(service.triples, body)

    @app.post("/coref")
    async def coref(body: schemas.Analyse) -> Json:
        """`{clusters}`: the words that refer to the same thing."""
        return await apart(service.coref, body)

    @app.post("/faq")
    async def faq(body: schemas.Query) -> Json:
        """`{query, matches}` from a bank of vetted answers."""
        return await apart(service.faq, body)

    @app.post("/bank")
    async def bank(file: UploadFile) -> Json:
        """Turn a table into `{bank}`, to send to `/faq`. The server keeps neither."""
        name = file.filename or "The file"
        return await apart(
            lambda: {"bank": [e._asdict() for e in read_upload(name, file.file, load_bank)]}
        )

    return app


def _documents(files: list[UploadFile]) -> dict[str, list[Any]]:
    read, unread = [], []
    for file in files:
        try:
            read.append(document_of(file.filename or "The file", file.file))
        except ValueError as error:
            unread.append(str(error))
    if not read:
        raise ValueError(" ".join(unread))
    return {"documents": read, "unread": unread}


async def _as_message(request: Request, error: Exception) -> Json:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        faults = sorted(
            error.errors(), key=lambda fault: (fault["type"] not in _TOO_LONG, -len(fault["loc"]))
        )
        place = ".".join(
            str(part)
            for part in faults[0]["loc"][1:]
            if str(part)[:1].islower() and "[" not in str(part)
        )
        return refusal(
            413 if faults[0]["type"] in _TOO_LONG else 422,
            f"{place or 'The request'}: {faults[0]['msg']}",
        )
    if isinstance(error, OSError):
        # Its text may name the server's own folders.
        logging.getLogger(__name__).error("%s", error)
        return refusal(503, "A model could not be loaded; the server's log says why.")
    return refusal(400, str(error))
