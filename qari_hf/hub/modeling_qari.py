"""QARI: an encoder, a whole-word char-CNN, gated fusion and a span head."""

import inspect
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import (
    MODEL_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForQuestionAnswering,
    AutoTokenizer,
    PreTrainedModel,
)
from transformers.utils import ModelOutput, logging

from .configuration_qari import QariConfig
from .layers import CharCNN, GatedFusion, Speller
from .losses import log_probabilities, span_loss

# Only files that this one imports are copied into a checkpoint.
from .pipeline_qari import QariPipeline  # noqa: F401
from .skimming import DROPPED, SkimGate, encode_with_gates

logger = logging.get_logger(__name__)


@dataclass
class QariModelOutput(ModelOutput):
    """Fused vectors and the gate, [batch, tokens, hidden], and span logits, [batch, tokens]."""

    last_hidden_state: Tensor | None = None
    start_logits: Tensor | None = None
    end_logits: Tensor | None = None
    gate: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


@dataclass
class QariAnswerOutput(ModelOutput):
    """The fields of a stock extractive reader's output. Position 0 is the null answer."""

    loss: Tensor | None = None
    start_logits: Tensor | None = None
    end_logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


class QariModel(PreTrainedModel):
    """The whole network. It holds the span head too, so saving from `AutoModel` loses nothing."""

    config_class = QariConfig
    base_model_prefix = "backbone"
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False
    _auto_class: Any = "AutoModel"
    _supports_sdpa = True
    # The table is constant, and int16 cannot be broadcast. The prefix is a `PeftModel`'s.
    _ddp_params_and_buffers_to_ignore = [
        f"{prefix}speller.{name}"
        for prefix in ("", "base_model.model.")
        for name in ("characters", "roles")
    ]

    def __init__(self, config: QariConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        encoder = config.encoder_config
        if backbone is None:
            backbone = AutoModel.from_config(
                encoder, trust_remote_code=False, **_without_pooler(encoder)
            )
        self.backbone: Any = backbone
        hidden = encoder.hidden_size
        if config.use_char_cnn:
            self.speller = Speller(
                encoder.vocab_size,
                buckets=config.char_buckets,
                max_word_chars=config.max_word_chars,
            )
            self.char_cnn = CharCNN(
                buckets=config.char_buckets,
                dim=config.char_dim,
                filters=config.char_filters,
                width=config.char_kernel_size,
                hidden=hidden,
            )
            if config.use_gate:
                self.fusion = GatedFusion(hidden)
        self.skim_gates = nn.ModuleList(SkimGate(hidden) for _ in config.skim_layers)
        self.dropout = nn.Dropout(config.head_dropout)
        self.qa_outputs = nn.Linear(hidden, 2)
        self._tokenizer: Any = None
        self.post_init()

    @classmethod
    def from_encoder(cls, name: str | os.PathLike[str], **settings: Any) -> Self:
        """Build a new reader on a pretrained encoder. `settings` are `QariConfig`'s.

        If `name` is a stock extractive reader, its span head is kept.
        """
        if unknown := sorted(set(settings) - set(QariConfig.__dataclass_fields__)):
            raise TypeError(f"QariConfig has no setting named {', '.join(unknown)}.")
        encoder = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if encoder.model_type == QariConfig.model_type:
            raise ValueError(f"{name} is already a QARI reader: call from_pretrained({name!r}).")
        head = None
        if any(kind.endswith("ForQuestionAnswering") for kind in encoder.architectures or ()):
            stock = AutoModelForQuestionAnswering.from_pretrained(name, dtype=torch.float32)
            backbone, head = stock.base_model, stock.qa_outputs
        else:
            backbone = AutoModel.from_pretrained(
                name, dtype=torch.float32, **_without_pooler(encoder)
            )
        settings = {**settings, "encoder_config": backbone.config, "encoder_name": str(name)}
        settings["attn_implementation"] = backbone.config._attn_implementation
        model = cls(QariConfig(**settings), backbone)
        if head is not None:
            model.qa_outputs.load_state_dict(head.state_dict())
        model.set_tokenizer(read_tokenizer(name, encoder))
        return model.eval()

    def set_tokenizer(self, tokenizer: Any) -> None:
        """Spell words from this tokenizer's vocabulary, and save it with the model."""
        self._tokenizer = tokenizer
        if self.config.use_char_cnn:
            self.speller.fill(tokenizer)

    def get_tokenizer(self) -> Any:
        """The tokenizer last set, or else the one stored with the weights, or else None."""
        if self._tokenizer is None and self.name_or_path:
            try:
                self._tokenizer = read_tokenizer(self.name_or_path, self.config.encoder_config)
            except (OSError, ValueError) as error:
                logger.warning(f"No tokenizer was found at {self.name_or_path}: {error}")
        return self._tokenizer

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        """Save a complete reader: weights, code and, unless one is there already, the tokenizer."""
        super().save_pretrained(save_directory, *args, **kwargs)
        if os.path.exists(os.path.join(save_directory, "tokenizer_config.json")):
            return
        if kwargs.get("is_main_process", True) and (tokenizer := self.get_tokenizer()) is not None:
            tokenizer.save_pretrained(save_directory)

    def _init_weights(self, module: nn.Module) -> None:
        # transformers skips a module with no parameters of its own, so the gate is found here.
        if isinstance(module, nn.Linear):
            is_gate = hasattr(self, "fusion") and module is self.fusion.gate
            nn.init.normal_(module.weight, std=0.02)
            nn.init.constant_(module.bias, self.config.gate_bias if is_gate else 0.0)
        elif isinstance(module, nn.Embedding):
            nn.init.normal_(module.weight)
            if not getattr(module.weight, "_is_hf_initialized", False):
                nn.init.zeros_(module.weight[0])

    def get_input_embeddings(self) -> nn.Module:
        return self.backbone.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.backbone.set_input_embeddings(value)

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        """Resize the embeddings and the character table; then call `set_tokenizer`."""
        embeddings = self.backbone.resize_token_embeddings(*args, **kwargs)
        self.config.encoder_config.vocab_size = embeddings.num_embeddings
        if self.config.use_char_cnn:
            self.speller.resize(embeddings.num_embeddings)
        return embeddings

    def spell(self, input_ids: Tensor, word_ids: Tensor | None = None) -> Tensor | None:
        """Each token's whole-word character vector, [batch, tokens, hidden]."""
        if not self.config.use_char_cnn:
            return None
        spellings, rows = self.speller(input_ids, word_ids)
        return nn.functional.embedding(rows, self.char_cnn(spellings))

    def fuse(self, states: Tensor, characters: Tensor | None) -> QariModelOutput:
        """Mix the encoder's states with character vectors, and score each position."""
        gate = None
        if characters is not None and self.config.use_gate:
            states, gate = self.fusion(states, characters)
        elif characters is not None:
            states = states + characters
        start, end = self.qa_outputs(self.dropout(states)).unbind(dim=-1)
        return QariModelOutput(states, start.contiguous(), end.contiguous(), gate)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        word_ids: Tensor | None = None,
        **kwargs: Any,
    ) -> Any:
        """Read `<s> question </s> passage </s>`.

        `word_ids` are the tokenizer's, with -1 for None; without them they are derived from
        `input_ids`. Other arguments go to the encoder, `inputs_embeds` among them.
        """
        return_dict = kwargs.pop("return_dict", None)
        if kwargs.get("inputs_embeds") is None:
            kwargs["input_ids"] = input_ids
        if token_type_ids is not None:
            kwargs["token_type_ids"] = token_type_ids
        encoded = self.backbone(attention_mask=attention_mask, return_dict=True, **kwargs)
        fused = self.fuse(encoded.last_hidden_state, self.spell(input_ids, word_ids))
        output = QariModelOutput(
            **fused, hidden_states=encoded.hidden_states, attentions=encoded.attentions
        )
        return output.to_tuple() if return_dict is False else output


