"""Sorting questions by their question word, and wrong answers by their kind."""

from collections.abc import Sequence

import regex

from ..hub.particles import HINDI_PARTICLES, URDU_PARTICLES, URDU_PHRASES, Lexicon
from .answers import compare, words

# In order of precedence: "what" words also mark yes-no questions and mean "did".
_QUESTION_WORDS = {
    "why": "کیوں|کس لیے|کس وجہ|क्यों|ஏன்|ఎందుకు|why",
    "how many": "کتن[اےی]|कितन[ाेी]|எத்தனை|எவ்வளவு|ఎన్ని|ఎంత|how many|how much",
    "how": "کیس[اےی]|کس طرح|कैस[ाेी]|किस तरह|எப்படி|எவ்வாறு|ఎలా|how",
    "when": "کب|کس (?:سال|دن|تاریخ|وقت|صدی)|कब|किस (?:वर्ष|साल)|எப்போது|ఎప్పుడు|when",
    "where": "کہاں|کدھر|कहाँ|कहां|எங்கே|எங்கு|ఎక్కడ|where",
    "which": "کون ?س[اےی]|कौन ?स[ाेी]|எந்த|ఏ|which",
    "who": "کون|کس ?نے|کسے|कौन|किसने|किसे|யார்|ఎవరు|whom?|whose",
    "what": "کیا|کس|کن|क्या|किस|என்ன|எது|ఏమిటి|ఏంటి|ఏది|what",
}
_PATTERNS = {kind: regex.compile(rf"\b(?:{forms})\b") for kind, forms in _QUESTION_WORDS.items()}
_PARTICLES = Lexicon(URDU_PARTICLES + URDU_PHRASES + HINDI_PARTICLES)
_SENTENCE_END = regex.compile(r"[۔؟!?।]|\.\s")


def question_type(question: str) -> str:
    """The kind of question word, or "other"."""
    text = " ".join(words(question))
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(text)), "other")


def error_kind(prediction: str, answers: Sequence[str], context: str) -> str | None:
    """What went wrong, by rule; None for an exact match."""
    exact, f1 = compare(prediction, answers)
    if exact:
        return None
    if not answers:
        return "answered the unanswerable"
    if not prediction.strip():
        return "declined"
    if _core(prediction) in map(_core, answers):
        return "boundary drift"
    if f1:
        return "partial overlap"
    if prediction not in context or not any(answer in context for answer in answers):
        return "other"
    together = (
        prediction in sentence and any(answer in sentence for answer in answers)
        for sentence in _SENTENCE_END.split(context)
    )
    return "entity confusion" if any(together) else "wrong sentence"


def _core(text: str) -> list[str]:
    core = words(text)
    while count := _PARTICLES.trailing(core):
        del core[-count:]
    while count := _PARTICLES.leading(core[:-1]):
        del core[:count]
    return core
