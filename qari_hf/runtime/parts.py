"""Parts: the selector, the parser and the like, each a stock model with settings and a head.

A part's folder is a plain transformers checkpoint whose config has a `qari` entry. A pair
classifier is whole in it; a word-level model keeps its head in a file beside the encoder.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from ..hub.windows import BERT_LAYOUT
from .loading import load_classifier, load_config, load_encoder
from .locating import HEAD_FILE

CLASSIFIERS = ("selector", "paraphrase")
_POOLED_GAIN = 2


class Part(nn.Module):
    """A stock model as its `backbone` and its `head`, the names that adapters use.

    Attributes:
        cut: Whether the setting `layers` has just shortened the encoder.
    """

    def __init__(self, source: str, settings: Mapping[str, Any], config: Any = None) -> None:
        """`config` stands in for the folder's own, as when the folder holds a QARI reader."""
        super().__init__()
        options: dict[str, Any] = {"num_labels": 1} if settings["task"] in CLASSIFIERS else {}
        stored = load_config(source) if config is None else config
        layers = settings.get("layers", 0)
        self.cut = layers not in (0, (getattr(stored, "qari", None) or {}).get("layers"))
        if self.cut:
            if stored.model_type not in BERT_LAYOUT or not 0 < layers < stored.num_hidden_layers:
                raise ValueError(
                    "layers must be fewer than the encoder's, which must be like BERT."
                )
            options["num_hidden_layers"] = layers + 1
        if config is not None:
            config.update(options)
            options = {"config": config, "key_mapping": {r"^backbone\.": ""}}
        if settings["task"] in CLASSIFIERS:
            model = load_classifier(source, trained=False, ignore_mismatched_sizes=True, **options)
        else:
            model = load_encoder(source, **options)
        model.config.qari = dict(settings)
        self.backbone: Any = model.base_model
        if self.cut:
            _make_pooling(self.backbone.encoder.layer[-1])
        own = model.named_children() if model is not self.backbone else ()
        self.head: Any = nn.ModuleDict({n: m for n, m in own if m is not self.backbone})
        self._whole = (model,)

    @property
    def whole(self) -> Any:
        """The stock model. It is not a submodule, so that each weight has one name."""
        return self._whole[0]

    def save(self, folder: Path, tokenizer: Any, head: Mapping[str, Tensor]) -> None:
        """Write the checkpoint. `head` is the state of a word-level model's head."""
        # The original format, if the start was a reader, would be the reader's names.
        self.whole.save_pretrained(folder, save_original_format=False)
        tokenizer.save_pretrained(folder)
        if self.whole is self.backbone:
            tensors = {name: t.to("cpu", torch.float32).contiguous() for name, t in head.items()}
            save_file(tensors, folder / HEAD_FILE)


@torch.no_grad()
def _make_pooling(layer: Any) -> None:
    """Turn a layer into one that adds the mean of all tokens to each.

    A stock classifier reads the first token, which half-way up a pretrained encoder is the same
    for every text. Training goes on to teach this layer which tokens to attend to.
    """
    for module in layer.modules():
        if isinstance(module, nn.Linear | nn.LayerNorm):
            module.weight.fill_(isinstance(module, nn.LayerNorm))
            module.bias.zero_()
    for linear in (
        layer.attention.self.key,
        layer.attention.self.value,
        layer.attention.output.dense,
    ):
        nn.init.eye_(linear.weight)
    layer.attention.output.dense.weight.mul_(_POOLED_GAIN)
