"""What every trainer here adds to the standard one: little padding, and safe resuming."""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import Trainer

from ...hub.batching import chunks
from ..adapters import load_adapter
from ..folders import needing_room
from ..locating import ADAPTER_FILE
from .lora import restore_adapter

_BATCHES_SORTED_TOGETHER = 64


class ResumableTrainer(Trainer):
    """`Trainer`, for a list of examples and for checkpoints that hold an adapter."""

    def _resumes_from_adapter(self) -> bool:
        return True

    def _length(self, example: Any) -> int:
        return len(example["input_ids"])

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        examples = self.train_dataset if train_dataset is None else train_dataset
        if self.args.train_sampling_strategy != "group_by_length" or not isinstance(examples, list):
            return super()._get_train_sampler(train_dataset)
        args = self.args
        return MixedLengthSampler(
            list(map(self._length, examples)),
            args.train_batch_size * args.gradient_accumulation_steps * args.world_size,
            args.seed,
        )

    def train(self, resume_from_checkpoint: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As `Trainer.train`, except that resuming passes over a checkpoint cut short by a kill."""
        folder = Path(self.args.output_dir or ".")
        if resume_from_checkpoint is True:
            resume_from_checkpoint = last_whole_checkpoint(folder) or True
        with needing_room(folder, ", resuming from the last checkpoint"):
            return super().train(resume_from_checkpoint, *args, **kwargs)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        if self._resumes_from_adapter():
            restore_adapter(self.model, load_adapter(Path(resume_from_checkpoint, ADAPTER_FILE)))
        else:
            super()._load_from_checkpoint(resume_from_checkpoint, model)

    def _load_best_model(self) -> None:
        if self._resumes_from_adapter():
            self._load_from_checkpoint(str(self.state.best_model_checkpoint))
        else:
            super()._load_best_model()


def last_whole_checkpoint(folder: Path) -> str | None:
    """The latest checkpoint whose state file, which is written last, is complete."""
    states = []
    for file in folder.glob("checkpoint-*/trainer_state.json"):
        try:
            states.append((json.loads(file.read_bytes())["global_step"], str(file.parent)))
        except json.JSONDecodeError:
            continue
    return max(states)[1] if states else None


class MixedLengthSampler(torch.utils.data.Sampler[int]):
    """Each step's examples are of one length, and the steps come in random order.

    The order depends only on the seed and the epoch, so a resumed run sees the same one.
    """

    def __init__(self, lengths: Sequence[int], step_size: int, seed: int) -> None:
        self.lengths = lengths
        self.step_size = step_size
        self.seed = seed
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        rng = random.Random(f"{self.seed}/{self.epoch}")
        order = rng.sample(range(len(self)), len(self))
        whole = len(order) - len(order) % self.step_size
        steps: list[list[int]] = []
        for group in chunks(order[:whole], self.step_size * _BATCHES_SORTED_TOGETHER):
            steps += chunks(sorted(group, key=self.lengths.__getitem__), self.step_size)
        rng.shuffle(steps)
        return iter([index for step in steps for index in step] + order[whole:])
