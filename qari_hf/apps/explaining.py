"""`explain`: the words behind a reader's answer or a classifier's label."""

import os
import threading
from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np
import torch

from ..explanations.heat_map import Explanation, WordRelevance
from ..explanations.methods import METHODS
from ..explanations.subjects import LabelSubject, SpanSubject, Subject
from ..hub.windows import check_choice, check_text
from ..runtime.devices import best_device, fast_dtype
from ..runtime.loading import load_classifier, load_config, load_model, load_tokenizer
from ..runtime.locating import ModelName, resolve
from ..runtime.rows import Framer
from .answers import Response
from .reader import Reader

DEFAULT_METHOD = "gradient"


class Explainer:
    """Explains a reader, the selector, or any Hugging Face text classifier.

    Args:
        reader: The same model, already loaded, to find the answers that are explained.
    """

    def __init__(self, model: ModelName = "base", *, reader: Reader | None = None) -> None:
        source, device = resolve(model), best_device()
        kinds = load_config(source).architectures or ()
        self.classifies = any(kind.endswith("ForSequenceClassification") for kind in kinds)
        loaded = load_classifier(source) if self.classifies else load_model(source)
        self._model = loaded.requires_grad_(False).to(device, fast_dtype(device))
        if self.classifies:
            self._frame = Framer(load_tokenizer(source), loaded.config)
        else:
            self._reader = reader or Reader(model)
            self._windower = self._reader.answerer.windower
        # The methods put hooks on the model.
        self._lock = threading.Lock()

    def __call__(
        self, question: str, context: Any = None, *, method: str = DEFAULT_METHOD, seed: int = 0
    ) -> Explanation:
        """See `explain`."""
        check_choice("method", method, METHODS)
        with self._lock:
            subject, fields = self.subject(question, context)
            if not subject.words:
                raise ValueError("The text has no words to explain.")
            with torch.enable_grad():
                relevance = METHODS[method](subject, seed)
            shares = subject.character_shares() if isinstance(subject, SpanSubject) else None
        relevance = relevance / (np.abs(relevance).max() or 1)
        text, offset = fields.pop("text"), fields.pop("offset", 0)
        words = [
            WordRelevance(
                text[a:b],
                offset + a,
                offset + b,
                float(relevance[n]),
                None if shares is None else float(shares[n]),
            )
            for n, (a, b) in enumerate(subject.words)
        ]
        first, last = subject.words[0][0], subject.words[-1][1]
        shown = text[first:last] + "".join(takewhile(lambda c: not c.isspace(), text[last:][:3]))
        return Explanation(method=method, words=words, text=shown, offset=offset + first, **fields)

    def subject(self, question: str, context: Any) -> tuple[Subject, dict[str, Any]]:
        """The decision, and what an `Explanation` says about it."""
        if self.classifies:
            return self._label(question, context)
        if context is None:
            raise ValueError("A reader needs a context to answer from.")
        return self._span(self._reader.respond([(question, context)], decline=False)[0])

    def _span(self, response: Response) -> tuple[Subject, dict[str, Any]]:
        if not response.answers:
            raise ValueError("No passage shares a word with the question, so no span was read.")
        answer, passage = response.answers[0], response.passages[0]
        span = (answer.start or 0) - passage.start, (answer.end or 0) - passage.start
        [windows] = self._windower([(response.read_as, passage.text)])
        first, last = windows[0].passage.tokens_of(*span)
        holding = [w for w in windows if w.first <= first and last < w.stop]
        subjects = [SpanSubject(self._model, w, span, self._windower.uses_types) for w in holding]
        with torch.no_grad():
            subject = (
                max(subjects, key=lambda s: float(s.run()[0])) if subjects[1:] else subjects[0]
            )
        cited = {
            name: getattr(answer, name) for name in ("answer", "score", "start", "end", "source")
        }
        return subject, cited | {
            "question": response.read_as,
            "text": passage.text,
            "offset": passage.start,
        }

    def _label(self, question: str, context: Any) -> tuple[Subject, dict[str, Any]]:
        texts = [question] if context is None else [question, context]
        for text in texts:
            check_text("text", text)
        subject = LabelSubject(self._model, self._frame, texts)
        names = self._model.config.id2label
        return subject, {
            "question": question if texts[1:] else "",
            "answer": names[subject.label] if len(names) > 1 else ("no", "yes")[subject.label],
            "score": float(subject.chances(torch.ones(1, len(subject.words)))),
            "text": texts[-1],
        }


_explainer = lru_cache(maxsize=1)(Explainer)


def explain(
    question: str,
    context: Any = None,
    *,
    model: ModelName = "base",
    method: str = DEFAULT_METHOD,
    seed: int = 0,
) -> Explanation:
    """The relevance of each word of the context to the model's decision.

    For a reader that is its best span, even one that `Reader.ask` would decline, and the words are
    those of the window that gave it. A classifier takes one text, or two of which the second is
    explained. The last model used stays loaded.

    Args:
        method: "gradient", "input-gradient", "lime", "shap", "lrp", "lrp-0", "lrp-epsilon",
            "lrp-gamma" or "random".
        seed: Fixes the samples of LIME and SHAP.
    """
    return _explainer(os.fspath(model))(question, context, method=method, seed=seed)
