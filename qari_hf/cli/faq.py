"""`qari faq`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..apps.faq import Faq, Reply
from ..data.banks import load_queries
from ..runtime.encoders import LABSE
from . import common
from .common import printable, show, working

_NO_MATCH = "No match. Try other words, or ask a person."
_YES = ("", "y", "yes", "h", "haan", "han", "ji", "ہاں", "جی", "हाँ", "हां", "जी")


def faq(
    bank: Annotated[
        Path,
        typer.Argument(exists=True, dir_okay=False, help="A table of questions and their answers."),
    ],
    query: Annotated[str | None, typer.Argument(help="Without one, a conversation begins.")] = None,
    queries: Annotated[
        Path | None,
        Option(
            exists=True, dir_okay=False, help="A query on each line, or a table's query column."
        ),
    ] = None,
    top_k: Annotated[int, Option(min=1, help="The most matches to give.")] = 3,
    min_score: Annotated[
        float | None,
        Option(min=0, max=1, help="Decline below this; 0 never does. Default: the method's own."),
    ] = None,
    method: Annotated[
        str, Option(help="margin, cosine, keywords, paraphrase or ensemble.")
    ] = "margin",
    synonyms: common.Synonyms = None,
    classifier: common.Classifier = None,
    model: Annotated[str, Option(help="A sentence-transformers model.")] = LABSE,
    backend: common.Backend = "auto",
    as_json: common.Json = False,
) -> None:
    """Match a question to a bank of vetted answers."""
    if query is not None and queries is not None:
        raise ValueError("Give either a query or --queries.")
    asked = load_queries(queries) if queries else [] if query is None else [query]
    with working():
        bot = Faq(
            bank,
            method=method,
            synonyms=synonyms,
            model=model,
            classifier=classifier,
            backend=backend,
        )

    def reply_to(texts: list[str]) -> list[Reply]:
        with working():
            return bot.respond(texts, top_k=top_k, min_score=min_score)

    for reply in reply_to(asked):
        _print(reply, as_json, with_query=queries is not None)
    while not asked and (line := _read("Your question (an empty line ends): ")):
        try:
            [reply] = reply_to([line])
        except ValueError as error:
            print(f"Error: {error}", file=sys.stderr)
        else:
            _print(reply, as_json, with_query=False) if as_json else _offer(reply)


def _read(prompt: str) -> str | None:
    print(prompt, end="", file=sys.stderr, flush=True)
    return line.strip() if (line := sys.stdin.readline()) else None


def _print(reply: Reply, as_json: bool, *, with_query: bool) -> None:
    if as_json:
        show(reply.as_json(), as_json)
        sys.stdout.flush()
        return
    _say_how_read(reply)
    rows = [[m.answer, f"{m.score:.2f}", m.question] for m in reply.matches] or [[_NO_MATCH]]
    for row in rows:
        print("\t".join(map(printable, [reply.query] * with_query + row)))


def _offer(reply: Reply) -> None:
    """An answer is shown only once the user has agreed to its question."""
    _say_how_read(reply)
    for match in reply.matches:
        print(printable(match.question), flush=True)
        said = _read("Is that your question? [Y/n] ")
        if said is not None and said.lower() in _YES:
            print("\n".join(map(printable, match.answer.splitlines())), flush=True)
            return
    print(_NO_MATCH, flush=True)


def _say_how_read(reply: Reply) -> None:
    if reply.read_as != reply.query:
        print(f"Read as: {printable(reply.read_as)}", file=sys.stderr)
