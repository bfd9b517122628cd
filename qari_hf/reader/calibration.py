"""Fitting a reader's confidence on held-out questions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.questions import Question
from ..hub.decoding import Decoder
from ..metrics.answers import compare
from .answering import Reading, best_text

FEWEST_QUESTIONS = 50
_ANSWERED = 0.97
_TEMPERATURES = np.geomspace(0.4, 3.2, 19).round(2).tolist()


def calibrate(config: Any, questions: Sequence[Question], readings: Sequence[Reading]) -> bool:
    """Set the config's temperature and no-answer threshold, if there are enough questions.

    The temperature makes the top score the best forecast (by log loss) of an exact match. The
    threshold is the lowest, from 0.5 up, at which 97% of answerable questions are answered.
    Unanswerable questions have no say in it: those written to deceive would pull it down until real
    questions were refused.
    """
    answerable = [i for i, question in enumerate(questions) if question.answers]
    if len(answerable) < FEWEST_QUESTIONS:
        return False

    def log_loss(temperature: float) -> float:
        decode = Decoder(config, temperature=temperature)
        total = 0.0
        for question, reading in zip(questions, readings, strict=True):
            decoded = decode(*reading)
            score = decoded.spans[0].score if decoded.spans else 0.0
            right = compare(best_text(decoded), question.answers)[0]
            total -= np.log(max(score if right else 1 - score, 1e-4))
        return total

    config.temperature = min(_TEMPERATURES, key=log_loss)
    decode = Decoder(config)
    nulls = [decode(*readings[i]).null_score for i in answerable]
    config.no_answer_threshold = round(float(np.quantile(nulls, _ANSWERED).clip(0.5, 0.99)), 3)
    return True
