"""Training the coreference model."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..data.coreference import CorefDocument, read_coreference
from ..metrics.coreference import score_coreference
from ..runtime.parts import Part
from ..runtime.rows import Framer
from ..runtime.training.holding_out import hold_out_groups
from ..runtime.training.parts import Lesson, word_vectors
from ..runtime.training.recipe import BaseRecipe
from ..runtime.training.starting import Start
from ..runtime.word_models import load_head
from .layers import AFTER, BEFORE, IMPOSSIBLE, Clues, CorefHead
from .model import Resolver

_PAIR_WEIGHT = 0.5
# For a link, and for a mention with none. Among equals the first wins.
_THRESHOLDS = list(product((0, -1, 1, -2, 2, -3), (100, 6, 4, 2, 0)))


class CorefLesson(Lesson):
    """Each mention is learnt as its head word; of two with one head, the shorter."""

    about = "# Coreference\n\nA word-level coreference model on {encoder}, for `qari coref`."
    unit = "documents"
    head_rate = 2.0
    fitted = ", which also set the thresholds for a link and for a singleton"

    def __init__(self, recipe: BaseRecipe, start: Start) -> None:
        super().__init__(recipe, start)
        documents = [d for source in recipe.data for d in read_coreference(Path(source))]
        if not (documents := [document for document in documents if document.clusters]):
            raise ValueError(f"{recipe.data[0]} has no coreference chains to learn from.")
        self.documents, self.held_out = (
            (documents, read_coreference(Path(recipe.eval_data)))
            if recipe.eval_data
            else hold_out_groups(documents, [document.name for document in documents])
        )

    def head(self, hidden: int) -> nn.Module:
        head = CorefHead(hidden, self.settings["antecedents"])
        if self.goes_on:
            load_head(self.start.source, head)
        return head

    def examples(self, frame: Framer) -> list[dict[str, Any]]:
        documents = self.documents[: self.recipe.limit]
        framed = frame.words([d.words for d in documents], self.settings["pooling"])
        return [
            {"rows": rows, "sentences": d.sentences, "mentions": _mentions(d)}
            for rows, d in zip(framed, documents, strict=True)
        ]

    def loss(self, part: Part, frame: Framer, batch: list[dict[str, Any]]) -> Tensor:
        vectors = word_vectors(part, frame, [example["rows"] for example in batch])
        losses = [_loss(part.head, *pair) for pair in zip(vectors, batch, strict=True)]
        return torch.stack(losses).sum() / sum(len(example["mentions"]) for example in batch)

    def score(self, folder: Path) -> dict[str, Any]:
        resolver, gold = Resolver(folder, backend="torch"), self.held_out[: self.recipe.eval_size]
        readings = [resolver.read(document.sentences) for document in gold]
        scores = {
            threshold: score_coreference(
                [
                    replace(d, clusters=r.clusters(*threshold), members={})
                    for d, r in zip(gold, readings, strict=True)
                ],
                gold,
            )
            for threshold in _THRESHOLDS
        }
        self.settings["thresholds"] = max(
            scores, key=lambda threshold: scores[threshold]["conll_f1"]
        )
        best = scores[self.settings["thresholds"]]
        return {name: value for name, value in best.items() if name.endswith(("count", "f1"))}


def _mentions(document: CorefDocument) -> Tensor:
    """[mentions, 4]: head word, chain from 1, first word and last word."""
    heads = document.head_words()
    listed = [
        (heads[m], n, *m) for n, chain in enumerate(document.clusters, start=1) for m in chain
    ]
    by_head = {row[0]: row for row in sorted(listed, key=lambda row: row[2] - row[3])}
    return torch.tensor(list(by_head.values()))


def _loss(head: Any, words: Tensor, example: dict[str, Any]) -> Tensor:
    gold = example["mentions"].to(words.device)
    heads, clues = gold[:, 0], Clues.of(example["sentences"], words.device)
    chains = heads.new_zeros(len(words)).scatter(0, heads, gold[:, 1])
    words = head.norm(words)
    mentions = head.mention(words)[:, 0].float()
    binary = nn.functional.binary_cross_entropy_with_logits
    total = binary(mentions, (chains > 0).float(), reduction="sum")
    for later, earlier, scores in head.links(words, mentions, clues, also=heads):
        possible = scores > IMPOSSIBLE / 2
        right = (chains[earlier] == chains[later, None]) & (chains[later, None] > 0) & possible
        logs = nn.functional.pad(scores, (1, 0)).log_softmax(dim=1)
        allowed = torch.cat([~right.any(dim=1, keepdim=True), right], dim=1)
        total = total - logs.masked_fill(~allowed, IMPOSSIBLE).logsumexp(dim=1).sum()
        pairs = binary(scores, right.float(), reduction="none") * possible
        total = total + _PAIR_WEIGHT * pairs.mean(dim=1).sum()
    edges = (gold[:, 2:] - heads[:, None]).clamp(-BEFORE, AFTER) + BEFORE
    losses = nn.functional.cross_entropy(head.spans(words, heads, clues), edges, reduction="none")
    # A gold span that crosses a sentence's end cannot be given.
    return total + losses[losses < -IMPOSSIBLE / 2].sum()
