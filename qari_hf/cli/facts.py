"""`qari triples` and `qari coref`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..data.coreference import as_conll, read_coreference
from ..data.treebanks import as_conllu, read_treebank, text_of_sentences
from ..openie.triples import TripleExtractor, triples_of
from ..text.documents import text_of
from . import common
from .common import check_distinct, printable, show, working, write_text


def _file(text: str) -> typer.models.ArgumentInfo:
    return typer.Argument(exists=True, dir_okay=False, help=text)


def triples(
    file: Annotated[Path, _file("A document, or another parser's .conllu file.")],
    conllu: Annotated[Path | None, Option(help="Also write the parse here, as CoNLL-U.")] = None,
    model: common.Model = "syntax",
    backend: common.Backend = "auto",
    as_json: common.Json = False,
) -> None:
    """List the facts in a text, as head, relation and tail."""
    if conllu is not None:
        check_distinct(conllu, file)
    with working():
        if file.suffix.lower() == ".conllu":
            sentences = read_treebank(file)
            text = text_of_sentences(sentences)
        else:
            sentences = TripleExtractor(model, backend=backend).parse(text := text_of(file))
    found = [triple for sentence in sentences for triple in triples_of(text, sentence)]
    if conllu is not None:
        write_text(conllu, as_conllu(sentences))
    if as_json:
        show({"triples": list(map(vars, found))}, as_json)
    else:
        lines = ("\t".join(map(printable, (t.head, t.relation, t.tail))) for t in found)
        print("\n".join(lines) or "No triples.")


def coref(
    file: Annotated[Path, _file("A document, or a .conll file whose words are read.")],
    conll: Annotated[Path | None, Option(help="Also write the chains here, as CoNLL-2012.")] = None,
    model: common.Model = "coref",
    backend: common.Backend = "auto",
    as_json: common.Json = False,
) -> None:
    """List the words of a text that refer to the same thing."""
    if conll is not None:
        check_distinct(conll, file)
    with working():
        from ..coref.model import Resolver, cut_into_words, mentions_in

        if file.suffix.lower().endswith("conll"):
            documents = read_coreference(file)
            text = "\n".join(" ".join(s) for document in documents for s in document.sentences)
            places = list(_places([word for document in documents for word in document.words]))
        else:
            given, places = cut_into_words(text := text_of(file), file.stem)
            documents = [given]
        documents = list(map(Resolver(model, backend=backend).annotate, documents))
    clusters, first = [], 0
    for document in documents:
        stop = first + len(document.words)
        clusters += mentions_in(text, places[first:stop], document)
        first = stop
    if conll is not None:
        write_text(conll, as_conll(documents))
    if as_json:
        show({"clusters": [list(map(vars, chain)) for chain in clusters]}, as_json)
    else:
        lines = ("\t".join(printable(mention.text) for mention in chain) for chain in clusters)
        print("\n".join(lines) or "No references.")


def _places(words: list[str]) -> Iterator[tuple[int, int]]:
    start = 0
    for word in words:
        yield start, start + len(word)
        start += len(word) + 1
