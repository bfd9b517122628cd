"""Learn how each Urdu and Hindi letter is typed, from Dakshina's training lexicons.

python scripts/learn_sounds.py ur.translit.sampled.train.tsv hi.translit.sampled.train.tsv
"""

import json
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer

from qari_hf.hub.normalization import normalize
from qari_hf.text.sounds import LONGEST_CHUNK, TABLE, contexts

ABOUT = (
    "P(Latin letters | letter and context), fitted by expectation maximisation to the training "
    "lexicons of Dakshina (Roark et al. 2020). CC BY-SA 4.0."
)
NATIVE, ROMAN, PAIRS, ROUNDS = 10, 13, 30_000, 8
SIZES = range(LONGEST_CHUNK + 1)


def expected_counts(
    events: np.ndarray, chances: np.ndarray, ends: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Forward-backward over `events`, [pairs, letter, Latin position, chunk length]."""
    p, rows = chances[events], np.arange(len(events))
    forward, backward = np.zeros((2, len(events), NATIVE + 1, ROMAN + 1 + LONGEST_CHUNK))
    forward[:, 0, 0] = backward[rows, ends[:, 0], ends[:, 1]] = 1
    for i in range(NATIVE):
        for n in SIZES:
            forward[:, i + 1, n : n + ROMAN + 1] += forward[:, i, : ROMAN + 1] * p[:, i, :, n]
    for i in reversed(range(NATIVE)):
        for n in SIZES:
            backward[:, i, : ROMAN + 1] += backward[:, i + 1, n : n + ROMAN + 1] * p[:, i, :, n]
    for n in SIZES:
        p[..., n] *= forward[:, :-1, : ROMAN + 1] * backward[:, 1:, n : n + ROMAN + 1]
    p *= (weights / backward[:, 0, 0].clip(1e-300))[:, None, None, None]
    return np.bincount(events.ravel(), p.ravel(), len(chances))


def learn(path: Path) -> dict[str, dict[str, float]]:
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
    pairs = [
        (normalize(a), b, float(n)) for a, b, n in rows if len(a) <= NATIVE and len(b) <= ROMAN
    ]
    pairs = random.Random(0).sample(pairs, min(PAIRS, len(pairs)))
    places: dict[str, int] = defaultdict(lambda: len(places) + 1)
    chunks: dict[str, int] = defaultdict(lambda: len(chunks) + 1)
    left = np.zeros((len(pairs), NATIVE, 1, 1), dtype=np.int64)
    right = np.zeros((len(pairs), 1, ROMAN + 1, len(SIZES)), dtype=np.int64)
    for row, (native, roman, _) in enumerate(pairs):
        left[row, : len(native), 0, 0] = [places[context] for context in contexts(native)]
        for n in SIZES:
            count = max(0, len(roman) + 1 - n)
            right[row, 0, :count, n] = [chunks[roman[j : j + n]] for j in range(count)]
    codes = (left * (len(chunks) + 1) + right) * ((left > 0) & (right > 0))
    known = np.flatnonzero(np.bincount(codes.ravel()))
    events = np.searchsorted(known, codes)
    place, chunk = np.divmod(known, len(chunks) + 1)
    place_names, chunk_names = ["?", *places], ["", *chunks]
    letter = np.array([ord(name[0]) for name in place_names])[place]
    _, tied = np.unique(letter * (len(chunks) + 1) + chunk, return_inverse=True)
    chances = np.array([0.1, 1, 0.3, 0.02, 0.002])[[len(chunk_names[n]) for n in chunk]]
    ends, weights = (
        np.array([(len(a), len(b)) for a, b, _ in pairs]),
        np.array([n for *_, n in pairs]),
    )
    for step in range(ROUNDS):
        chances[0] = 0
        counts = expected_counts(events, chances, ends, weights)
        general = np.bincount(tied, counts)[tied] / np.bincount(letter, counts)[letter].clip(1e-9)
        totals = np.bincount(place, counts)[place]
        # Contexts come in late, once each letter has found its own sounds.
        chances = general if step < ROUNDS - 3 else (counts + 3 * general) / (totals + 3)
    table: dict[str, dict[str, float]] = defaultdict(dict)
    for n in range(1, len(known)):
        name, typed = place_names[place[n]], chunk_names[chunk[n]]
        for key, chance in ((name[0], general[n]), (name, chances[n] * (totals[n] > 20))):
            if chance >= 0.001:
                table[key][typed] = float(f"{chance:.2g}")
    return table


def main(lexicons: list[Path]) -> None:
    table = {key: chances for path in lexicons for key, chances in sorted(learn(path).items())}
    text = json.dumps({"about": ABOUT, "chances": table}, ensure_ascii=False, separators=(",", ":"))
    TABLE.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
