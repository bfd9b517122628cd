"""The models behind the routes. Only the reader loads before it is asked for."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING, Any

from ..apps.faq import Faq
from ..apps.reader import Reader
from ..hub.batching import score_questions
from ..hub.decoding import Decoder
from ..hub.windows import Windower
from ..openie.triples import TripleExtractor
from ..runtime.encoders import Embedder
from ..text import documents
from ..text.roman import in_script_of
from . import schemas

if TYPE_CHECKING:
    from ..apps.explaining import Explainer
    from ..coref.model import Resolver


class Service:
    """Takes checked requests and gives JSON. It keeps nothing of a request."""

    def __init__(
        self, model: str, reader: Reader, faq: Faq | None = None, backend: str = "auto"
    ) -> None:
        self.model, self.reader, self.bot, self.backend = model, reader, faq, backend
        self._extractor = TripleExtractor(backend=backend)

    @cached_property
    def _explainer(self) -> Explainer:
        from ..apps.explaining import Explainer

        return Explainer(self.model, reader=self.reader)

    @cached_property
    def _resolver(self) -> Resolver:
        from ..coref.model import Resolver

        return Resolver(backend=self.backend)

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(backend=self.backend)

    def infer(self, options: str, requests: list[list[schemas.Inputs]]) -> list[list[Any]]:
        """The pipeline's results for each request's inputs, on the reader's own back end."""
        given, answerer = schemas.Parameters.model_validate_json(options), self.reader.answerer
        cutting = given.model_dump(include={"max_seq_len", "doc_stride", "max_question_len"})
        windower = Windower(answerer.windower.align.tokenizer, answerer.config, **cutting)
        decode = Decoder(
            answerer.config, **given.model_dump(include={"max_answer_len", "align_to_words"})
        )
        questions = windower(
            [(in_script_of(i.question, i.context), i.context) for r in requests for i in r]
        )
        results = (
            decode(*reading, given.top_k).as_pipeline_result(
                given.top_k, given.handle_impossible_answer
            )
            for reading in zip(questions, score_questions(answerer.scorer, questions), strict=True)
        )
        return [list(islice(results, len(request))) for request in requests]

    def ask(self, options: tuple[tuple[str, Any], ...], requests: list[schemas.Ask]) -> list[Any]:
        """Each request's answers, with their passages."""
        try:
            responses = self.reader.respond(
                [(r.question, _context(r.documents)) for r in requests], **dict(options)
            )
        finally:
            self.reader.forget()
        return [
            {
                "answers": [
                    answer.as_json()
                    | {
                        "source": request.documents[passage.document].name or None,
                        "document": passage.document,
                        "passage": {"text": passage.text, "start": passage.start},
                    }
                    for answer, passage in zip(answers, passages, strict=True)
                ],
                "read_as": read_as,
            }
            for request, (answers, passages, read_as, _) in zip(requests, responses, strict=True)
        ]

    def explain(self, request: schemas.Explain) -> dict[str, Any]:
        try:
            found = self._explainer(
                request.question, _context(request.documents), method=request.method
            )
        finally:
            self.reader.forget()
        number = int(found.source or 0)
        return found.as_json() | {
            "source": request.documents[number].name or None,
            "document": number,
        }

    def triples(self, request: schemas.Analyse) -> dict[str, Any]:
        return {"triples": list(map(vars, self._extractor.extract(request.text)))}

    def coref(self, request: schemas.Analyse) -> dict[str, Any]:
        return {
            "clusters": [list(map(vars, chain)) for chain in self._resolver.resolve(request.text)]
        }

    def faq(self, request: schemas.Query) -> dict[str, Any]:
        bot = self.bot
        if request.bank is not None:
            bot = Faq([entry.model_dump() for entry in request.bank], model=self._embedder)
        if bot is None:
            raise ValueError("Send a bank: this server was started without one.")
        return bot.respond([request.query], top_k=request.top_k, min_score=request.min_score)[
            0
        ].as_json()


def _context(given: list[schemas.Document]) -> Any:
    """Never a path: a string is only ever text to `Reader`."""
    if len(given) == 1 and not given[0].pages and not given[0].headings:
        return given[0].text
    return [documents.Document(d.text, d.pages, d.headings) for d in given]


def read_upload(name: str, content: IO[bytes], read: Callable[[Path], Any]) -> Any:
    """Read a private copy, which is gone on return and takes only the suffix of `name`."""
    suffix = PurePath(name).suffix
    with tempfile.TemporaryDirectory(prefix="qari-") as folder:
        path = Path(folder, "upload" + suffix * (suffix[1:].isalnum() and len(suffix) < 12))
        path.write_bytes(content.read())
        try:
            return read(path)
        except (ValueError, OSError) as error:
            raise ValueError(str(error).replace(str(path), name)) from None


def document_of(name: str, content: IO[bytes]) -> dict[str, Any]:
    """An upload as a `schemas.Document`."""
    return {"name": name} | asdict(read_upload(name, content, documents.read_document))
