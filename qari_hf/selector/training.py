"""Training the pair classifiers, against the negatives that a search would bring up."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..data.paraphrases import Paraphrase, load_paraphrases
from ..data.selections import Selection, load_selections
from ..metrics.selection import score_selection
from ..retrieval.bm25 import Postings, best_of, bm25_scores, build_postings
from ..runtime.parts import Part
from ..runtime.rows import Framer
from ..runtime.torch_encoders import as_tensors
from ..runtime.training.holding_out import hold_out_groups
from ..runtime.training.parts import Lesson
from ..runtime.training.recipe import BaseRecipe
from ..runtime.training.starting import Start
from ..text.sentences import terms
from .model import Pair, Selector, pair_rows, probability
from .recipe import SelectorRecipe

_NEAR, _RANDOM_SHARE = 8, 0.15
_ALONE_SHARE = 0.25
_SCORED_NEGATIVES = 5


def focal_loss(logits: Tensor, labels: Tensor, positive_share: float, gamma: float) -> Tensor:
    """`-w (1 - p)^gamma log p` for the right class, with `w` evening out the two classes."""
    losses = nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    weights = 0.5 / torch.where(labels > 0, positive_share, 1 - positive_share)
    return (weights * (1 - (-losses).exp()).clamp(min=1e-6) ** gamma * losses).mean()


class _PairLesson(Lesson):
    unit = "pairs"

    def _as_examples(self, frame: Framer, pairs: list[tuple[Pair, bool]]) -> list[dict[str, Any]]:
        labels = [label for _, label in pairs]
        if all(labels) or not any(labels):
            raise ValueError("The data must give both pairs that match and pairs that do not.")
        self.positive_share = float(np.mean(labels))
        rows = pair_rows(frame, [pair for pair, _ in pairs])
        return [{"rows": [row], "label": label} for row, label in zip(rows, labels, strict=True)]

    def loss(self, part: Part, frame: Framer, batch: list[dict[str, Any]]) -> Tensor:
        inputs = as_tensors(frame.pad([e["rows"][0] for e in batch]), part.backbone.device)
        logits = part.whole(**inputs).logits[:, 0].float()
        labels = logits.new_tensor([example["label"] for example in batch])
        return focal_loss(logits, labels, self.positive_share, self.settings["focal_gamma"])

    def _scores(self, folder: Path, groups: list[list[tuple[Pair, bool]]]) -> dict[str, Any]:
        if not groups:
            return {"count": 0}
        pairs = [pair for group in groups for pair, _ in group]
        scores = iter(probability(Selector(folder, backend="torch").logits(pairs)))
        return score_selection(
            [[next(scores) for _ in group] for group in groups],
            [[label for _, label in group] for group in groups],
        )


class SelectorLesson(_PairLesson):
    """Each question with one paragraph of its answer, and a few others of its article."""

    about = (
        "# Answer paragraph selector\n\nA cross-encoder on {encoder} that says whether a paragraph "
        "is part of a question's answer."
    )
    fitted = f", each question with one right paragraph and {_SCORED_NEGATIVES} hard wrong ones"

    def __init__(self, recipe: SelectorRecipe, start: Start) -> None:
        super().__init__(recipe, start)
        first, *others = (load_selections(source, training=True) for source in recipe.data)
        if recipe.eval_data:
            self.held_out = load_selections(recipe.eval_data)
        else:
            first, self.held_out = hold_out_groups(first, [s.article for s in first], share=0.06)
        every = first + [selection for other in others for selection in other]
        for selections in (every, self.held_out):
            random.Random(0).shuffle(selections)
        self.selections = recipe.share_of(every)
        self._postings: dict[int, Postings] = {}

    def examples(self, frame: Framer) -> list[dict[str, Any]]:
        rng = random.Random(self.recipe.seed)
        count = self.settings["negatives"]
        pairs = [pair for s in self.selections for pair in self._pairs(s, count, rng)]
        # A reranker is often given paragraphs with nothing before them.
        alone = [
            (p._replace(preceding="") if rng.random() < _ALONE_SHARE else p, y) for p, y in pairs
        ]
        return self._as_examples(frame, alone)

    def _pairs(
        self, selection: Selection, count: int, rng: random.Random
    ) -> list[tuple[Pair, bool]]:
        texts, chosen = selection.paragraphs, selection.chosen
        if id(texts) not in self._postings:
            self._postings[id(texts)] = build_postings(texts)
        scores = bm25_scores(self._postings[id(texts)], selection.question, len(texts))
        wrong = [n for n in np.argsort(-scores, kind="stable").tolist() if n not in chosen]
        numbers = [rng.choice(chosen)]
        for _ in range(min(count, len(wrong))):
            near = len(wrong) if rng.random() < _RANDOM_SHARE else min(_NEAR, len(wrong))
            numbers.append(wrong.pop(int(near * rng.random() ** 2)))
        return [
            (Pair(selection.question, texts[n], texts[n - 1] if n else ""), n in chosen)
            for n in numbers
        ]

    def score(self, folder: Path) -> dict[str, Any]:
        rng, held_out = random.Random(0), self.held_out[: self.recipe.eval_size]
        return self._scores(folder, [self._pairs(s, _SCORED_NEGATIVES, rng) for s in held_out])


class ParaphraseLesson(_PairLesson):
    """Pairs that mean the same; unless the data has its own negatives, each with look-alikes."""

    about = (
        "# Paraphrase classifier\n\nA cross-encoder on {encoder} that says whether two texts mean "
        "the same."
    )

    def __init__(self, recipe: BaseRecipe, start: Start) -> None:
        super().__init__(recipe, start)
        pairs = [pair for source in recipe.data for pair in load_paraphrases(source)]
        random.Random(0).shuffle(pairs)
        self.pairs, self.held_out = (
            (pairs, load_paraphrases(recipe.eval_data))
            if recipe.eval_data
            else hold_out_groups(pairs, [pair.group or pair.first for pair in pairs])
        )

    def examples(self, frame: Framer) -> list[dict[str, Any]]:
        groups = self._groups(self.pairs, self.recipe.limit)
        return self._as_examples(frame, [pair for group in groups for pair in group])

    def _groups(
        self, pairs: Sequence[Paraphrase], limit: int | None
    ) -> list[list[tuple[Pair, bool]]]:
        groups = [[(Pair(pair.first, pair.second), pair.same)] for pair in pairs[:limit]]
        if not pairs or not all(pair.same for pair in pairs):
            return groups
        postings = build_postings([pair.second for pair in pairs])
        for pair, group in zip(pairs, groups, strict=False):
            own = terms(pair.first), terms(pair.second)
            near = [pairs[n] for n in best_of(bm25_scores(postings, pair.first, len(pairs)), _NEAR)]
            wrong = [o for o in near if terms(o.first) not in own and terms(o.second) not in own]
            group += [
                (Pair(pair.first, o.second), False) for o in wrong[: self.settings["negatives"]]
            ]
        return groups

    def score(self, folder: Path) -> dict[str, Any]:
        return self._scores(folder, self._groups(self.held_out, self.recipe.eval_size))
