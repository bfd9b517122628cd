"""The layers that QARI adds to an encoder."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .spelling import OPENS, TOKEN_CHARS, character_table, derive_word_ids, read_vocabulary, spell


class Speller(nn.Module):
    """A saved table from tokens to characters, and the words that it spells."""

    characters: Tensor
    roles: Tensor

    def __init__(self, vocab_size: int, *, buckets: int, max_word_chars: int) -> None:
        super().__init__()
        self.buckets = buckets
        self.max_word_chars = max_word_chars
        self.register_buffer("characters", torch.zeros(vocab_size, TOKEN_CHARS, dtype=torch.int16))
        self.register_buffer("roles", torch.full((vocab_size,), OPENS, dtype=torch.int8))

    def fill(self, tokenizer: Any) -> None:
        """Write the tokenizer's vocabulary into the table."""
        letters, roles = read_vocabulary(tokenizer, len(self.roles))
        self.characters.copy_(torch.from_numpy(character_table(letters, self.buckets)))
        self.roles.copy_(torch.from_numpy(roles))

    def resize(self, vocab_size: int) -> None:
        """Follow the embeddings. New tokens are words with no letters until `fill`."""
        extra = vocab_size - len(self.roles)
        self.characters = nn.functional.pad(self.characters, (0, 0, 0, extra))
        self.roles = nn.functional.pad(self.roles, (0, extra), value=OPENS)

    def word_ids(self, input_ids: Tensor) -> np.ndarray:
        """The words that the fast tokenizer would give, numbered through the whole row."""
        return derive_word_ids(self.roles[input_ids].cpu().numpy())

    def forward(self, input_ids: Tensor, word_ids: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Distinct spellings [words, max_word_chars], and each token's row [batch, tokens]."""
        words = self.word_ids(input_ids) if word_ids is None else word_ids.cpu().numpy()
        spelt = spell(self.characters[input_ids].cpu().numpy(), words, self.max_word_chars)
        spellings, rows = (torch.from_numpy(array).to(input_ids.device) for array in spelt)
        return spellings, rows.view_as(input_ids)


class CharCNN(nn.Module):
    """`c = W max_k relu(conv(embed(characters)))_k`, the maximum taken over real characters."""

    def __init__(self, *, buckets: int, dim: int, filters: int, width: int, hidden: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(buckets, dim, padding_idx=0)
        # A linear layer over unfolded windows is the same convolution, and a CPU does not compile
        # a new kernel for it each time the number of words changes.
        self.convolution = nn.Linear(dim * width, filters)
        self.projection = nn.Linear(filters, hidden)
        self.width = width

    def forward(self, spellings: Tensor) -> Tensor:
        """[words, characters], right-aligned and padded with 0 -> [words, hidden]."""
        padded = nn.functional.pad(spellings, ((self.width - 1) // 2, self.width // 2))
        real = spellings > 0
        features = self.convolution(
            self.embedding(padded.unfold(1, self.width, 1)[real]).flatten(1)
        )
        word = real.nonzero()[:, :1].expand_as(features)
        # Starting the maximum from zero is the ReLU.
        pooled = features.new_zeros(len(spellings), features.shape[1])
        return self.projection(pooled.scatter_reduce(0, word, features, "amax"))


class GatedFusion(nn.Module):
    """`g = sigmoid(W [h; c] + b)` and `f = g * h + (1 - g) * c`, all [..., hidden]."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.gate = nn.Linear(2 * hidden, hidden)

    def forward(self, semantic: Tensor, characters: Tensor) -> tuple[Tensor, Tensor]:
        """Return the fused vectors and the gate."""
        gate = torch.sigmoid(self.gate(torch.cat([semantic, characters], dim=-1)))
        return gate * semantic + (1 - gate) * characters, gate
