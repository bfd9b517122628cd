"""Holding out whole groups of examples, the same ones in every run."""

import hashlib
from collections import Counter
from collections.abc import Sequence


def hold_out_groups[Example](
    examples: Sequence[Example], keys: Sequence[str], share: float = 0.05, most: int = 5000
) -> tuple[list[Example], list[Example]]:
    """The examples to train on, and those of about `share` of the keys, by count."""
    sizes = Counter(keys)
    wanted = min(share * len(examples), most)
    held: set[str] = set()
    total = 0
    for key in sorted(sizes, key=digest)[:-1]:
        if total >= wanted:
            break
        if sizes[key] <= len(examples) / 2:
            held.add(key)
            total += sizes[key]
    pairs = list(zip(examples, keys, strict=True))
    return [e for e, key in pairs if key not in held], [e for e, key in pairs if key in held]


def digest(text: str) -> bytes:
    """A sorting key that shuffles texts the same way everywhere."""
    return hashlib.sha256(text.encode(errors="replace")).digest()
