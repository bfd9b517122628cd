"""Questions asked of whole articles, and how indexing and asking grow with the text.

python benchmarks/documents.py accuracy uqa-validation.parquet
python benchmarks/documents.py scaling uqa-train.parquet
"""

import os
import random
import tempfile
import time
from itertools import accumulate
from pathlib import Path

import pandas
import typer

from qari_hf import Reader, load_questions, score_answers
from qari_hf.retrieval.collection import Collection

app = typer.Typer()


@app.command()
def accuracy(data: str, questions: int = 300, model: str = "base", selector: bool = True) -> None:
    """Each article is the first translation of each of its paragraphs."""
    table = pandas.read_parquet(data)
    paragraphs = table.groupby(["article", "paragraph"]).context.first()
    places = dict(zip(table.id, zip(table.article, table.paragraph, strict=True), strict=True))
    own = {q.id: paragraphs[places[q.id]] for q in load_questions(data)}
    asked = [q for q in load_questions(data) if any(a in own[q.id] for a in q.answers)]
    asked = sorted(random.Random(0).sample(asked, questions), key=lambda q: places[q.id])
    texts, reader = (
        [q.question for q in asked],
        Reader(model, selector="selector" if selector else None),
    )
    with tempfile.TemporaryDirectory() as folder:
        os.environ["QARI_CACHE"] = f"{folder}/.cache"
        starts = {}
        for article, parts in paragraphs.groupby("article"):
            Path(folder, f"{article}.txt").write_text("\n\n".join(parts), encoding="utf-8")
            starts |= zip(
                parts.index, accumulate((len(p) + 2 for p in parts), initial=0), strict=False
            )
        files = [Path(folder, f"{places[q.id][0]}.txt") for q in asked]
        print(f"{len(asked)} questions, {len(set(table.article))} articles\n")
        print("| Asked of | F1 | Share of the paragraph's F1 |\n|---|---|---|")
        first = None
        for name, contexts in {
            "its paragraph": [own[q.id] for q in asked],
            "its article": files,
            "all articles": Path(folder),
        }.items():
            predictions = [a[0].answer if a else "" for a in reader.ask(texts, contexts)]
            f1 = score_answers(predictions, [q.answers for q in asked])["f1"]
            first = first or f1
            print(f"| {name} | {f1:.1f} | {f1 / first:.1%} |", flush=True)
        chosen = reader.ask(texts, files, mode="paragraphs", top_k=5, decline=False)
    hits = [
        [0 <= (a.start + a.end) // 2 - starts[places[q.id]] < len(own[q.id]) for a in answers]
        for q, answers in zip(asked, chosen, strict=True)
    ]
    top, five = (sum(any(row[:k]) for row in hits) / len(hits) for k in (1, 5))
    print(f"\nIts paragraph within its article: first {top:.1%}, in the first five {five:.1%}.")


@app.command()
def scaling(data: str) -> None:
    table = pandas.read_parquet(data).drop_duplicates("context").sample(frac=1, random_state=0)
    text, reader = "\n\n".join(table.context).encode(), Reader()
    reader.ask(table.question.iloc[0], "\n\n".join(table.context[:50]))
    print("| Text, MB | Indexing, s | A question, s |\n|---|---|---|")
    for megabytes in (1, 10, 100):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["QARI_CACHE"] = folder
            path = Path(folder, "text.txt")
            path.write_bytes(text[: text.rindex(b"\n", 0, megabytes * 10**6)])
            began = time.perf_counter()
            Collection.of([(None, path)])
            indexed = time.perf_counter()
            for question in table.question[:20]:
                reader.ask(question, path)
            each = (time.perf_counter() - indexed) / 20
            print(f"| {path.stat().st_size / 1e6:.0f} | {indexed - began:.2f} | {each:.2f} |")


if __name__ == "__main__":
    app()
