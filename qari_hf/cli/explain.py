"""`qari explain`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ..text.documents import text_of
from . import common
from .common import check_distinct, printable, show, working, write_text

_SHOWN = 12


def explain(
    question: Annotated[str, typer.Argument(help="The question, or a classifier's text.")],
    files: common.Files = None,
    context: common.Context = None,
    method: Annotated[
        str,
        Option(help="gradient, input-gradient, lime, shap, lrp, lrp-0, lrp-epsilon or lrp-gamma."),
    ] = "gradient",
    html: Annotated[Path | None, Option(help="Also write a heat map here.")] = None,
    seed: Annotated[int, Option(min=0, help="Fixes the samples of LIME and SHAP.")] = 0,
    model: Annotated[str, Option(help="A reader, the selector, or any text classifier.")] = "base",
    as_json: common.Json = False,
) -> None:
    """Show which words led to the best answer, or to a classifier's label."""
    if context is not None and files:
        raise ValueError('Give either files or a text: qari explain QUESTION --context "TEXT"')
    if html is not None:
        check_distinct(html, *files or ())
    with working():
        from ..apps.explaining import Explainer

        explainer = Explainer(model)
        given: Any = files or context
        if explainer.classifies and files:
            given = "\n\n".join(map(text_of, files))
        found = explainer(question, given, method=method, seed=seed)
    if html is not None:
        write_text(html, found.as_page())
    if as_json:
        show(found.as_json(), as_json)
        return
    print(f"{printable(found.answer)}\t{found.score:.2f}")
    for word in sorted(found.words, key=lambda word: -abs(word.relevance))[:_SHOWN]:
        bar = ("+" if word.relevance > 0 else "-") * round(20 * abs(word.relevance))
        letters = "" if word.characters is None else f"  letters {word.characters:.0%}"
        print(f"{word.relevance:+.2f} {bar:<20}{letters}\t{printable(word.word)}")
