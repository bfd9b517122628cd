"""The settings that a QARI checkpoint carries."""

from typing import Any

from transformers import CONFIG_MAPPING, AutoConfig, PreTrainedConfig

from .normalization import NORMALIZATIONS
from .particles import URDU_PARTICLES
from .windows import BERT_LAYOUT, check_choice

FORMAT_VERSION = 1


def _entry_points() -> dict[str, Any]:
    return {
        "auto_map": {
            "AutoConfig": "configuration_qari.QariConfig",
            "AutoModel": "modeling_qari.QariModel",
            "AutoModelForQuestionAnswering": "modeling_qari.QariForQuestionAnswering",
        },
        "custom_pipelines": {
            "question-answering": {
                "impl": "pipeline_qari.QariPipeline",
                "pt": ["AutoModelForQuestionAnswering"],
                "type": "text",
            }
        },
    }


class QariConfig(PreTrainedConfig):
    """Architecture, loss, text handling and calibration of a QARI reader.

    Args:
        encoder_config: The encoder's own config, or its dict. XLM-R base if omitted.
        encoder_name: Where the encoder's first weights came from.
        use_char_cnn: Add whole-word character features to the encoder's output.
        use_gate: Mix the two with a learned gate; otherwise add them.
        gate_bias: The gate's starting bias. 0 is the paper's even mix; 3 starts at 95% encoder.
        char_buckets: A character's id is its code point modulo this. With 2048, Latin, Arabic,
            Devanagari, Tamil and Telugu letters never share an id.
        max_word_chars: A longer word keeps its ending.
        contrastive_weight: Weight of the boundary-contrastive term; 0 turns it off.
        contrastive_margin: How far the gold span must lead a negative. May be negative.
        contrastive_scoring: "log" adds log-probabilities; "product" multiplies probabilities.
        particles: Words or phrases from which boundary negatives are made.
        strip_particles: Remove trailing particles from answers by rule.
        normalization: "urdu", "nfc" or "none".
        skim_layers: Encoder layers after which a gate scores sentences. Empty for no gates.
        skim_doubt: At each gate, the most probability that the dropped sentences may hold.
        max_answer_len: The longest answer, in tokens.
        temperature: Span logits are divided by this before they become scores.
        no_answer_threshold: `Reader` declines when the null answer's score is above this.
    """

    model_type = "qari"
    sub_configs = {"encoder_config": AutoConfig}
    _auto_class = "AutoConfig"

    format_version: int = FORMAT_VERSION
    encoder_config: Any = None
    encoder_name: str | None = None
    use_char_cnn: bool = True
    use_gate: bool = True
    gate_bias: float = 0.0
    char_buckets: int = 2048
    char_dim: int = 128
    char_filters: int = 256
    char_kernel_size: int = 3
    max_word_chars: int = 20
    head_dropout: float = 0.1
    contrastive_weight: float = 0.5
    contrastive_margin: float = 0.5
    contrastive_scoring: str = "log"
    particles: list[str] | tuple[str, ...] = URDU_PARTICLES
    strip_particles: bool = False
    normalization: str = "urdu"
    skim_layers: list[int] | tuple[int, ...] = ()
    skim_doubt: float = 0.02
    max_answer_len: int = 64
    temperature: float = 1.0
    no_answer_threshold: float = 0.5

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This checkpoint has format {self.format_version}, and this qari_hf reads "
                f"formats up to {FORMAT_VERSION}. Upgrade qari_hf."
            )
        self.encoder_config = _encoder_config(self.encoder_config)
        self._check()
        kwargs.pop("trust_remote_code", None)
        # `pipeline()` demands trust whenever it sees this key, which installed code does not need.
        kwargs.pop("custom_pipelines", None)
        if __name__.startswith("transformers_modules"):
            kwargs["custom_pipelines"] = _entry_points()["custom_pipelines"]
        super().__post_init__(**kwargs)

    def _check(self) -> None:
        for name in QariConfig.__annotations__:
            value, default = getattr(self, name), getattr(QariConfig, name)
            kinds = {float: (int, float), tuple: (list, tuple)}.get(type(default), type(default))
            if default is not None and not isinstance(value, kinds):
                raise ValueError(f"{name} cannot be {value!r}; its default is {default!r}.")
        self.particles, self.skim_layers = list(self.particles), list(self.skim_layers)
        check_choice("normalization", self.normalization, NORMALIZATIONS)
        check_choice("contrastive_scoring", self.contrastive_scoring, ("log", "product"))
        if self.temperature <= 0:
            raise ValueError("temperature must be above 0.")
        if self.skim_layers:
            if self.encoder_config.model_type not in BERT_LAYOUT:
                raise ValueError(f"skim_layers needs one of {', '.join(BERT_LAYOUT)}.")
            depth = self.encoder_config.num_hidden_layers
            if self.skim_layers != [n for n in range(1, depth) if n in self.skim_layers]:
                raise ValueError(f"skim_layers must rise, and lie between 1 and {depth - 1}.")

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        if config_dict.get("model_type", cls.model_type) != cls.model_type:
            raise ValueError(
                f"This is a {config_dict['model_type']} checkpoint, not a QARI one. To build a "
                "new reader on it, call QariForQuestionAnswering.from_encoder(name)."
            )
        return super().from_dict(config_dict, **kwargs)

    def to_dict(self) -> dict[str, Any]:
        # Constants, because `pipeline()` replaces the names on the instance with classes.
        return {**super().to_dict(), **_entry_points()}


def _encoder_config(given: PreTrainedConfig | dict[str, Any] | None) -> PreTrainedConfig:
    if isinstance(given, PreTrainedConfig):
        return given
    if given is None:
        given = {
            "model_type": "xlm-roberta",
            "vocab_size": 250002,
            "max_position_embeddings": 514,
            "type_vocab_size": 1,
            "layer_norm_eps": 1e-5,
        }
    # A file must not be able to name code to run, or vouch for it.
    settings = {k: v for k, v in given.items() if k not in ("auto_map", "trust_remote_code")}
    model_type = settings.pop("model_type", None)
    if model_type not in CONFIG_MAPPING:
        raise ValueError(f"The encoder's model_type, {model_type!r}, is unknown to transformers.")
    return CONFIG_MAPPING[model_type](**settings)
