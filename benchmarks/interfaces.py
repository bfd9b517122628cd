"""Each tool through Python, the command line and HTTP, on an input and on ten times as much.

    python benchmarks/interfaces.py wikipedia-sections.parquet

Python and the server are timed once warm, each time on text that they have not seen. The command
starts a new process, with its models already converted.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import typer
from serve import serving
from speed import WORKER

from qari_hf import Explainer, Faq, Reader, Resolver, TripleExtractor
from qari_hf.data.records import read_values
from qari_hf.hub.batching import chunks
from qari_hf.runtime.encoders import Embedder


def seconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def question_on(text: str) -> str:
    return " ".join(text.split()[40:46]) + " کیا ہے؟"


def bank_of(text: str) -> list[dict[str, str]]:
    lines = (" ".join(words) for words in chunks(text.split(), 10))
    return [{"question": line, "answer": str(n)} for n, line in enumerate(lines)]


def request(tool: str, text: str) -> dict[str, Any]:
    if tool in ("ask", "explain"):
        return {"question": question_on(text), "documents": [{"text": text}]}
    return {"query": question_on(text), "bank": bank_of(text)} if tool == "faq" else {"text": text}


def command(tool: str, text: str, folder: Path) -> dict[str, float]:
    file = folder / ("bank.json" if tool == "faq" else "text.txt")
    file.write_text(json.dumps(bank_of(text)) if tool == "faq" else text, encoding="utf-8")
    question = question_on(text)
    words = {"ask": [question, file], "explain": [question, file], "faq": [file, question]}
    qari = [sys.executable, "-m", "qari_hf", tool, *words.get(tool, [file])]
    return json.loads(subprocess.check_output([sys.executable, WORKER, "measure", *qari]))


def main(data: Path, words: int = 1000) -> None:
    articles = (row for _, row in read_values(data) if row["language"] == "ur")
    paragraphs = (p for row in articles for part in row["sections"] for p in part["paragraphs"])
    stream = cycle(word for p in paragraphs for word in f"{p}\n\n".split(" "))
    reader, embedder = Reader(), Embedder()
    explainer = Explainer(reader=reader)
    tools: dict[str, Callable[[str], Any]] = {
        "ask": lambda text: reader.ask(question_on(text), text),
        "explain": lambda text: explainer(question_on(text), text),
        "faq": lambda text: Faq(bank_of(text), model=embedder).ask(question_on(text)),
        "triples": TripleExtractor().extract,
        "coref": Resolver().resolve,
    }
    print("| Tool | Words | Python, s | HTTP, s | Command, s | Command, peak MB |")
    print("|---" * 6 + "|")
    with serving("base") as (client, _), tempfile.TemporaryDirectory() as scratch:

        def post(tool: str, text: str) -> None:
            client.post(f"/{tool}", json=request(tool, text)).raise_for_status()

        for tool, call in tools.items():
            for size in (words, 10 * words):
                *warming, text = (" ".join(islice(stream, n)) for n in (words, words, words, size))
                times = []
                for interface in (call, partial(post, tool)):
                    list(map(interface, warming))
                    times.append(f"{seconds(partial(interface, text)):.2f}")
                cold = command(tool, text, Path(scratch))
                cells = [*times, f"{cold['seconds']:.1f}", f"{cold['megabytes']:,.0f}"]
                print(f"| `{tool}` | {size:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
