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
    from .apps.answers import Answer
    from .apps.explaining import Explainer, explain
    from .apps.faq import Faq
    from .apps.reader import Reader
    from .coref.model import Resolver
    from .data.questions import load_questions
    from .generation.model import Generator
    from .hub.configuration_qari import QariConfig
    from .hub.modeling_qari import QariForQuestionAnswering, QariModel
    from .hub.pipeline_qari import QariPipeline
    from .metrics.answers import score_answers
    from .metrics.evaluate_module import QariMetric
    from .openie.triples import TripleExtractor
    from .reader.trainer import QariTrainer
    from .runtime.locating import pretrained
    from .runtime.training.lora import add_lora
    from .selector.model import Selector
    from .text.documents import text_of

_LAZY = {
    "Answer": "apps.answers",
    "Explainer": "apps.explaining",
    "Faq": "apps.faq",
    "Generator": "generation.model",
    "QariConfig": "registration",
    "QariForQuestionAnswering": "registration",
    "QariMetric": "metrics.evaluate_module",
    "QariModel": "registration",
    "QariPipeline": "registration",
    "QariTrainer": "reader.trainer",
    "Reader": "apps.reader",
    "Resolver": "coref.model",
    "Selector": "selector.model",
    "TripleExtractor": "openie.triples",
    "explain": "apps.explaining",
    "add_lora": "runtime.training.lora",
    "load_questions": "data.questions",
    "pretrained": "runtime.locating",
    "score_answers": "metrics.answers",
    "text_of": "text.documents",
}

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "Explainer",
    "Faq",
    "Generator",
    "QariConfig",
    "QariForQuestionAnswering",
    "QariMetric",
    "QariModel",
    "QariPipeline",
    "QariTrainer",
    "Reader",
    "Resolver",
    "Selector",
    "TripleExtractor",
    "add_lora",
    "explain",
    "load_questions",
    "pretrained",
    "score_answers",
    "text_of",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
