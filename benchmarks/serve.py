"""`qari serve` under load, on loopback.

python benchmarks/serve.py throughput uqa-validation.parquet
python benchmarks/serve.py soak
"""

import json
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import typer

from qari_hf import Reader, load_questions
from qari_hf.web.schemas import MAX_BODY_BYTES

app = typer.Typer()
CLIENTS = 16


@contextmanager
def serving(model: str) -> Iterator[tuple[httpx.Client, int]]:
    command = [sys.executable, "-m", "qari_hf", "serve", "--port", "0", "--model", model]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if line.startswith("Serving")).split()[-1]
            yield httpx.Client(base_url=url, timeout=300, trust_env=False), server.pid
        finally:
            server.terminate()


@app.command()
def throughput(data: str, questions: int = 600, model: str = "base") -> None:
    """Each side first warms up on other questions."""
    asked = random.Random(0).sample(load_questions(data), questions * 3 // 2)
    parts = asked[questions:], asked[:questions]
    reader, rates = Reader(model), []
    for part in parts:
        began = time.perf_counter()
        reader.ask([q.question for q in part], [q.context for q in part])
        rates.append(len(part) / (time.perf_counter() - began))
    with serving(model) as (client, _), ThreadPoolExecutor(CLIENTS) as pool:
        for part in parts:
            bodies = [{"inputs": {"question": q.question, "context": q.context}} for q in part]
            began = time.perf_counter()
            list(pool.map(lambda body: client.post("/", json=body).raise_for_status(), bodies))
            rates.append(len(part) / (time.perf_counter() - began))
    print(f"Reader {rates[1]:.1f}, server {rates[3]:.1f} a second: {rates[3] / rates[1]:.0%}")


@app.command()
def soak(requests: int = 5000, model: str = "base") -> None:
    """Good, malformed and oversized requests. Memory is read from Linux's /proc."""

    def one(n: int) -> int:
        question, text = (
            "اقبال کہاں پیدا ہوئے؟",
            f"اقبال {n} میں سیالکوٹ میں پیدا ہوئے۔ " * (1 + n % 3),
        )
        route, body = [
            ("/", json.dumps({"inputs": {"question": question, "context": text}})),
            ("/ask", json.dumps({"question": question, "documents": [{"text": text}]})),
            ("/", json.dumps({"inputs": {"question": question, "context": text}})[: -1 - n % 40]),
            ("/", json.dumps({"inputs": {"question": " ", "context": "\ud800"}})),
            ("/ask", json.dumps({"question": n, "documents": text})),
            ("/", json.dumps({"inputs": {"question": question, "context": "x" * 300_000}})),
            ("/documents", text),
        ][n % 7]
        body = " " * (MAX_BODY_BYTES + 1) if n % 250 == 0 else body
        return client.post(
            route, content=body, headers={"Content-Type": "application/json"}
        ).status_code

    Reader(model)  # A conversion's memory would count as the server's.
    with serving(model) as (client, pid), ThreadPoolExecutor(CLIENTS) as pool:
        for first in range(0, requests, 1000):
            codes = Counter(pool.map(one, range(first, first + 1000)))
            status = Path(f"/proc/{pid}/status").read_text()
            own, mapped = (
                int(status.partition(kind)[2].split()[0]) // 1000
                for kind in ("RssAnon:", "RssFile:")
            )
            print(
                f"{first + 1000:,} requests: {own:,} MB of its own, {mapped:,} MB of mapped files, "
                f"{dict(sorted(codes.items()))}",
                flush=True,
            )


if __name__ == "__main__":
    app()