class QariForQuestionAnswering(QariModel):
    """QARI with a stock reader's inputs and outputs. `QariTrainer` adds the contrastive term."""

    _auto_class = "AutoModelForQuestionAnswering"

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        word_ids: Tensor | None = None,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
        sentence_ids: Tensor | None = None,
        skim_budgets: Sequence[int] | None = None,
        **kwargs: Any,
    ) -> Any:
        """Score spans; with positions, also return their cross-entropy.

        With `sentence_ids` as well, the skim gates are trained, and `skim_budgets` says how many
        tokens go on after each.
        """
        return_dict = kwargs.pop("return_dict", None)
        fields: dict[str, Any] = {}
        gate_loss: Any = 0.0
        labelled = start_positions is not None and end_positions is not None
        if labelled and sentence_ids is not None and self.config.skim_layers:
            inputs = {
                "input_ids": input_ids,
                "attention_mask": attention_mask,
                "token_type_ids": token_type_ids,
            }
            start, end, gate_loss = self._skim(
                inputs, word_ids, sentence_ids, (start_positions, end_positions), skim_budgets
            )
        else:
            read = super().forward(input_ids, attention_mask, token_type_ids, word_ids, **kwargs)
            start, end = read.start_logits, read.end_logits
            fields = {"hidden_states": read.hidden_states, "attentions": read.attentions}
        if start_positions is not None and end_positions is not None:
            log_start, log_end = (log_probabilities(x, attention_mask) for x in (start, end))
            fields["loss"] = gate_loss + span_loss(
                log_start, log_end, start_positions, end_positions
            )
        output = QariAnswerOutput(start_logits=start, end_logits=end, **fields)
        return output.to_tuple() if return_dict is False else output

    def _skim(
        self,
        inputs: dict[str, Any],
        word_ids: Tensor | None,
        sentence_ids: Tensor,
        span: tuple[Any, Any],
        budgets: Sequence[int] | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        first, last = (position.view(-1, 1) for position in span)
        index = torch.arange(sentence_ids.shape[1], device=first.device)
        states, positions, gate_logits = encode_with_gates(
            self.backbone,
            dict(zip(self.config.skim_layers, self.skim_gates, strict=True)),
            inputs,
            sentence_ids=sentence_ids,
            gold=(index >= first) & (index <= last),
            budgets=budgets,
        )
        characters = self.spell(inputs["input_ids"], word_ids)
        if characters is not None:
            characters = characters.gather(1, positions[..., None].expand_as(states))
        fused: Any = self.fuse(states, characters)
        blank = fused.start_logits.new_full(sentence_ids.shape, DROPPED)
        target = sentence_ids.gather(1, first).view(-1)
        losses = [nn.functional.cross_entropy(logits, target) for logits in gate_logits]
        return (
            blank.scatter(1, positions, fused.start_logits),
            blank.scatter(1, positions, fused.end_logits),
            0.5 * torch.stack(losses).mean(),
        )


def read_tokenizer(name: str | os.PathLike[str], encoder: Any) -> Any:
    """The tokenizer stored at `name`, for an encoder with this config."""
    tokenizer = AutoTokenizer.from_pretrained(name, config=encoder, trust_remote_code=False)
    # Where the files are missing, transformers makes up a tokenizer with no vocabulary.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ValueError(f"{name} has no tokenizer files. Save the model's tokenizer there.")
    return tokenizer


def _without_pooler(encoder: Any) -> dict[str, Any]:
    """The argument, for encoders that have it, that leaves out a pooler we would never train."""
    kind: Any = MODEL_MAPPING[type(encoder)]
    parameters = inspect.signature(kind.__init__).parameters
    return {"add_pooling_layer": False} if "add_pooling_layer" in parameters else {}
