"""Roman script: words, sentences and questions, with Dakshina's attested spellings.

python benchmarks/roman.py words DAKSHINA
python benchmarks/roman.py sentences DAKSHINA
python benchmarks/roman.py questions DAKSHINA UQAD.json
"""

import random
from collections import defaultdict
from pathlib import Path

import regex
import typer

from qari_hf import Faq, Reader, load_questions, score_answers
from qari_hf.hub.normalization import normalize
from qari_hf.text.roman import Vocabulary

app = typer.Typer()


def rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]


@app.command()
def words(folder: Path, split: str = "test", count: int = 2000) -> None:
    """Each Roman spelling finds its word among all the words of the lexicon."""
    for language in ("ur", "hi"):
        pairs = [
            (normalize(a), b)
            for a, b, _ in rows(folder / f"{language}.translit.sampled.{split}.tsv")
        ]
        vocabulary = Vocabulary({native: 1 for native, _ in pairs})
        pairs = random.Random(0).sample(pairs, count)
        right = sum(vocabulary.best(roman)[0] == native for native, roman in pairs)
        print(f"{language}: {right / count:.1%} among {len(vocabulary.counts):,} words")


@app.command()
def sentences(folder: Path, count: int = 500, bank: int = 5000, only: str | None = None) -> None:
    """Roman sentences find their original in a bank of the file's first sentences."""
    for language in [only] if only else ["ur", "hi"]:
        pairs = rows(folder / f"{language}.romanized.rejoined.tsv")[:bank]
        bot = Faq([(native, "-") for native, _ in pairs])
        asked = random.Random(0).sample(pairs, count)
        found = bot.ask([roman for _, roman in asked], top_k=1, min_score=0)
        right = sum(
            m[0].question == native.strip() for m, (native, _) in zip(found, asked, strict=True)
        )
        print(f"{language}: {right / count:.1%} first among {len(pairs):,}")


@app.command()
def questions(folder: Path, data: str, count: int = 1000) -> None:
    """Each word takes one of its attested spellings, by their counts; one with none stays Urdu."""
    spellings = defaultdict(list)
    for path in sorted(folder.glob("ur.translit.*.tsv")):
        for native, roman, times in rows(path):
            spellings[normalize(native)] += [roman] * int(times)
    rng, reader = random.Random(0), Reader()
    asked = [q for q in load_questions(data) if q.answers][:count]
    native = [q.question for q in asked]
    roman = [
        regex.sub(
            r"[\p{L}\p{M}]+", lambda m: rng.choice(spellings[m[0]] or [m[0]]), normalize(text)
        ).replace("؟", "?")
        for text in native
    ]
    scores = []
    for texts in (native, roman):
        found = reader.ask(texts, [q.context for q in asked])
        predictions = [answers[0].answer if answers else "" for answers in found]
        scores.append(score_answers(predictions, [q.answers for q in asked])["f1"])
    print(f"F1 {scores[0]:.1f} in Urdu and {scores[1]:.1f} in Roman: {scores[1] / scores[0]:.1%}")


if __name__ == "__main__":
    app()
