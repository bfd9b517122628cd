"""Question answering for Urdu, Hindi, Tamil and Telugu, inside the Hugging Face tools."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import registration as _registration  # noqa: F401
from .hub.configuration_qari import QariConfig
from .hub.modeling_qari import QariForQuestionAnswering, QariModel
from .hub.pipeline_qari import QariPipeline

if TYPE_CHECKING:
    from .apps.reader import Answer, Reader
    from .data.questions import load_questions
    from .metrics.answers import score_answers
    from .metrics.evaluate_module import QariMetric
    from .reader.lora import add_lora
    from .reader.trainer import QariTrainer
    from .runtime.shipped import pretrained

_LAZY = {
    "Answer": "apps.reader",
    "QariMetric": "metrics.evaluate_module",
    "QariTrainer": "reader.trainer",
    "Reader": "apps.reader",
    "add_lora": "reader.lora",
    "load_questions": "data.questions",
    "pretrained": "runtime.shipped",
    "score_answers": "metrics.answers",
}

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "QariConfig",
    "QariForQuestionAnswering",
    "QariMetric",
    "QariModel",
    "QariPipeline",
    "QariTrainer",
    "Reader",
    "add_lora",
    "load_questions",
    "pretrained",
    "score_answers",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
