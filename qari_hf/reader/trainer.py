"""The standard Trainer, with QARI's loss."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object

from ..data.questions import Question, load_questions
from ..hub.losses import boundary_contrastive_loss, log_probabilities
from ..hub.skimming import DROPPED
from ..hub.windows import Windower, position_limit
from ..metrics.answers import score_answers
from ..runtime.adapters import save_adapter
from ..runtime.backends import torch_backend
from ..runtime.locating import ADAPTER_FILE
from ..runtime.training.lora import adapter_of, has_lora, merged_copy
from ..runtime.training.trainer import ResumableTrainer
from .answering import Answerer, best_text
from .features import Collator, as_feature, labelled_windows
from .negatives import BoundaryNegatives

_LABELS = ["start_positions", "end_positions"]
_KEPT_AFTER_LAST_GATE, _FEWEST_KEPT = 0.33, 64
_FULL_READ_EVERY = 8
_TEACHER_WEIGHT = 0.7


class QariTrainer(ResumableTrainer):
    """`Trainer`, adding the boundary-contrastive term to the model's loss.

    `train_dataset` and `eval_dataset` are either tokenised features with `start_positions` and
    `end_positions`, or questions in any form that `load_questions` reads. Questions are cut into
    windows of `max_seq_len` tokens, and evaluated by their answers' exact match and F1. The layers
    outside the encoder learn at `new_layer_boost` times the learning rate.
    """

    def __init__(
        self,
        model: Any = None,
        args: Any = None,
        data_collator: Any = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        processing_class: Any = None,
        *,
        max_seq_len: int = 512,
        new_layer_boost: float = 1.0,
        **kwargs: Any,
    ) -> None:
        sample = kwargs["model_init"]() if model is None and kwargs.get("model_init") else model
        if getattr(getattr(sample, "config", None), "model_type", None) != "qari":
            raise ValueError(
                "QariTrainer needs a QariForQuestionAnswering model: see from_encoder."
            )
        tokenizer = processing_class or sample.get_tokenizer()
        if tokenizer is None:
            raise ValueError("Pass the tokenizer: QariTrainer(..., processing_class=tokenizer).")
        self.negatives = BoundaryNegatives(tokenizer, sample.config.particles)
        windower = Windower(tokenizer, sample.config, max_seq_len=max_seq_len)
        if _holds_questions(train_dataset):
            windows = labelled_windows(_questions(train_dataset, training=True), windower)
            train_dataset = [as_feature(*labelled, windower) for labelled in windows]
        collator = data_collator or Collator(
            windower.pad_id, position_limit(sample.config, tokenizer)
        )
        super().__init__(model, args, collator, train_dataset, eval_dataset, tokenizer, **kwargs)
        self.label_names: Any = _LABELS
        self.new_layer_boost = new_layer_boost

    def create_optimizer(self, *args: Any, **kwargs: Any) -> Any:
        """The standard optimiser; boosted layers get groups of their own."""
        made_now = self.optimizer is None
        optimizer = super().create_optimizer(*args, **kwargs)
        if made_now and self.new_layer_boost != 1:
            encoder = set(self._reader.backbone.parameters())
            for group in list(optimizer.param_groups):
                new = [p for p in group["params"] if p not in encoder]
                group["params"] = [p for p in group["params"] if p in encoder]
                rate = group["lr"] * self.new_layer_boost
                optimizer.add_param_group(group | {"params": new, "lr": rate})
        return optimizer

    def _set_signature_columns_if_needed(self) -> None:
        super()._set_signature_columns_if_needed()
        self._signature_columns: Any = list({*(self._signature_columns or ()), "teacher_logits"})

    def compute_loss(
        self,
        model: Any,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        """Cross-entropy plus the weighted contrastive term, and a teacher's logits if given."""
        config = self._reader.config
        inputs = dict(inputs)
        word_ids, teacher = inputs.pop("word_ids", None), inputs.pop("teacher_logits", None)
        if config.skim_layers and model.training:
            inputs["skim_budgets"] = self._budgets(inputs["input_ids"].shape[1])
        outputs = model(**inputs)
        loss = outputs.loss.mean()
        log_start, log_end = (
            log_probabilities(logits, inputs.get("attention_mask"))
            for logits in (outputs.start_logits, outputs.end_logits)
        )
        if teacher is not None:
            loss = loss + _distillation_shift(
                torch.stack([log_start, log_end], -1), teacher, inputs
            )
        if config.contrastive_weight:
            starts, ends = (inputs[name] for name in _LABELS)
            loss = loss + config.contrastive_weight * boundary_contrastive_loss(
                log_start,
                log_end,
                starts,
                ends,
                self.negatives(inputs["input_ids"], starts, ends, word_ids),
                margin=config.contrastive_margin,
                scoring=config.contrastive_scoring,
            )
        return (loss, outputs) if return_outputs else loss

    @property
    def _reader(self) -> Any:
        return self.model

    def _budgets(self, length: int) -> list[int] | None:
        """Tokens that go on after each gate. Some steps read everything, as `skim=False` will."""
        if self.state.global_step % _FULL_READ_EVERY == 0:
            return None
        gates = len(self._reader.config.skim_layers)
        shares = [_KEPT_AFTER_LAST_GATE ** (n / gates) for n in range(1, gates + 1)]
        return [max(_FEWEST_KEPT, round(length * share / 8) * 8) for share in shares]

    def answerer(self) -> Answerer:
        """Answers with the model as it now stands."""
        self._reader.eval()
        return Answerer(torch_backend(self.model, self.processing_class))

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """For questions, the scores of `score_answers`; for features, the standard evaluation."""
        data = self.eval_dataset if eval_dataset is None else eval_dataset
        named = isinstance(self.eval_dataset, dict) and isinstance(data, str)
        data = self.eval_dataset[data] if named else data  # type: ignore[index]
        if not _holds_questions(data):
            return super().evaluate(eval_dataset, ignore_keys, metric_key_prefix)
        began = time.monotonic()
        questions = _questions(data, training=False)
        share = questions[self.args.process_index :: self.args.world_size]
        decline = not all(q.answers for q in questions)
        with self.accelerator.autocast():
            found = self.answerer().answer(
                ((q.question, q.context) for q in share), decline=decline
            )
            pairs = [(best_text(d), q.answers) for d, q in zip(found, share, strict=True)]
        scores = score_answers(*zip(*gather_object(pairs), strict=True))
        scores["runtime"] = round(time.monotonic() - began, 1)
        metrics = {f"{metric_key_prefix}_{k}": v for k, v in scores.items() if v is not None}
        self.log(dict(metrics))
        self.control = self.callback_handler.on_evaluate(
            self.args, self.state, self.control, metrics
        )
        return metrics

    def _resumes_from_adapter(self) -> bool:
        return has_lora(self.model)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        """With LoRA, a checkpoint is a plain merged reader, and beside it the adapter to resume."""
        if not has_lora(self.model):
            super()._save(output_dir, state_dict)
        elif self.args.should_save:
            folder = Path(output_dir or self.args.output_dir or ".")
            merged_copy(self.model).save_pretrained(folder)
            self.processing_class.save_pretrained(folder)  # type: ignore[union-attr]
            save_adapter(adapter_of(self._reader), folder / ADAPTER_FILE)


def _distillation_shift(log_p: torch.Tensor, teacher: torch.Tensor, inputs: Any) -> torch.Tensor:
    """The change in loss when part of the target moves from the gold span to the teacher's."""
    read = log_p > DROPPED / 2
    beliefs = teacher.masked_fill(~read, DROPPED).softmax(dim=1)
    gold = torch.stack([inputs[name] for name in _LABELS], dim=-1)[:, None]
    soft, hard = -(beliefs * log_p * read).sum(dim=1).mean(), -log_p.gather(1, gold).mean()
    return _TEACHER_WEIGHT * (soft - hard)


def _holds_questions(data: Any) -> bool:
    if isinstance(data, str | Path):
        return True
    if data is None or isinstance(data, dict):
        return False
    first = next(iter(data), None)
    return isinstance(first, Question) or (isinstance(first, Mapping) and "input_ids" not in first)


def _questions(data: Any, *, training: bool) -> Sequence[Question]:
    if isinstance(data, list) and isinstance(data[0], Question):
        return data
    questions = load_questions(data, training=training)
    questions.report.log()
    return questions
