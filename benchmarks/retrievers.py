"""The retrievers side by side, on articles that the shipped models did not train on.

python benchmarks/retrievers.py uqa-train.parquet --questions 60
"""

import random
import time

import numpy as np
import typer

from qari_hf import Reader, load_questions, score_answers
from qari_hf.apps.retrievers import RETRIEVERS
from qari_hf.data.selections import from_questions
from qari_hf.reader.sampling import hold_out


def main(data: str, questions: int = 60, passages: int = 5) -> None:
    selections = from_questions(hold_out(load_questions(data))[1])
    selections = [s for s in selections if s.answers[0] in s.paragraphs[s.chosen[0]]]
    asked = random.Random(1).sample(selections, questions)
    pairs, reader = [(s.question, "\n\n".join(s.paragraphs)) for s in asked], Reader()
    print("| Retriever | Answer survives | Reader's F1 | Words kept | Seconds a question |")
    print("|---" * 5 + "|")
    for name in RETRIEVERS:
        reader.respond(pairs[:1], retriever=name)
        kept, predictions, began = [], [], time.perf_counter()
        for pair in pairs:
            [(answers, _, _, context)] = reader.respond(
                [pair], retriever=name, passages=passages, decline=False
            )
            kept.append(" ".join(context))
            predictions.append(answers[0].answer if answers else "")
        seconds = (time.perf_counter() - began) / questions
        survives = np.mean([s.answers[0] in text for s, text in zip(asked, kept, strict=True)])
        f1 = score_answers(predictions, [s.answers for s in asked])["f1"]
        words = np.mean([len(text.split()) for text in kept])
        print(f"| {name} | {survives:.0%} | {f1:.1f} | {words:,.0f} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
