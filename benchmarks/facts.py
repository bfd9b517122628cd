"""The speed of triples and coreference as a text grows, and how well mentions project.

python benchmarks/facts.py speed hi_pud-ud-test.conllu
python benchmarks/facts.py projection hi_pud-ud-test.conllu
"""

import resource
import time
from pathlib import Path

import conllu
import typer

from qari_hf import Resolver, TripleExtractor
from qari_hf.coref.projection import WordAligner, project
from qari_hf.data.coreference import CorefDocument
from qari_hf.data.treebanks import read_treebank, text_of_sentences
from qari_hf.openie.phrases import merge_phrases

app = typer.Typer()


@app.command()
def speed(treebank: Path) -> None:
    sentences = read_treebank(treebank)
    print("| Tool | Sentences | Sentences a second | Peak memory, MB |\n|---|---|---|---|")
    for name, run in {
        "Triples": TripleExtractor().extract,
        "Coreference": Resolver().resolve,
    }.items():
        run(text_of_sentences(sentences[-200:]))
        for count in (200, 2000):
            text, began = text_of_sentences((sentences * count)[:count]), time.perf_counter()
            run(text)
            rate, peak = (
                count / (time.perf_counter() - began),
                resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
            )
            print(f"| {name} | {count:,} | {rate:.0f} | {peak / 1000:,.0f} |", flush=True)


@app.command()
def projection(treebank: Path) -> None:
    """Each noun phrase, less its postpositions, is carried to the sentence's `text_en`."""
    english = [s.metadata["text_en"] for s in conllu.parse(treebank.read_text(encoding="utf-8"))]
    documents = []
    for sentence in read_treebank(treebank):
        places = {word.start: n for n, word in enumerate(sentence)}
        phrases = [
            p
            for root in merge_phrases(sentence)
            for p in root.walk()
            if p.head.pos in ("NOUN", "PROPN", "PRON")
        ]
        words = [[places[w.start] for w in p.words if w.pos != "ADP"] for p in phrases]
        documents.append(
            CorefDocument("", [[w.text for w in sentence]], [[(n[0], n[-1])] for n in words])
        )
    print(project(documents, english, WordAligner())[1])


if __name__ == "__main__":
    app()
