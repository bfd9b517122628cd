"""Cutting a question and a passage of any length into windows that the encoder can read."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .alignment import Aligned, Aligner

# Encoders whose modules are laid out as BERT's are, so that their layers can be run one by one.
BERT_LAYOUT = ("bert", "roberta", "xlm-roberta", "camembert")
MAX_CONTEXT_CHARS = 5_000_000
MAX_QUESTION_CHARS = 100_000


@dataclass(frozen=True)
class Window:
    """Model inputs holding the passage's tokens `first` to `stop`, from position `offset` on."""

    input_ids: np.ndarray
    token_type_ids: np.ndarray
    passage: Aligned
    first: int
    stop: int
    offset: int

    def __len__(self) -> int:
        return len(self.input_ids)

    @property
    def body(self) -> slice:
        """Where the passage lies among the inputs."""
        return slice(self.offset, self.offset + self.stop - self.first)

    def word_ids(self) -> np.ndarray:
        """The passage's word ids, with -1 elsewhere."""
        ids = np.full(len(self), -1)
        ids[self.body] = self.passage.word_ids[self.first : self.stop]
        return ids

    def sentence_ids(self) -> np.ndarray:
        """The passage's sentences from 1; 0 for the null position, and -1 elsewhere."""
        sentences = self.passage.sentence_ids[self.first : self.stop]
        ids = np.full(len(self), -1)
        ids[0], ids[self.body] = 0, np.cumsum(np.diff(sentences, prepend=-1) != 0)
        return ids


def check_text(name: str, text: object, limit: int = MAX_QUESTION_CHARS) -> None:
    """Raise `ValueError` unless `text` is a non-empty string of at most `limit` characters."""
    if not isinstance(text, str):
        raise ValueError(f"The {name} must be a string, not {type(text).__name__}.")
    if len(text) > limit:
        raise ValueError(f"The {name} has {len(text):,} characters; the limit is {limit:,}.")
    if not text or text.isspace():
        raise ValueError(f"The {name} cannot be empty.")


def check_pair(question: object, context: object) -> None:
    """Check a question, and a context that is to be read from end to end."""
    check_text("question", question)
    check_text("context", context, MAX_CONTEXT_CHARS)


def check_count(name: str, value: object, least: int = 1) -> None:
    """Raise `ValueError` unless `value` is a whole number of at least `least`."""
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """Raise `ValueError` unless `value` is one of `choices`."""
    if value not in (known := list(choices)):
        raise ValueError(f"The {name} must be one of {', '.join(known)}, not {value!r}.")


def position_limit(config: Any, tokenizer: Any) -> int:
    """The longest input that the model can read."""
    encoder = getattr(config, "encoder_config", config)
    positions = getattr(encoder, "max_position_embeddings", 0)
    if positions <= 0:
        return min(tokenizer.model_max_length, 512)
    # RoBERTa and its relatives number positions from just after the padding id.
    if any(kind in encoder.model_type for kind in ("roberta", "camembert", "mpnet", "longformer")):
        positions -= encoder.pad_token_id + 1
    return min(tokenizer.model_max_length, positions)


