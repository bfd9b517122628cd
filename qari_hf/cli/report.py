"""An evaluation as one self-contained HTML page."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from ..metrics.confidence import Bin, reliability
from ..reader.evaluation import Evaluation, Mistake

_WORST = 30
_PASSAGE_CHARS = 1500
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; margin: 2rem auto; max-width: 60rem; padding: 0 1rem }
h1 { font-size: 1.4rem; overflow-wrap: anywhere }
main { display: flex; flex-wrap: wrap; gap: 0 3rem }
table { border-collapse: collapse }
td, th { border-bottom: 1px solid #ddd; padding: .2rem .7rem; text-align: right }
td:first-child, th:first-child { text-align: left }
article { border-top: 1px solid #ccc; padding: .6rem 0 }
article p { margin: .2rem 0; font-family: "Noto Nastaliq Urdu", "Jameel Noori Nastaleeq", serif;
  line-height: 2.2; overflow-wrap: anywhere }
small, .passage { color: #555 }
mark { background: #cdeccd } .wrong { background: #fbd9d9 }
"""


def render_report(title: str, result: Evaluation) -> str:
    """Scores, breakdowns, calibration and the most confident mistakes."""
    breakdowns = result.breakdowns
    by_type = ([kind, *row.values()] for kind, row in breakdowns["by_question_type"].items())
    sections = [
        _table("Scores", ["Measure", "Value"], result.scores().items()),
        _table("By question word", ["Type", "Questions", "Exact match", "F1"], by_type),
        _table("Errors", ["Kind", "Questions"], breakdowns["errors"].items()),
    ]
    if bins := reliability(*result.forecasts()):
        sections.append(f"<section><h2>Calibration</h2>{_plot(bins)}</section>")
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>"
        f"<main>{''.join(sections)}</main><h2>Worst errors</h2>"
        '<p>The <mark>right answer</mark>, and the <span class="wrong">one given</span>.</p>'
        f"{''.join(map(_mistake, result.mistakes()[:_WORST]))}</html>"
    )


def _table(heading: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def line(tag: str, cells: Sequence[Any]) -> str:
        texts = (f"{cell:.1f}" if isinstance(cell, float) else escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts)

    body = "".join(line("td", row) for row in rows if None not in row)
    return f"<section><h2>{heading}</h2><table>{line('th', header)}{body}</table></section>"


def _plot(bins: Sequence[Bin]) -> str:
    largest = max(b.size for b in bins)
    dots = "".join(
        f'<circle cx="{b.confidence * 100:.1f}" cy="{100 - b.accuracy * 100:.1f}" '
        f'r="{1 + 3 * (b.size / largest) ** 0.5:.1f}" fill="#2667b5">'
        f"<title>{b.size} answers</title></circle>"
        for b in bins
    )
    return (
        '<svg viewBox="-16 -6 124 124" width="320" role="img" font-size="5" text-anchor="middle" '
        'aria-label="Share of exact matches against score">'
        '<path d="M0 0V100H100" fill="none" stroke="#444" stroke-width=".4"/>'
        f'<path d="M0 100L100 0" stroke="#aaa" stroke-width=".4" stroke-dasharray="2"/>{dots}'
        '<text x="-3" y="106">0</text><text x="100" y="106">1</text><text x="-4" y="2">1</text>'
        '<text x="50" y="111">Score</text>'
        '<text transform="rotate(-90)" x="-50" y="-7">Share of exact matches</text></svg>'
    )


def _mistake(mistake: Mistake) -> str:
    question = mistake.question
    start, end = question.span or (0, 0)
    first = max(0, start - _PASSAGE_CHARS // 2)
    before, after = question.context[first:start], question.context[end : first + _PASSAGE_CHARS]
    passage = f"{escape(before)}<mark>{escape(question.context[start:end])}</mark>{escape(after)}"
    golds = " ".join(
        f"<mark><bdi>{escape(a)}</bdi></mark>" for a in dict.fromkeys(question.answers)
    )
    given = f'<span class="wrong"><bdi>{escape(mistake.prediction or "no answer")}</bdi></span>'
    score = f", score {mistake.score:.2f}" if mistake.score else ""
    return (
        f"<article><small>{escape(question.id)}: {mistake.kind}{score}</small>"
        f'<p dir="auto"><b>{escape(question.question)}</b><br>{golds} {given}</p>'
        f'<p dir="auto" class="passage">{passage}</p></article>'
    )
