"""Rebuilding whole words from token ids, so that no custom tokenizer is needed."""

from typing import Any

import numpy as np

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


def character_table(letters: list[str], buckets: int) -> np.ndarray:
    """The ids of each token's last characters, [tokens, TOKEN_CHARS], padded with 0."""
    endings = np.array([token[-TOKEN_CHARS:] for token in letters], dtype=f"U{TOKEN_CHARS}")
    points = endings.view(np.uint32).reshape(-1, TOKEN_CHARS)
    return np.where(points > 0, np.maximum(points % buckets, 1), 0).astype(np.int16)


def derive_word_ids(roles: np.ndarray) -> np.ndarray:
    """Number the words along the last axis of `roles`; special tokens get -1."""
    special = roles == SPECIAL
    opens = (roles == OPENS) | np.roll(special, 1, axis=-1)
    opens[..., 0] = True
    return np.where(special, -1, (opens & ~special).cumsum(axis=-1) - 1)


def spell(
    characters: np.ndarray, word_ids: np.ndarray, length: int, tokens: Any = slice(None)
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct words of some tokens, [words, length], and each token's row among them.

    A word is right-aligned and padded with 0, so a long one keeps its ending. A token outside any
    word has a blank row.

    Args:
        characters: [..., TOKEN_CHARS], rows of the character table.
        word_ids: [...], with -1 outside words.
        tokens: An index into the flattened tokens; all by default.
    """
    inside = (word_ids >= 0).ravel()
    word = (np.diff(word_ids, prepend=-1).ravel() != 0).cumsum() * inside
    characters = characters.reshape(len(word), -1)
    real = (characters > 0) & inside[:, None]
    stream = np.append(np.int16(0), characters[real])
    sizes = np.bincount(word, weights=real.sum(axis=1)).astype(np.int64)
    wanted, rows = np.unique(word[tokens], return_inverse=True)
    back = np.arange(length)[::-1]
    spelt = stream[(sizes.cumsum()[wanted, None] - back) * (back < sizes[wanted, None])]
    keys = spelt.view(f"V{spelt.itemsize * length}").ravel()
    _, firsts, distinct = np.unique(keys, return_index=True, return_inverse=True)
    return spelt[firsts].astype(np.int64), distinct[rows]
