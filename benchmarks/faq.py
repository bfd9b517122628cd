"""The FAQ bot: finding the right entry, declining without it, and speed.

python benchmarks/faq.py accuracy twice-translated.jsonl uqa-validation.parquet --split test
python benchmarks/faq.py speed uqa-train.parquet
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import typer

from qari_hf import Faq, load_questions
from qari_hf.apps.comparisons import score_faq
from qari_hf.apps.matchers import METHODS
from qari_hf.runtime.encoders import LABSE

app = typer.Typer()


@app.command()
def accuracy(
    pairs: Path,
    urdu_bank: str,
    split: str = "test",
    classifier: str | None = None,
    method: list[str] | None = None,
) -> None:
    """The Urdu bank is all of `urdu_bank`'s answerable questions; the Hindi one, all the pairs'.

    The last column is the threshold that would answer 93% of the queries that have a match.
    """
    rows = [json.loads(line) for line in pairs.read_text(encoding="utf-8").splitlines()]
    print("| | Method | First | mAP | MRR | Success | nDCG | P@3 | Answered | Declined | 93% at |")
    print("|---" * 11 + "|")
    for language in ("ur", "hi"):
        own = [row for row in rows if row["language"] == language]
        questions = [row["faq_question"] for row in own]
        questions += [q.question for q in load_questions(urdu_bank) if q.answers] * (
            language == "ur"
        )
        judged = {row["user_query"]: [row["faq_question"]] for row in own if row["split"] == split}
        bot = Faq([(question, "-") for question in questions], classifier=classifier)
        for name in method or [name for name in METHODS if classifier or name != "paraphrase"]:
            scores = score_faq(bot, judged, name)
            found = bot.ask(list(judged), top_k=2, min_score=0, method=name)
            with_it = np.array([matches[0].score for matches in found])
            without = np.array(
                [
                    next(m.score for m in matches if m.question != right.strip())
                    for matches, [right] in zip(found, judged.values(), strict=True)
                ]
            )
            shares = [
                100 * np.mean(with_it >= METHODS[name]),
                100 * np.mean(without < METHODS[name]),
            ]
            cells = " | ".join(f"{value:.1f}" for value in (*scores.values(), *shares))
            print(
                f"| {language} | {name} | {cells} | {np.quantile(with_it, 0.07):.2f} |", flush=True
            )


@app.command()
def speed(data: str, entries: int = 10_000, queries: int = 100) -> None:
    from sentence_transformers import SentenceTransformer

    questions = list(dict.fromkeys(q.question for q in load_questions(data)))
    asked = questions[entries : entries + queries]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump([{"question": q, "answer": "-"} for q in questions[:entries]], file)
        file.flush()
        bot, began = Faq(file.name), time.perf_counter()
        bot.ask(asked[0])
        print(f"Indexing {len(bot.entries):,} entries: {time.perf_counter() - began:.0f} s")
    for name, run in {
        "Faq.ask": bot.ask,
        "LaBSE's encode": SentenceTransformer(LABSE).encode,
    }.items():
        run(asked[0])
        began = time.perf_counter()
        for query in asked:
            run(query)
        print(f"{name}: {1000 * (time.perf_counter() - began) / queries:.1f} ms a query")


if __name__ == "__main__":
    app()
