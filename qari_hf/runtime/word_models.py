"""A loaded part that reads words: its encoder on the fastest back end, and its head in torch."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ..hub.batching import chunks
from .encoders import Encoder, open_encoder
from .locating import (
    HEAD_FILE,
    ModelName,
    config_path,
    explaining_failure,
    model_file,
    part_settings,
    read_config,
    resolve,
)
from .rows import Row

_ROWS_AT_ONCE = 256


class WordModel:
    """`make_head(hidden, settings)` builds the head that the folder's weights then fill."""

    def __init__(
        self,
        model: ModelName,
        task: str,
        make_head: Callable[[int, dict[str, Any]], nn.Module],
        backend: str,
    ) -> None:
        source = resolve(model)
        self.settings = part_settings(source, task)
        config = read_config(config_path(source))
        self.head: Any = make_head(config.get("hidden_size") or config["dim"], self.settings).eval()
        load_head(source, self.head)
        self.encoder = open_encoder(source, "states", backend)

    def vectors(self, texts: Sequence[Sequence[str]]) -> list[Tensor]:
        """Each text's [words, hidden]."""
        return embed_words(self.encoder, texts, self.settings["pooling"])


def load_head(source: str, head: nn.Module) -> None:
    """Fill `head` with the layers that a model keeps beside its encoder."""
    with explaining_failure(source):
        head.load_state_dict(load_file(model_file(source, HEAD_FILE)))


def embed_words(
    encoder: Encoder, texts: Sequence[Sequence[str]], pooling: str = "mean"
) -> list[Tensor]:
    """For each list of words, which must not be empty, [words, hidden]."""
    framed = encoder.frame.words(texts, pooling)
    parts = chunks((row for rows in framed for row in rows), _ROWS_AT_ONCE)
    read = (pair for part in parts for pair in zip(encoder.run(part), part, strict=True))
    return by_text((pool_words(torch.from_numpy(states), row) for states, row in read), framed)


def pool_words(states: Tensor, row: Row) -> Tensor:
    """The mean state of each word's tokens: [tokens, hidden] -> [words, hidden]."""
    owners = torch.as_tensor(row.owners, device=states.device)
    tokens, owners = states[: len(row)][owners >= 0].float(), owners[owners >= 0]
    owners = owners - owners[0]
    counts = torch.bincount(owners)
    sums = tokens.new_zeros(len(counts), tokens.shape[1]).index_add(0, owners, tokens)
    return sums / counts[:, None]


def by_text(pooled: Iterable[Tensor], texts: Sequence[Sequence[Row]]) -> list[Tensor]:
    """Join the word vectors of each text's rows."""
    pooled = iter(pooled)
    return [torch.cat(list(islice(pooled, len(rows)))) for rows in texts]
