"""STS-MuTe: the mean of BERTScore and the cosines of several multilingual sentence encoders."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..metrics.generation import bert_score
from ..runtime.encoders import LABSE, Embedder, open_encoder

SENTENCE_ENCODERS = (LABSE, "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
TOKEN_ENCODER = "google-bert/bert-base-multilingual-cased"
# The layer that BERTScore's authors chose for multilingual BERT.
_LAYER = 9


def sts_mute(
    predictions: Sequence[str],
    references: Sequence[str],
    encoders: Sequence[str] = SENTENCE_ENCODERS,
    token_encoder: str = TOKEN_ENCODER,
) -> dict[str, Any]:
    """The score, from 0 to 100, and each part of it by its model's name. No answer scores 0."""
    answered = np.array([bool(text.strip()) for text in predictions])
    frame, run, _ = open_encoder(token_encoder, f"states:{_LAYER}")
    inner = slice(len(frame.template.before), -len(frame.template.after))
    ours, theirs = (run([frame(ids) for ids in frame.tokens(t)]) for t in (predictions, references))
    scores = [bert_score(a[inner], b[inner]) for a, b in zip(ours, theirs, strict=True)]
    parts = {token_encoder: float(np.mean(scores))}
    for name in encoders:
        embed = Embedder(name)
        cosines = (embed(predictions) * embed(references)).sum(axis=1)
        parts[name] = 100 * float(np.mean(cosines * answered))
    return {"sts_mute": float(np.mean(list(parts.values()))), "sts_mute_parts": parts}
