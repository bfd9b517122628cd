"""`qari silver` and `qari project`, which make training data."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..data.coreference import as_conll, read_coreference
from ..data.silver import build_silver
from ..runtime.encoders import LABSE
from ..text.files import read_text
from . import common
from .common import check_distinct, show, working, write_text


def silver(
    files: Annotated[
        list[Path], typer.Argument(exists=True, help="HTML, Markdown or Word articles, or folders.")
    ],
    out: Annotated[Path, Option(help="The JSON Lines file to write.")],
    most_repeats: Annotated[
        int, Option(min=1, help="A question that heads more articles is boilerplate.")
    ] = 2,
    skip: Annotated[list[str] | None, Option(help="Another question to leave out.")] = None,
    as_json: common.Json = False,
) -> None:
    """Make paragraph labels of articles whose headings are questions."""
    check_distinct(out, *files)
    if out.suffix.lower() != ".jsonl":
        raise ValueError(f"{out} must end in .jsonl, so that it can be read again.")
    with working():
        selections, boilerplate = build_silver(files, most_repeats=most_repeats, skip=skip or ())
    if not selections:
        raise ValueError("No heading is a question with paragraphs under it, boilerplate apart.")
    rows = (
        {
            "question": s.question,
            "paragraphs": s.paragraphs,
            "answer_paragraphs": s.chosen,
            "article": s.article,
        }
        for s in selections
    )
    write_text(out, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    counts = {"questions": len(selections), "articles": len({s.article for s in selections})}
    show({"path": str(out), **counts, "boilerplate": boilerplate}, as_json)


def project(
    corpus: Annotated[Path, typer.Argument(exists=True, help="A coreference file or folder.")],
    out: Annotated[Path, Option(help="The CoNLL-2012 file to write.")],
    translator: Annotated[
        str | None, Option(help="A sequence-to-sequence translation model.")
    ] = None,
    prefix: Annotated[
        str, Option(help='Put before each sentence, as "translate English to German: ".')
    ] = "",
    language: Annotated[
        str | None, Option(help="The translator's token for the target, as urd_Arab.")
    ] = None,
    translations: Annotated[
        Path | None,
        Option(exists=True, help="Your own, a sentence on each line, in place of a translator."),
    ] = None,
    aligner: Annotated[str, Option(help="The multilingual encoder that aligns words.")] = LABSE,
    as_json: common.Json = False,
) -> None:
    """Carry a coreference corpus over into another language."""
    if (translator is None) == (translations is None):
        raise ValueError("Give either --translator or --translations.")
    check_distinct(out, corpus, translations)
    with working():
        from ..coref import projection

        documents = read_coreference(corpus)
        sentences = [
            " ".join(sentence) for document in documents for sentence in document.sentences
        ]
        if translations is None:
            texts = projection.translate(
                str(translator), sentences, prefix=prefix, language=language
            )
        else:
            texts = [line for line in read_text(translations, None).split("\n") if line.strip()]
        projected, report = projection.project(documents, texts, projection.WordAligner(aligner))
    write_text(out, as_conll(projected))
    show({"path": str(out)} | report, as_json)
