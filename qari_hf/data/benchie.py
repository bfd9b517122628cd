"""Hindi-BenchIE's gold file, and a system's four-column extractions."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import regex

from ..text.files import read_text

_SENTENCE = regex.compile(r"sent_id:\s*(\S+)\s+(.*)")
_LABEL = regex.compile(r"\{(\w+)\}\s*")
_FIXED = "<--{not allowed in passive}"


@dataclass(frozen=True)
class Fact:
    """One line: wordings of a triple as (head, relation, tail), any one of which will do.

    Attributes:
        label: If given, the line is owed only when a bracket with this label is left out.
        fixed: Head and tail may not change places.
    """

    wordings: tuple[tuple[str, ...], ...]
    label: str = ""
    fixed: bool = False


@dataclass
class GoldSentence:
    """Each cluster is one complete analysis of the sentence."""

    id: str
    text: str
    named: dict[str, list[Fact]] = field(default_factory=dict)

    @property
    def clusters(self) -> list[list[Fact]]:
        return list(self.named.values())


def read_gold(path: Path) -> list[GoldSentence]:
    """The sentences of a gold file."""
    sentences: list[GoldSentence] = []
    for number, line in enumerate(map(str.strip, read_text(path, None).split("\n")), start=1):
        if found := _SENTENCE.match(line):
            sentences.append(GoldSentence(*found.groups()))
        elif sentences and regex.match(r"-+\s*Cluster", line):
            # As in the official scorer, a cluster replaces an earlier one of the same number.
            cluster = sentences[-1].named[line.strip("- ")] = []
        elif line.strip("="):
            label = _LABEL.match(line)
            parts = line[label.end() if label else 0 :].replace(_FIXED, "").split("|OR|")
            wordings = tuple(tuple(map(str.strip, part.split("-->"))) for part in parts)
            if not sentences or not sentences[-1].clusters or {*map(len, wordings)} != {3}:
                raise ValueError(
                    f"{path}, line {number}: a BenchIE gold file has `sent_id:` lines, `Cluster` "
                    "lines and under those `head --> relation --> tail`."
                )
            cluster.append(Fact(wordings, label[1] if label else "", _FIXED in line))
    if not sentences:
        raise ValueError(f"{path} holds no sentences.")
    return sentences


def read_extractions(path: Path, gold: list[GoldSentence]) -> dict[str, list[tuple[str, ...]]]:
    """Each sentence's triples, from lines of id, head, relation and tail, separated by tabs."""
    found = defaultdict(list)
    for number, line in enumerate(read_text(path, None).split("\n"), start=1):
        name, *slots = (cell.strip().strip('"') for cell in line.split("\t"))
        if line.strip() and (len(slots) < 3 or any(slots[3:])):
            raise ValueError(
                f"{path}, line {number}: give id, head, relation and tail, with tabs between."
            )
        if line.strip():
            found[name].append(tuple(slots[:3]))
    if found and not found.keys() & {sentence.id for sentence in gold}:
        raise ValueError(f"None of the ids in {path} is a gold sentence's, such as {gold[0].id}.")
    return found
