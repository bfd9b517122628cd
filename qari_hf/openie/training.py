"""Training the parser. A treebank teaches whichever of chunks, tags, lemmas and trees it has."""

import random
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..data.treebanks import Sentence, Word, read_treebank, text_of_sentences
from ..hub.windows import pad_rows
from ..metrics.syntax import score_parses
from ..runtime.parts import Part
from ..runtime.rows import Framer
from ..runtime.training.holding_out import hold_out_groups
from ..runtime.training.parts import Lesson, word_vectors
from ..runtime.training.recipe import BaseRecipe
from ..runtime.training.starting import Start
from ..runtime.word_models import load_head
from .layers import TAGS, SyntaxHead, stacked
from .model import Parser, lemma_edit

_IGNORED = -100
_MOST_EDITS = 400


def _label(word: Word, name: str) -> str:
    return (
        word.lemma and lemma_edit(word.text, word.lemma) if name == "lemma" else getattr(word, name)
    )


class SyntaxLesson(Lesson):
    """A file that is named twice is trained on twice."""

    about = (
        "# Parser\n\nChunks, parts of speech, lemmas and a dependency tree from one pass of "
        "{encoder}, for `qari triples`."
    )
    unit = "sentences"
    head_rate = 3.0

    def __init__(self, recipe: BaseRecipe, start: Start) -> None:
        super().__init__(recipe, start)
        self.sentences = [s for source in recipe.data for s in read_treebank(Path(source))]
        if recipe.eval_data:
            self.held_out = read_treebank(Path(recipe.eval_data))
        else:
            texts = [text_of_sentences([sentence]) for sentence in self.sentences]
            self.sentences, self.held_out = hold_out_groups(self.sentences, texts, share=0.02)
        random.Random(0).shuffle(self.sentences)
        words = [word for sentence in self.sentences for word in sentence]
        labels = {}
        for name in (*TAGS, "relation"):
            counts = Counter(filter(None, (_label(word, name) for word in words)))
            labels[name] = sorted(label for label, _ in counts.most_common(_MOST_EDITS)) or [""]
        labels["relation"] = sorted({*labels["relation"], "root"})
        known = start.settings.get("labels", {})
        self.keeps_head = self.goes_on and all(
            set(labels[name]) <= {"", *known[name]} for name in labels if name != "lemma"
        )
        self.settings["labels"] = known if self.keeps_head else labels

    def head(self, hidden: int) -> nn.Module:
        head = SyntaxHead(hidden, self.settings["labels"])
        if self.keeps_head:
            load_head(self.start.source, head)
        return head

    def examples(self, frame: Framer) -> list[dict[str, Any]]:
        sentences = self.sentences[: self.recipe.limit]
        framed = frame.words([[w.text for w in s] for s in sentences], self.settings["pooling"])
        numbers = {
            name: {label: n for n, label in enumerate(labels) if label}
            for name, labels in self.settings["labels"].items()
        }

        def targets(sentence: Sentence) -> dict[str, list[int]]:
            return {"head": [word.head + 1 for word in sentence]} | {
                name: [known.get(_label(word, name), _IGNORED) for word in sentence]
                for name, known in numbers.items()
            }

        return [{"rows": rows, **targets(s)} for rows, s in zip(framed, sentences, strict=True)]

    def loss(self, part: Part, frame: Framer, batch: list[dict[str, Any]]) -> Tensor:
        words, lengths = stacked(word_vectors(part, frame, [example["rows"] for example in batch]))
        targets = {
            name: torch.from_numpy(
                pad_rows([example[name] for example in batch], _IGNORED, width=words.shape[1])
            ).to(words.device)
            for name in (*TAGS, "head", "relation")
        }
        outputs = part.head(words, lengths)
        outputs["relation"] = part.head.relations(outputs, targets["head"].clamp(min=0))
        losses = [
            nn.functional.cross_entropy(outputs[name].flatten(0, 1), t.flatten(), reduction="sum")
            for name, t in targets.items()
        ]
        return torch.stack(losses).sum() / lengths.sum()

    def score(self, folder: Path) -> dict[str, Any]:
        gold = self.held_out[: self.recipe.eval_size]
        return score_parses(list(Parser(folder, backend="torch").analyse(gold)), gold)
