"""Documents with coreference chains: CoNLL-2012, Universal Anaphora, and the Hindi corpus's SSF."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import regex

from ..text.documents import files_at
from ..text.files import read_text

Mention = tuple[int, int]
"""The numbers of its first and last words, counted through the document."""

_BEGIN = regex.compile(
    r"#\s*begin document\s*\(?(?P<name>.*?)\)?(?:;\s*(?:part\s*(?P<part>\d+))?)?\s*$"
)
_BRACKET = regex.compile(r"(\()?(\d+)(\))?")
_MARKABLE = regex.compile(r"\(([^()]*)|\)")
_ATTRIBUTE = regex.compile(r"\b(cref|crefHead)='([^']*)'")
_AFTER_HEAD = frozenset("of with who whom whose that which in on at from to ,".split())


@dataclass
class CorefDocument:
    """Words and chains.

    Attributes:
        heads: The head words of those mentions whose heads are marked.
        members: For a chain with a split antecedent, by number, the chains that make it up.
    """

    name: str
    sentences: list[list[str]] = field(default_factory=list)
    clusters: list[list[Mention]] = field(default_factory=list)
    heads: dict[Mention, int] = field(default_factory=dict)
    members: dict[int, frozenset[int]] = field(default_factory=dict)

    @property
    def words(self) -> list[str]:
        return [word for sentence in self.sentences for word in sentence]

    def head_words(self) -> dict[Mention, int]:
        """Every mention's head: as marked, or else its last word before any English modifier."""
        words = self.words
        return {
            (first, last): self.heads.get(
                (first, last),
                next((n for n in range(first, last) if words[n + 1] in _AFTER_HEAD), last),
            )
            for cluster in self.clusters
            for first, last in cluster
        }


class _Builder:
    def __init__(self, name: str) -> None:
        self.document = CorefDocument(name, [[]])
        self.count = 0
        self.opened: dict[str, list[int]] = defaultdict(list)
        self.chains: dict[str, list[Mention]] = defaultdict(list)
        self.members: dict[str, set[str]] = defaultdict(set)

    def add(self, word: str) -> int:
        self.document.sentences[-1].append(word)
        self.count += 1
        return self.count - 1

    def end_sentence(self) -> None:
        self.document.sentences.append([])

    def finish(self) -> CorefDocument:
        """A span that is marked in several chains stays in the first."""
        document, numbers = self.document, {}
        document.sentences = [sentence for sentence in document.sentences if sentence]
        seen: set[Mention] = set()
        for name, mentions in self.chains.items():
            if fresh := sorted(set(mentions) - seen):
                numbers[name] = len(document.clusters)
                document.clusters.append(fresh)
                seen.update(fresh)
        document.members = {
            numbers[name]: frozenset(numbers[part] for part in parts if part in numbers)
            for name, parts in self.members.items()
            if name in numbers
        }
        return document


def read_coreference(
    path: Path, like: Sequence[CorefDocument] | None = None
) -> list[CorefDocument]:
    """The documents of a file, or of every file in a folder.

    Args:
        like: Gold documents, for each of which its counterpart is returned.
    """
    documents: list[CorefDocument] = []
    for file in files_at(path, None):
        text = read_text(file, newline=None)
        if "<Sentence" in text:
            documents.append(_ssf(file, text))
        elif regex.search(r"(?m)^#\s*begin document", text):
            documents += _conll(file, text)
        elif "# newdoc" in text and "IDENTITY" in text:
            documents += _universal(file, text)
        else:
            raise ValueError(f"{file} is not a CoNLL-2012, Universal Anaphora or SSF file.")
    return documents if like is None else _counterparts(path, documents, like)


def _counterparts(
    path: Path, documents: list[CorefDocument], gold: Sequence[CorefDocument]
) -> list[CorefDocument]:
    """By name if the names tell them apart, and otherwise in order."""
    named = {document.name: document for document in documents}
    if len(named) == len(documents) and all(document.name in named for document in gold):
        documents = [named[document.name] for document in gold]
    if len(documents) != len(gold):
        raise ValueError(f"{path} has {len(documents)} documents, and the gold data {len(gold)}.")
    for ours, theirs in zip(documents, gold, strict=True):
        if len(ours.words) != len(theirs.words):
            raise ValueError(
                f"{path}: {ours.name} has {len(ours.words):,} words, but the gold document "
                f"{theirs.name} has {len(theirs.words):,}. Give the same words in the same order."
            )
    return documents


