"""A decision to explain: one input, its words, and the model's score for what it decided."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..hub.alignment import Aligned
from ..hub.windows import Window
from ..text.sentences import Offsets, split_words, terms

HIDDEN = -1e4
_BATCH_TOKENS = 2048


class Subject(ABC):
    """One input to a model.

    Attributes:
        words: The offsets of the words to explain.
        owners: Each token's word, or -1.
        answer_words: The numbers of the words that are the decision itself.
    """

    def __init__(
        self, model: Any, inputs: dict[str, np.ndarray], words: list[Offsets], owners: np.ndarray
    ) -> None:
        self.model, self.backbone, self.words = model, model.base_model, words
        self.inputs = {
            name: torch.as_tensor(ids, device=model.device) for name, ids in inputs.items()
        }
        self.owners = torch.as_tensor(owners, device=model.device)
        self.answer_words: list[int] = []

    @abstractmethod
    def decide(self, inputs: dict[str, Tensor], shown: Tensor) -> tuple[Tensor, Tensor]:
        """The decision's logit and log-probability, [batch], with only `shown` tokens in play."""

    def run(self, shown: Tensor | None = None, bias: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """`decide`, with tokens hidden from attention, or with each one's `bias` added to it."""
        shown = torch.ones_like(self.owners, dtype=torch.bool)[None] if shown is None else shown
        inputs = {name: ids.expand(len(shown), -1) for name, ids in self.inputs.items()}
        inputs["attention_mask"] = shown.long()
        if bias is not None:
            inputs["attention_mask"] = bias.to(self.model.dtype).expand(1, 1, len(bias), -1)
        return self.decide(inputs, shown)

    @torch.no_grad()
    def chances(self, kept: Tensor) -> Tensor:
        """The decision's probability for each row of `kept`, [batch, words], which is 1 or 0."""
        kept = torch.nn.functional.pad(kept.to(self.owners.device) > 0, (0, 1), value=True)
        batches = kept[:, self.owners].split(max(1, _BATCH_TOKENS // len(self.owners)))
        return torch.cat([self.run(shown)[1].exp() for shown in batches]).cpu()

    def by_word(self, values: Tensor) -> np.ndarray:
        """The sum of each word's tokens' values."""
        owners, weights = self.owners.cpu().numpy(), values.detach().float().cpu().numpy()
        return np.bincount(owners + 1, weights, len(self.words) + 1)[1:]


def words_of(passage: Aligned, first: int, stop: int) -> tuple[list[Offsets], np.ndarray]:
    """The words, less punctuation, of tokens `first` to `stop`, and each token's word."""
    starts, ends = passage.starts[first:stop], passage.ends[first:stop]
    if not len(starts):
        return [], starts
    spans = split_words(passage.text, int(starts[0]), int(ends.max()))
    words = [(a, b) for a, b in spans if terms(passage.text[a:b])]
    bounds = np.array([*words, (len(passage.text), len(passage.text) + 1)])
    owners = np.searchsorted(bounds[:, 1], starts, side="right")
    return words, np.where(bounds[owners, 0] < ends, owners, -1)


def _placed(owners: np.ndarray, offset: int, length: int) -> np.ndarray:
    return np.pad(owners, (offset, length - offset - len(owners)), constant_values=-1)


class SpanSubject(Subject):
    """A reader's giving the span `answer` of the window's passage."""

    def __init__(self, model: Any, window: Window, answer: Offsets, uses_types: bool) -> None:
        words, owners = words_of(window.passage, window.first, window.stop)
        inputs = {"input_ids": window.input_ids} | (
            {"token_type_ids": window.token_type_ids} if uses_types else {}
        )
        super().__init__(model, inputs, words, _placed(owners, window.offset, len(window)))
        self.answer_words = [n for n, (a, b) in enumerate(words) if a < answer[1] and answer[0] < b]
        # The decoder adds up the tokens of the answer's first word, and those of its last.
        units = np.cumsum(window.passage.edges[window.first : window.stop])
        ends = np.clip(
            np.array(window.passage.tokens_of(*answer)) - window.first, 0, len(units) - 1
        )
        edges = [np.flatnonzero(units == units[token]) + window.offset for token in ends]
        self._edges = [torch.as_tensor(tokens, device=model.device) for tokens in edges]
        self._possible = torch.zeros_like(self.owners, dtype=torch.bool)
        self._possible[0] = self._possible[window.body] = True

    def decide(self, inputs: dict[str, Tensor], shown: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(**inputs)
        logit, log_chance = 0, 0
        for logits, tokens in zip(
            (output.start_logits, output.end_logits), self._edges, strict=True
        ):
            logits = logits.float().masked_fill(~(shown & self._possible), HIDDEN)
            logit = logit + logits[:, tokens].amax(dim=1) - logits[:, 0]
            log_chance = log_chance + logits[:, tokens].logsumexp(dim=1) - logits.logsumexp(dim=1)
        return torch.as_tensor(logit), torch.as_tensor(log_chance)

    @torch.no_grad()
    def character_shares(self) -> np.ndarray | None:
        """For QARI with its gate, the share of each word's vector that came from its letters."""
        if not hasattr(self.model, "fusion"):
            return None
        ids = self.inputs["input_ids"][None]
        states = self.backbone(**{name: x[None] for name, x in self.inputs.items()})[0]
        gate = self.model.fuse(states, self.model.spell(ids)).gate[0].float().mean(dim=-1)
        return self.by_word(1 - gate) / self.by_word(torch.ones_like(gate)).clip(min=1)


class LabelSubject(Subject):
    """A classifier's giving its likeliest label. One logit is read as yes against no.

    Args:
        texts: One text, or two of which the second is explained.
    """

    def __init__(self, model: Any, frame: Any, texts: Sequence[str]) -> None:
        aligned = frame.align(texts)
        row = frame(*(text.ids for text in aligned))
        others = min(len(aligned[0]), max(frame.room // 4, frame.room - len(aligned[-1]))) * (
            len(texts) > 1
        )
        specials = len(frame.template.before) + len(frame.template.between) * (len(texts) > 1)
        count = len(row) - specials - others - len(frame.template.after)
        words, owners = words_of(aligned[-1], 0, count)
        inputs = {name: ids[0, : len(row)] for name, ids in frame.pad([row]).items()}
        super().__init__(model, inputs, words, _placed(owners, specials + others, len(row)))
        with torch.no_grad():
            self.label = int(
                self._logits({name: x[None] for name, x in self.inputs.items()}).argmax()
            )

    def _logits(self, inputs: dict[str, Tensor]) -> Tensor:
        logits = self.model(**inputs).logits.float()
        return torch.cat([-logits, logits], dim=1) / 2 if logits.shape[1] == 1 else logits

    def decide(self, inputs: dict[str, Tensor], shown: Tensor) -> tuple[Tensor, Tensor]:
        logits = self._logits(inputs)
        return logits[:, self.label] - logits.mean(dim=1), logits.log_softmax(dim=1)[:, self.label]
