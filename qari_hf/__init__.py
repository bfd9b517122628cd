"""Question answering for Urdu, Hindi, Tamil and Telugu, inside the Hugging Face tools."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# Registering loads torch, which takes seconds. The `qari` command puts that off until it needs it.
if Path(sys.argv[0] if sys.argv else "").name not in ("qari", "qari.exe") and not (
    sys.argv[:1] == ["-m"] and "qari_hf" in sys.orig_argv
):
    import_module(".registration", __name__)

if TYPE_CHECKING:
    from .apps.reader import Answer, Reader
    from .data.questions import load_questions
    from .hub.configuration_qari import QariConfig
    from .hub.modeling_qari import QariForQuestionAnswering, QariModel
    from .hub.pipeline_qari import QariPipeline
    from .metrics.answers import score_answers
    from .metrics.evaluate_module import QariMetric
    from .reader.lora import add_lora
    from .reader.trainer import QariTrainer
    from .runtime.locating import pretrained
    from .text.documents import text_of

_LAZY = {
    "Answer": "apps.reader",
    "QariConfig": "registration",
    "QariForQuestionAnswering": "registration",
    "QariMetric": "metrics.evaluate_module",
    "QariModel": "registration",
    "QariPipeline": "registration",
    "QariTrainer": "reader.trainer",
    "Reader": "apps.reader",
    "add_lora": "reader.lora",
    "load_questions": "data.questions",
    "pretrained": "runtime.locating",
    "score_answers": "metrics.answers",
    "text_of": "text.documents",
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
    "text_of",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
