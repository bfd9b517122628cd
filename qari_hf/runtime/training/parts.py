"""The training of a part, from a recipe to a finished folder."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import set_seed

from ..adapters import lora_pairs, save_adapter
from ..loading import load_tokenizer
from ..locating import ADAPTER_FILE, PART_FORMAT
from ..parts import Part
from ..rows import Framer, Row
from ..torch_encoders import as_tensors
from ..word_models import by_text, pool_words
from .cards import public_name, write_card
from .lora import adapter_of, merge_lora, prepare
from .recipe import BaseRecipe
from .runs import Run
from .starting import Start
from .trainer import ResumableTrainer, last_whole_checkpoint

_LEAST_HEAD_RATE = 3e-4

logger = logging.getLogger(__name__)


class Lesson(ABC):
    """What one task adds to `train_part`. Its constructor reads the data.

    Attributes:
        about: The card's opening, with `{encoder}` in it.
        unit: What an example is, in the plural.
        head_rate: The head's learning rate, as a multiple of the adapter's.
        settings: Stored with the model.
    """

    about: str
    unit: str
    head_rate = 1.0
    fitted = ""

    def __init__(self, recipe: BaseRecipe, start: Start) -> None:
        self.recipe, self.start = recipe, start
        self.goes_on = start.settings.get("task") == recipe.task
        self.settings = {
            "task": recipe.task,
            "format_version": PART_FORMAT,
            "encoder_name": public_name(start.encoder_name),
            "normalization": "urdu",
            **recipe.all_settings(start.settings if self.goes_on else {}),
        }

    def head(self, hidden: int) -> nn.Module | None:
        """A word-level model's head; None for a classifier, which has its own."""
        return None

    @abstractmethod
    def examples(self, frame: Framer) -> list[dict[str, Any]]:
        """Each has "rows", the encoder's inputs."""

    @abstractmethod
    def loss(self, part: Part, frame: Framer, batch: list[dict[str, Any]]) -> Tensor:
        """The mean loss of some examples."""

    @abstractmethod
    def score(self, folder: Path) -> dict[str, Any]:
        """The saved model's scores on held-out data. It may fit `settings` meanwhile."""


class LossTrainer(ResumableTrainer):
    """Trains any module by a function of a list of examples. Checkpoints hold only what trains."""

    def __init__(
        self,
        run: Run,
        model: nn.Module,
        examples: list[dict[str, Any]],
        loss: Callable[[list[dict[str, Any]]], Tensor],
        head_rate: float = 1.0,
    ) -> None:
        steps = run.steps(len(examples))[0]
        args = run.arguments(steps, save_steps=steps, remove_unused_columns=False)
        self._head_rate = max(args.learning_rate * head_rate, _LEAST_HEAD_RATE)
        self._trained = model
        super().__init__(_Loss(model, loss), args, _batch, examples, callbacks=[run])
        logger.info("Training on %d examples.", len(examples))

    def fit(self) -> None:
        """Train, going on from the folder's last checkpoint if it has one."""
        self.train(last_whole_checkpoint(Path(self.args.output_dir or ".")))

    def _length(self, example: Any) -> int:
        return sum(map(len, example["rows"]))

    def _prepare_inputs(self, inputs: Any) -> Any:
        return inputs

    def create_optimizer(self, model: Any = None) -> Any:
        named = [(n, p) for n, p in self._trained.named_parameters() if p.requires_grad]
        groups = [
            {"params": [p for name, p in named if name.startswith("head.") == is_head], "lr": rate}
            for is_head, rate in ((False, self.args.learning_rate), (True, self._head_rate))
        ]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=self.args.weight_decay, fused=True)
        return self.optimizer

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        if self.args.should_save:
            Path(output_dir or ".").mkdir(parents=True, exist_ok=True)
            model: Any = self.model
            save_adapter(adapter_of(model), Path(output_dir or ".", ADAPTER_FILE))


class _Batch:
    """Examples that the data loader must pass along untouched."""

    def __init__(self, examples: list[dict[str, Any]]) -> None:
        self.examples = examples


def _batch(examples: list[dict[str, Any]]) -> dict[str, _Batch]:
    return {"batch": _Batch(examples)}


class _Loss(nn.Module):
    def __init__(self, model: nn.Module, loss: Callable[[list[dict[str, Any]]], Tensor]) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, batch: _Batch) -> dict[str, Tensor]:
        return {"loss": self.loss(batch.examples)}


def word_vectors(part: Part, frame: Framer, texts: Sequence[Sequence[Row]]) -> list[Tensor]:
    """Each text's word vectors, with gradients."""
    rows = [row for own in texts for row in own]
    states = part.backbone(**as_tensors(frame.pad(rows), part.backbone.device))[0]
    return by_text(map(pool_words, states.unbind(), rows, strict=True), texts)


def train_part(
    kind: type[Lesson], recipe: BaseRecipe, out: Path, *, resume: bool, overwrite: bool
) -> dict[str, Any]:
    """Train a part into `out`, and return its scores on held-out data."""
    run = Run(recipe, out, resume=resume, overwrite=overwrite)
    if "scores" in run.record:
        return run.record["scores"]
    set_seed(recipe.seed)
    start = Start(recipe.model)
    lesson = kind(recipe, start)
    full = recipe.resolved(on_cpu=run.on_cpu, adapter_rank=start.adapter_rank)
    tokenizer = load_tokenizer(start.source)
    encoder_config = start.config.encoder_config if start.is_reader else None
    part = Part(start.source, lesson.settings, encoder_config)
    part.head = lesson.head(part.backbone.config.hidden_size) or part.head
    frame = Framer(tokenizer, part.whole.config)
    examples = lesson.examples(frame)
    layers = dict(part.named_modules())
    if part.cut:
        pooling = set(part.backbone.encoder.layer[-1].modules())
        layers = {name: layer for name, layer in layers.items() if layer not in pooling}
    kept = tuple(f"{name}." for name in lora_pairs(start.adapter) if name in layers)
    adapter = {name: t for name, t in start.adapter.items() if name.startswith(kept)}
    prepare(part, full.lora_rank or 0, adapter, run.device, run.dtype)
    run.begin(full)
    LossTrainer(run, part, examples, lambda b: lesson.loss(part, frame, b), lesson.head_rate).fit()

    def write(folder: Path) -> None:
        if full.lora_rank:
            save_adapter(adapter_of(part), folder / ADAPTER_FILE)
        merge_lora(part)
        part.save(folder, tokenizer, part.head.state_dict())
        run.record["scores"] = lesson.score(folder)
        part.whole.config.qari = lesson.settings
        part.whole.config.save_pretrained(folder)
        write_card(
            folder,
            run,
            encoder=start.encoder_name,
            about=lesson.about,
            trained_on=f"{len(examples):,} {lesson.unit}",
            earlier_card=start.card,
            fitted=lesson.fitted,
        )

    return run.finish(write)
