"""Answering a file of questions into a file of predictions, in flat memory."""

import json
import os
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from pathlib import Path

from tqdm.auto import tqdm

from ..data.questions import Question
from ..hub.batching import chunks
from ..runtime.folders import replacing_file
from .answering import Answerer, best_text

_ROUND = 2048


def write_predictions(
    answerer: Answerer, questions: Iterable[Question], out: Path, *, decline: bool = True
) -> int | None:
    """Write SQuAD's `{id: answer}` and return the count.

    Under `accelerate launch` the processes share the questions, and all but the first return None.
    """
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return _write(_answers(answerer, questions, decline), out)
    from accelerate import PartialState
    from accelerate.utils import gather_object

    from ..runtime.devices import best_device

    state = PartialState(cpu=best_device().type == "cpu")
    shares = (
        islice(batch, state.process_index, None, state.num_processes)
        for batch in chunks(questions, _ROUND * state.num_processes)
    )
    rounds = (gather_object([list(_answers(answerer, share, decline))]) for share in shares)
    answers = (
        parts[i % len(parts)][i // len(parts)]
        for parts in rounds
        for i in range(sum(map(len, parts)))
    )
    if state.is_main_process:
        return _write(answers, out)
    for _ in answers:
        pass
    return None


def _answers(
    answerer: Answerer, questions: Iterable[Question], decline: bool
) -> Iterator[tuple[str, str]]:
    named, asked = tee(questions)
    found = answerer.answer(((q.question, q.context) for q in asked), decline=decline)
    return ((q.id, best_text(decoded)) for decoded, q in zip(found, named, strict=True))


def _write(answers: Iterable[tuple[str, str]], out: Path) -> int:
    count = 0
    with (
        replacing_file(out) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.write("{")
        for name, answer in tqdm(answers, unit=" questions", disable=None):
            file.write(
                "," * bool(count) + "\n" + json.dumps({name: answer}, ensure_ascii=False)[1:-1]
            )
            count += 1
        file.write("\n}\n")
    return count