def as_conll(documents: Sequence[CorefDocument]) -> str:
    """The documents as a CoNLL-2012 file."""
    lines = []
    for document in documents:
        marks: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for chain, cluster in enumerate(document.clusters):
            for first, last in cluster:
                # Closings come before openings, so that touching mentions of a chain stay apart.
                marks[first].append((1, f"({chain})") if first == last else (2, f"({chain}"))
                marks[last] += [(0, f"{chain})")] * (first != last)
        name, _, part = "_".join(document.name.split()).partition("#")
        lines.append(f"#begin document ({name}); part {int(part or 0):03}")
        places = iter(range(len(document.words)))
        for sentence in document.sentences:
            for n, word in enumerate(sentence):
                mark = "|".join(text for _, text in sorted(marks[next(places)])) or "-"
                cells = [name, part or "0", str(n), "_".join(word.split()), *"-" * 7, mark]
                lines.append("\t".join(cells))
            lines.append("")
        lines.append("#end document")
    return "\n".join(lines) + "\n"


def _conll(file: Path, text: str) -> Iterator[CorefDocument]:
    builder = None
    for number, line in enumerate(text.split("\n"), start=1):
        cells = line.split()
        if begin := _BEGIN.match(line):
            if builder is not None:
                raise ValueError(
                    f"{file}, line {number}: the document before has no #end document."
                )
            part = int(begin["part"] or 0)
            builder = _Builder(begin["name"] + f"#{part}" * bool(part))
        elif builder is None:
            continue
        elif regex.match(r"#\s*end document", line):
            if any(builder.opened.values()):
                raise ValueError(f"{file}, line {number}: a mention is opened but never closed.")
            yield builder.finish()
            builder = None
        elif not cells:
            builder.end_sentence()
        elif not line.startswith("#"):
            # The scorers also take files with nothing but a word and its marks on each line.
            word = builder.add(cells[3] if len(cells) > 4 else cells[max(0, len(cells) - 2)])
            for opens, chain, closes in _BRACKET.findall(cells[-1]):
                mentions = builder.chains[chain]
                builder.opened[chain] += [word] * bool(opens)
                if closes and not builder.opened[chain]:
                    raise ValueError(
                        f"{file}, line {number}: a mention closes but was never opened."
                    )
                if closes:
                    mentions.append((builder.opened[chain].pop(), word))
    if builder is not None:
        raise ValueError(f"{file} is cut off before its #end document. Copy it again.")


def _universal(file: Path, text: str) -> Iterator[CorefDocument]:
    for part in text.split("# newdoc")[1:]:
        title, *lines = part.split("\n")
        builder = _Builder(title.rpartition("=")[2].strip())
        opened: list[tuple[str, int]] = []
        for cells in (line.split() for line in lines if not line.startswith("#")):
            if not cells:
                builder.end_sentence()
                continue
            try:
                word = builder.add(cells[1])
                for markable in _MARKABLE.finditer(cells[10]):
                    if markable[0] == ")":
                        chain, first = opened.pop()
                        builder.chains[chain].append((first, word))
                        continue
                    facts = dict(fact.split("=", 1) for fact in markable[1].split("|"))
                    opened.append((facts["EntityID"], word))
                    for whole in filter(None, facts.get("ElementOf", "").split(",")):
                        builder.members[whole].add(facts["EntityID"])
            except IndexError, KeyError, ValueError:
                raise ValueError(
                    f"{file}: the IDENTITY column of word {cells[0]} is faulty."
                ) from None
        yield builder.finish()


def _ssf(file: Path, text: str) -> CorefDocument:
    """`cref='i4%0:t4'` is mention i4 of chain t4, and `%1` marks its last word."""
    builder = _Builder(file.name)
    firsts: dict[tuple[str, str], int] = {}
    heads: dict[str, int] = {}
    for line in text.split("\n"):
        cells = line.split("\t")
        if line.startswith("</Sentence"):
            builder.end_sentence()
            firsts.clear()
        if len(cells) < 4:
            continue
        marks = dict(_ATTRIBUTE.findall(cells[3]))
        real = cells[1] != "NULL"
        word = builder.add(cells[1]) if real else builder.count - 1
        heads |= dict.fromkeys(regex.findall(r":(i\d+)", marks.get("crefHead", "")), word)
        for mention, last, chain in regex.findall(r"(i\d+)%(\d):(t\d+)", marks.get("cref", "")):
            if real:
                firsts.setdefault((mention, chain), word)
            if last == "1" and (mention, chain) in firsts:
                span = firsts.pop((mention, chain)), word
                builder.chains[chain].append(span)
                if span[0] <= heads.get(mention, -1) <= word:
                    builder.document.heads[span] = heads[mention]
    return builder.finish()
