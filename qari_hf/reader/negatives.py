"""Hard negatives: the gold span with a particle too many, or one too few."""

from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from typing import Any

import torch
from torch import Tensor

from ..hub.particles import Lexicon, bare
from ..hub.spelling import derive_word_ids, read_vocabulary


class BoundaryNegatives:
    """Finds, for each gold span, where its negatives end."""

    def __init__(self, tokenizer: Any, particles: Iterable[str]) -> None:
        self.lexicon = Lexicon(particles)
        self.letters, self.roles = read_vocabulary(tokenizer, len(tokenizer))

    def __call__(
        self, input_ids: Tensor, starts: Tensor, ends: Tensor, word_ids: Tensor | None = None
    ) -> Tensor:
        """[batch, 2]: the end of the extended span and of the shortened one, or -1."""
        if word_ids is None:
            word_ids = torch.from_numpy(derive_word_ids(self.roles[input_ids.cpu().numpy()]))
        columns = (input_ids, word_ids, starts.view(-1), ends.view(-1))
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return torch.tensor([self._ends(*row) for row in rows], device=input_ids.device)

    def _ends(self, ids: list[int], word_ids: list[int], start: int, end: int) -> tuple[int, int]:
        if not 0 < start <= end < len(ids):
            return -1, -1
        beyond = next(
            (i for i in range(end + 1, len(ids)) if word_ids[i] != word_ids[end]), len(ids)
        )
        stop = next((i for i in range(beyond, len(ids)) if word_ids[i] < 0), len(ids))
        following = list(islice(self._words(ids, word_ids, beyond, stop), self.lexicon.longest))
        inside = list(self._words(ids, word_ids, start, end + 1))
        added = self.lexicon.leading([word for word, _ in following])
        dropped = self.lexicon.trailing([word for word, _ in inside])
        return following[added - 1][1] if added else -1, inside[-dropped - 1][1] if dropped else -1

    def _words(
        self, ids: Sequence[int], word_ids: Sequence[int], first: int, stop: int
    ) -> Iterable[tuple[str, int]]:
        """Each word, and the position of its last token that is more than punctuation."""
        for _, group in groupby(range(first, stop), key=word_ids.__getitem__):
            pieces = {i: self.letters[ids[i]] for i in group}
            last = max((i for i, piece in pieces.items() if bare(piece)), default=max(pieces))
            yield "".join(pieces.values()), last
