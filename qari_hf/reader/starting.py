"""The model that a training run starts from: a QARI reader, a stock reader or a bare encoder."""

from typing import Any

import torch

from ..hub.configuration_qari import QariConfig
from ..hub.modeling_qari import QariForQuestionAnswering
from ..hub.windows import BERT_LAYOUT
from ..runtime.loading import load_model, load_tokenizer
from ..runtime.locating import explaining_failure
from ..runtime.training.lora import prepare
from ..runtime.training.starting import Start
from .recipe import Recipe


class StartingPoint(Start):
    """What `name` holds, and the trainable reader made from it."""

    def load(self, recipe: Recipe, device: torch.device, dtype: torch.dtype) -> tuple[Any, Any]:
        """The model, set up for a resolved recipe, and its tokenizer."""
        known = set(QariConfig.__annotations__) - {
            "encoder_config",
            "encoder_name",
            "format_version",
        }
        if unknown := sorted(set(recipe.settings) - known):
            raise ValueError(f"There is no setting {unknown[0]}. Choose from {sorted(known)}.")
        model = self._reader(recipe) if self.is_reader else self._encoder(recipe)
        prepare(model, recipe.lora_rank or 0, self.adapter, device, dtype)
        return model, model.get_tokenizer()

    def _gates(self, recipe: Recipe) -> dict[str, Any]:
        """The setting that adds skim gates, if they are wanted and the model has none."""
        encoder = getattr(self.config, "encoder_config", self.config)
        if not recipe.skim or encoder.model_type not in BERT_LAYOUT or self._has_gates():
            return {}
        depth = encoder.num_hidden_layers
        return {"skim_layers": sorted({depth // 6, 5 * depth // 12, 2 * depth // 3} - {0})}

    def _has_gates(self) -> bool:
        return bool(getattr(self.config, "skim_layers", None))

    def _encoder(self, recipe: Recipe) -> Any:
        with explaining_failure(self.source):
            settings = self._gates(recipe) | recipe.settings
            return QariForQuestionAnswering.from_encoder(self.source, **settings)

    def _reader(self, recipe: Recipe) -> Any:
        config = QariConfig.from_dict(self.config.to_dict() | self._gates(recipe) | recipe.settings)
        # Gates can be added after those that are there.
        gates = self.config.skim_layers
        shape = ("use_", "char_", *["skim_layers"] * (config.skim_layers[: len(gates)] != gates))
        changed = [k for k in recipe.settings if getattr(config, k) != getattr(self.config, k)]
        if fixed := [name for name in changed if name.startswith(shape)]:
            raise ValueError(
                f"{fixed[0]} cannot change in a trained reader. Start from an encoder: "
                f"--model {self.config.encoder_name}"
            )
        model = load_model(self.source, new="skim_gates.", config=config, dtype=torch.float32)
        model.set_tokenizer(load_tokenizer(self.source))
        return model
