"""Fitting a reader's confidence on held-out questions."""

import logging
import random
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.questions import Question
from ..hub.decoding import Decoder
from ..metrics.answers import compare
from .answering import Answerer, Reading, best_text, declines
from .evaluation import Evaluation
from .sampling import unrelated_pairs

FEWEST_QUESTIONS = 50
_ANSWERED = 0.97
_TEMPERATURES = [hundredths / 100 for hundredths in range(40, 321)]

logger = logging.getLogger(__name__)


def calibrate_and_score(answerer: Answerer, held_out: list[Question]) -> dict[str, Any]:
    """Fit the confidence in the answerer's config, and score the reader with it."""
    if not held_out:
        logger.warning("There are too few passages to hold any out, so there are no scores.")
        return {"count": 0}
    unrelated = unrelated_pairs(held_out, len(held_out) // 5, random.Random(0))
    readings = list(answerer.read((q.question, q.context) for q in held_out + unrelated))
    own, others = readings[: len(held_out)], readings[len(held_out) :]
    if not calibrate(answerer.config, held_out, own):
        logger.warning("Too few questions are held out to fit the reader's confidence anew.")
    answerer.follow_config()
    decode, threshold = answerer.decode, answerer.threshold
    scores = Evaluation.of_reader(held_out, [decode(*r) for r in own], threshold).scores()
    declined = [declines(decode(*reading), threshold) for reading in others]
    return scores | {"unrelated_declined": 100 * float(np.mean(declined)) if declined else None}


def what_was_fitted(config: Any) -> str:
    """A clause for a model card, to follow the name of the held-out data."""
    return (
        f", which also set the temperature ({config.temperature:g}) and the "
        f"no-answer threshold ({config.no_answer_threshold:g})"
    )


def calibrate(config: Any, questions: Sequence[Question], readings: Sequence[Reading]) -> bool:
    """Set the config's temperature and no-answer threshold, if there are enough questions.

    The temperature brings the mean top score to the share of exact matches. The threshold is the
    lowest, from 0.5 up, at which 97% of the questions are answered. Unanswerable questions have no
    say in either: those written to deceive would pull every score down, until real questions were
    refused.
    """
    answerable = [pair for pair in zip(questions, readings, strict=True) if pair[0].answers]
    if len(answerable) < FEWEST_QUESTIONS:
        return False

    def is_modest(temperature: float) -> bool:
        decode = Decoder(config, temperature=temperature)
        total = 0.0
        for question, reading in answerable:
            decoded = decode(*reading)
            score = decoded.spans[0].score if decoded.spans else 0.0
            total += score - compare(best_text(decoded), question.answers)[0]
        return total <= 0

    lowest = bisect_left(_TEMPERATURES, True, hi=len(_TEMPERATURES) - 1, key=is_modest)
    config.temperature = _TEMPERATURES[lowest]
    decode = Decoder(config)
    nulls = [decode(*reading).null_score for _, reading in answerable]
    config.no_answer_threshold = round(float(np.quantile(nulls, _ANSWERED).clip(0.5, 0.99)), 3)
    return True
