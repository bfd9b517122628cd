"""A loaded part that reads words: its encoder on the fastest back end, and its head in torch."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..hub.batching import chunks
from .encoders import Encoder, open_encoder
from .loading import load_head
from .locating import ModelName, config_path, part_settings, read_config, resolve
from .torch_encoders import by_text, pool_words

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


def embed_words(
    encoder: Encoder, texts: Sequence[Sequence[str]], pooling: str = "mean"
) -> list[Tensor]:
    """For each list of words, which must not be empty, [words, hidden]."""
    framed = encoder.frame.words(texts, pooling)
    parts = chunks((row for rows in framed for row in rows), _ROWS_AT_ONCE)
    read = (pair for part in parts for pair in zip(encoder.run(part), part, strict=True))
    return by_text((pool_words(torch.from_numpy(states), row) for states, row in read), framed)
