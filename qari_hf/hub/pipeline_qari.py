"""`pipeline("question-answering")` for transformers 5, with the calls of 4.57."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

from transformers import Pipeline

from .batching import chunks, pair_up, score_questions
from .decoding import Decoder
from .scoring import score_windows
from .windows import Windower, check_count

_OPTIONS = (
    ("max_seq_len", "doc_stride", "max_question_len"),
    ("batch_size",),
    ("top_k", "max_answer_len", "handle_impossible_answer", "align_to_words"),
)
# Accepted because 4.57's callers pass them; windows are always padded just as far as they need.
_WITHOUT_EFFECT = ("padding", "num_workers", "framework")
_USAGE = 'Call it as pipe(question="...", context="...").'
_SORTED_TOGETHER = 256


class QariPipeline(Pipeline):
    """Extractive question answering with QARI or any stock reader.

    Args (at construction or in a call):
        top_k: How many distinct answers to give. Above 1, each result is a list.
        max_seq_len, doc_stride, max_question_len: See `Windower`; 384, 128 and 64.
        max_answer_len: The longest answer in tokens; by default the config's, or 64.
        handle_impossible_answer: Rank the null answer, `""` at 0, 0, among the others.
        align_to_words: Never cut a word.
        batch_size: Windows in a forward pass; by default what suits the device.
    """

    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor: Any = False
    _load_feature_extractor: Any = False
    default_input_names: Any = "question,context"

    def _sanitize_parameters(self, **options: Any) -> Any:
        known = {name for stage in _OPTIONS for name in stage}.union(_WITHOUT_EFFECT)
        if unknown := sorted(set(options) - known):
            raise ValueError(f"Unknown option {', '.join(unknown)}. Known: {sorted(known)}.")
        for name in ("top_k", "max_answer_len", "batch_size"):
            if options.get(name) is not None:
                check_count(name, options[name])
        return tuple(
            {name: options[name] for name in stage if options.get(name) is not None}
            for stage in _OPTIONS
        )

    def __call__(self, *args: Any, **options: Any) -> Any:
        """Answer one question or many. A generator of dicts gives a lazy generator."""
        pairs = _pairs(args, options)
        defaults = (
            self._preprocess_params,
            {"batch_size": self._batch_size},
            self._postprocess_params,
        )
        given = self._sanitize_parameters(**options)
        stages = [{**default, **own} for default, own in zip(defaults, given, strict=True)]
        size = _SORTED_TOGETHER if isinstance(pairs, list) else stages[1]["batch_size"] or 1
        results = (r for chunk in chunks(pairs, size) for r in self.run_single(chunk, *stages))
        if not isinstance(pairs, list):
            return results
        return next(results) if len(pairs) == 1 and not _is_dataset(args) else list(results)

    def preprocess(self, input_: Any, **options: Any) -> Any:
        windower = Windower(self.tokenizer, self.model.config, **{"max_question_len": 64} | options)
        return {"windower": windower, "questions": windower(input_)}

    def _forward(self, input_tensors: Any, **options: Any) -> Any:
        windower, questions = input_tensors["windower"], input_tensors["questions"]
        logits = score_questions(
            lambda windows: score_windows(self.model, windower, windows, **options), questions
        )
        return {"questions": questions, "logits": logits}

    def postprocess(self, model_outputs: Any, **options: Any) -> Any:
        top_k = options.pop("top_k", 1)
        with_null = options.pop("handle_impossible_answer", False)
        decode = Decoder(self.model.config, **options)
        return [
            decode(windows, logits, top_k).as_pipeline_result(top_k, with_null)
            for windows, logits in zip(*model_outputs.values(), strict=True)
        ]


def _is_dataset(args: tuple[Any, ...]) -> bool:
    return len(args) == 1 and hasattr(args[0], "column_names")


def _pairs(args: tuple[Any, ...], options: dict[str, Any]) -> Iterable[tuple[Any, Any]]:
    """Take the inputs out of a call: a list of pairs, or an iterator if they came as one."""
    args += tuple(options.pop(name) for name in ("inputs", "X", "data") if name in options)
    named: dict[str, Any] = {
        name: options.pop(name) for name in ("question", "context") if name in options
    }
    if len(args) == 1 and set(named) == {"context"}:
        return _columns({"question": args[0], **named})
    if named and not args:
        return _columns(named)
    if named or not args:
        raise ValueError(f"Give a question and a context. {_USAGE}")
    if len(args) == 2 and not isinstance(args[0], Mapping):
        return _columns({"question": args[0], "context": args[1]})
    rows = args[0] if len(args) == 1 else args
    if isinstance(rows, Mapping):
        return _columns(rows)
    if isinstance(rows, str) or not (isinstance(rows, Iterable) or hasattr(rows, "__getitem__")):
        raise ValueError(f"Give a question and a context. {_USAGE}")
    pairs: Iterator[tuple[Any, Any]] = map(_fields, rows)
    return list(pairs) if isinstance(rows, Sized) else pairs


def _fields(row: Any) -> tuple[Any, Any]:
    if not isinstance(row, Mapping) or "question" not in row or "context" not in row:
        raise ValueError(f"Each input needs a question and a context. {_USAGE}")
    return row["question"], row["context"]


def _columns(columns: Mapping[str, Any]) -> list[tuple[Any, Any]]:
    return pair_up(*_fields(columns))
