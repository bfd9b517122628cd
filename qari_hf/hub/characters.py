"""Rebuilding whole words from token ids, so that no custom tokenizer is needed."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

CONTINUES, OPENS, SPECIAL = 0, 1, 2
TOKEN_CHARS = 16


def read_vocabulary(tokenizer: Any, size: int) -> tuple[list[str], np.ndarray]:
    """For each of `size` token ids, its letters and whether it opens or continues a word."""
    vocabulary = {token: i for token, i in tokenizer.get_vocab().items() if i < size}
    wordpiece = type(tokenizer.backend_tokenizer.model).__name__ == "WordPiece"
    added = set(tokenizer.added_tokens_decoder)
    letters, roles = [""] * size, np.full(size, OPENS, dtype=np.int8)
    for token, i in vocabulary.items():
        if wordpiece:
            opens, letters[i] = not token.startswith("##"), token.removeprefix("##")
        else:
            opens, letters[i] = token.startswith(("▁", "Ġ")), token.lstrip("▁Ġ")
        if not opens and i not in added:
            roles[i] = CONTINUES
    for i in tokenizer.all_special_ids:
        if i < size:
            letters[i], roles[i] = "", SPECIAL
    if tokenizer.unk_token_id is not None:
        letters[tokenizer.unk_token_id] = "\ufffd"
        roles[tokenizer.unk_token_id] = OPENS if wordpiece else CONTINUES
    return letters, roles


def derive_word_ids(roles: Tensor) -> Tensor:
    """Number the words of each row of `roles` [batch, tokens]; special tokens get -1."""
    special = roles == SPECIAL
    after_special = nn.functional.pad(special[:, :-1], (1, 0), value=True)
    opens = ((roles == OPENS) | after_special) & ~special
    return (opens.cumsum(dim=1) - 1).masked_fill(special, -1)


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
        endings = np.array([token[-TOKEN_CHARS:] for token in letters], dtype=f"U{TOKEN_CHARS}")
        points = endings.view(np.uint32).reshape(-1, TOKEN_CHARS)
        ids = np.where(points > 0, np.maximum(points % self.buckets, 1), 0)
        self.characters.copy_(torch.from_numpy(ids.astype(np.int16)))
        self.roles.copy_(torch.from_numpy(roles))

    def resize(self, vocab_size: int) -> None:
        """Follow the embeddings. New tokens are words with no letters until `fill`."""
        extra = vocab_size - len(self.roles)
        self.characters = nn.functional.pad(self.characters, (0, 0, 0, extra))
        self.roles = nn.functional.pad(self.roles, (0, extra), value=OPENS)

    def word_ids(self, input_ids: Tensor) -> Tensor:
        """The ids that the fast tokenizer would give, numbered through the whole row."""
        return derive_word_ids(self.roles[input_ids])

    def forward(self, input_ids: Tensor, word_ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return distinct spellings [words, max_word_chars] and each token's row [batch, tokens].

        Spellings are right-aligned and padded with 0. A token outside any word has a blank one.
        """
        inside = word_ids >= 0
        opens = word_ids != nn.functional.pad(word_ids[:, :-1], (1, 0), value=-1)
        word = ((opens & inside).flatten().cumsum(dim=0) * inside.flatten()).long()
        characters = self.characters[input_ids.flatten()].long() * inside.reshape(-1, 1)
        stream = nn.functional.pad(characters[characters > 0], (1, 0))
        lengths = word.new_zeros(int(word.max()) + 1).index_add_(0, word, (characters > 0).sum(1))
        back = torch.arange(self.max_word_chars - 1, -1, -1, device=word.device)
        index = (lengths.cumsum(dim=0)[:, None] - back) * (back < lengths[:, None])
        spellings, row = torch.unique(stream[index], dim=0, return_inverse=True)
        return spellings, row[word].view_as(input_ids)