class Template:
    """The special tokens and token types with which a tokenizer frames one text or two."""

    def __init__(self, backend: Any) -> None:
        pair = backend.encode("a", "a")
        ids = np.array(pair.ids)
        first, second = (
            [i for i, part in enumerate(pair.sequence_ids) if part == n] for n in (0, 1)
        )
        self.before = ids[: first[0]]
        self.between = ids[first[-1] + 1 : second[0]]
        self.after = ids[second[-1] + 1 :]
        self.types = pair.type_ids[first[0]], pair.type_ids[second[0]]
        self.specials = len(ids) - len(first) - len(second)

    def __call__(
        self, first: np.ndarray, second: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The input ids and the token types."""
        if second is None:
            head, tail = [self.before, first, self.after], []
        else:
            head, tail = [self.before, first, self.between], [second, self.after]
        lengths = [sum(map(len, part)) for part in (head, tail)]
        return np.concatenate(head + tail), np.repeat(self.types, lengths)


class Windower:
    """Cuts overlapping windows that together hold every token of the passage.

    Args:
        max_seq_len: Tokens in a window; more than the model can read means as many as it can.
        doc_stride: Tokens that neighbouring windows share: 128, or half a smaller window. It
            shrinks if a long question leaves too little room.
        max_question_len: A longer question keeps its two ends, with a warning. It never takes
            more than half the window.
    """

    def __init__(
        self,
        tokenizer: Any,
        config: Any,
        *,
        max_seq_len: int = 384,
        doc_stride: int | None = None,
        max_question_len: int | None = None,
    ) -> None:
        qari = config.model_type == "qari"
        self.align = Aligner(tokenizer, config.normalization if qari else "none")
        self.pad_id = tokenizer.pad_token_id or 0
        self.uses_types = "token_type_ids" in tokenizer.model_input_names
        self.template = Template(self.align.backend())
        check_count("max_seq_len", max_seq_len, self.template.specials + 2)
        self.max_seq_len = min(max_seq_len, position_limit(config, tokenizer))
        room = self.max_seq_len - self.template.specials
        if doc_stride is not None:
            check_count("doc_stride", doc_stride, 0)
            if doc_stride >= room - 1:
                raise ValueError(
                    f"doc_stride ({doc_stride}) is the overlap between windows, and must be "
                    f"below {room - 1} when they hold {self.max_seq_len} tokens."
                )
        self.doc_stride = min(self.max_seq_len // 2, 128) if doc_stride is None else doc_stride
        if max_question_len is not None:
            check_count("max_question_len", max_question_len)
        self.max_question_len = min(max_question_len or room, room // 2)

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[list[Window]]:
        """The windows of each (question, context) pair."""
        for pair in pairs:
            check_pair(*pair)
        texts = self.align([text for pair in pairs for text in pair])
        return [list(self.cut(*pair)) for pair in zip(texts[::2], texts[1::2], strict=True)]

    def cut(
        self, question: Aligned, passage: Aligned, first: int = 0, stop: int | None = None
    ) -> Iterator[Window]:
        """Windows over the passage's tokens `first` to `stop`, cut between words if possible."""
        asked = self._shorten(question.ids)
        room = self.max_seq_len - len(asked) - self.template.specials
        offset = len(asked) + self.template.specials - len(self.template.after)
        overlap = min(self.doc_stride, room - max(1, room // 4))
        end = len(passage) if stop is None else stop
        while first < end:
            stop = min(first + room, end)
            if stop < end:
                stop = word_start(passage, stop, floor=first + overlap + 1)
            inputs = self.template(asked, passage.ids[first:stop])
            yield Window(*inputs, passage, first, stop, offset)
            first = end if stop == end else word_start(passage, stop - overlap, floor=first + 1)

    def _shorten(self, question: np.ndarray) -> np.ndarray:
        limit = self.max_question_len
        if len(question) <= limit:
            return question
        warnings.warn(
            f"A question is longer than {limit} tokens: only its beginning and end were read.",
            stacklevel=2,
        )
        return np.concatenate([question[: limit // 2], question[limit // 2 - limit :]])

    def pad(self, windows: Sequence[Window]) -> dict[str, np.ndarray]:
        """One right-padded batch of model inputs."""
        batch = {
            "input_ids": pad_rows([w.input_ids for w in windows], self.pad_id),
            "attention_mask": pad_rows([np.ones(len(w)) for w in windows], 0),
        }
        if self.uses_types:
            batch["token_type_ids"] = pad_rows([w.token_type_ids for w in windows], 0)
        return batch


def word_start(passage: Aligned, token: int, *, floor: int) -> int:
    """The first token of `token`'s word, or `token` itself if that lies below `floor`."""
    start = int(np.searchsorted(passage.word_ids, passage.word_ids[token]))
    return start if start >= floor else token


def pad_rows(
    rows: Sequence[Any], value: float, dtype: Any = np.int64, width: int = 0
) -> np.ndarray:
    """Stack rows of different lengths, filling on the right to at least `width`."""
    shape = (len(rows), max(width, *map(len, rows)), *np.shape(rows[0])[1:])
    padded = np.full(shape, value, dtype=dtype)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded
