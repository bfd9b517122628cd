"""A training run's folder: claiming it, resuming in it, and the Trainer's arguments."""

import json
import logging
import math
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback, TrainingArguments

from ...hub.windows import check_choice
from ..devices import best_device, fast_dtype
from ..folders import check_writable, replacing_file, replacing_model
from ..processor import cpu_has
from .int8 import use_int8
from .recipe import BaseRecipe

RUN_FILE, TEACHER_FILE = "qari_run.json", "teacher-logits.f16"
_PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

logger = logging.getLogger(__name__)


class Run(TrainerCallback):
    """One run into `out`. As a callback it saves regularly, and adds up the time over resumes.

    Attributes:
        int8: Whether the frozen layers under an adapter multiply in int8. `begin` settles it.
        record: What the run's file holds. It has "scores" once the run has finished.
    """

    def __init__(self, recipe: BaseRecipe, out: Path, *, resume: bool, overwrite: bool) -> None:
        self.asked, self.recipe, self.out = recipe, recipe, out
        self.device = best_device()
        self.on_cpu = self.device.type == "cpu"
        self.dtype, self.int8 = _precision(recipe.precision, self.device)
        # This joins any other processes, so that each looks at `out` before the first writes.
        self.state: Any = TrainingArguments(use_cpu=self.on_cpu, report_to="none").distributed_state
        self.record = self._earlier() if resume else {}
        if not self.record:
            hint = " To go on with its run, pass --resume." * (out / RUN_FILE).exists()
            check_writable(out, overwrite=overwrite, remedy=hint)
        elif "scores" in self.record:
            logger.info("The run in %s has already finished.", out)

    def _earlier(self) -> dict[str, Any]:
        if not (self.out / RUN_FILE).is_file():
            return {}
        record = json.loads((self.out / RUN_FILE).read_bytes())
        asked = json.loads(json.dumps(self._as_asked()))
        if changed := [name for name, value in record["asked"].items() if asked.get(name) != value]:
            raise ValueError(
                f"The run in {self.out} began with {changed[0]} = {record['asked'][changed[0]]}. "
                "Resume it with the same settings, or name another folder."
            )
        return record

    def _as_asked(self) -> dict[str, Any]:
        return {"task": self.asked.task, **asdict(self.asked)}

    def begin(self, resolved: BaseRecipe) -> None:
        """Clear the folder of an earlier run. Call it once the data and the model have loaded."""
        self.recipe = resolved
        if not resolved.lora_rank:
            if resolved.precision == "int8":
                raise ValueError("int8 is for frozen weights, and --lora-rank 0 freezes none.")
            self.int8 = False
        self.state.wait_for_everyone()
        if not self.record:
            self.record = {"asked": self._as_asked(), "recipe": asdict(resolved), "seconds": 0.0}
            if self.state.is_main_process:
                for old in self.out.glob("checkpoint-[0-9]*"):
                    shutil.rmtree(old)
                (self.out / TEACHER_FILE).unlink(missing_ok=True)
                self._write()
        self.state.wait_for_everyone()

    def add_time(self, seconds: float) -> None:
        """Count work that was done outside the Trainer, and that a resumed run does not repeat."""
        self.record["seconds"] += seconds
        if self.state.is_main_process:
            self._write()

    def steps(self, examples: int) -> tuple[int, int]:
        """Updates in all, and in one epoch."""
        recipe = self.recipe
        size = recipe.batch_size * recipe.accumulation * self.state.num_processes
        per_epoch = math.ceil(examples / size)
        return recipe.max_steps or math.ceil(per_epoch * (recipe.epochs or 1)), per_epoch

    def arguments(self, steps: int, **others: Any) -> TrainingArguments:
        """The Trainer's arguments for this many updates."""
        recipe = self.recipe
        return TrainingArguments(
            output_dir=str(self.out),
            max_steps=steps,
            per_device_train_batch_size=recipe.batch_size,
            gradient_accumulation_steps=recipe.accumulation,
            learning_rate=recipe.learning_rate or 0,
            warmup_steps=min(steps // 10, 150 if recipe.lora_rank else steps),
            weight_decay=0.01,
            optim="adamw_torch_fused",
            bf16=self.dtype == torch.bfloat16,
            fp16=self.dtype == torch.float16,
            use_cpu=self.on_cpu,
            dataloader_pin_memory=not self.on_cpu,
            train_sampling_strategy="group_by_length",
            save_total_limit=2,
            logging_steps=max(1, min(100, steps // 10)),
            disable_tqdm=False,
            seed=recipe.seed,
            report_to="none",
            **others,
        )

    def finish(self, write: Callable[[Path], None]) -> dict[str, Any]:
        """Put in place the model that `write` saves. By then `record` must have its scores."""
        if self.state.is_main_process:
            with replacing_model(self.out) as scratch:
                write(scratch)
            self._write()
        self.state.wait_for_everyone()
        return self.record.get("scores", {})

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._began = time.monotonic() - self.record["seconds"]
        self._replaced = use_int8(kwargs["model"]) if self.int8 else {}

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.record["epochs"] = round(state.epoch, 2)
        for adapter, layer in self._replaced.items():
            adapter.base_layer = layer

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.record["seconds"] = time.monotonic() - self._began
        control.should_save |= state.global_step % self.recipe.save_steps == 0

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.is_world_process_zero:
            self._write()

    def _write(self) -> None:
        with replacing_file(self.out / RUN_FILE) as scratch:
            text = json.dumps(self.record, ensure_ascii=False, indent=1)
            scratch.write_text(text, encoding="utf-8")


def _precision(name: str, device: torch.device) -> tuple[torch.dtype, bool]:
    """The type of the activations, and whether frozen layers multiply in int8."""
    check_choice("precision", name, ["auto", *_PRECISIONS, "int8"])
    has_int8 = device.type == "cpu" and cpu_has("avx2")
    if name == "fp16" and device.type == "cpu":
        raise ValueError("fp16 training needs a GPU. On a CPU, use --precision auto.")
    if name == "int8" and not has_int8:
        raise ValueError("int8 training needs a CPU with AVX2. Use --precision auto.")
    if name in _PRECISIONS:
        return _PRECISIONS[name], False
    dtype = fast_dtype(device)
    # Beside bf16, int8 gains too little to be worth its rounding unasked.
    return dtype, has_int8 and (name == "int8" or dtype == torch.float32)
