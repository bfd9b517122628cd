"""The settings that every training run has."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self


@dataclass(frozen=True)
class BaseRecipe:
    """What `qari train` is asked to do. None takes the default for the device; see `resolved`."""

    task: ClassVar[str]
    # What `--set` may change, with its defaults.
    known_settings: ClassVar[dict[str, Any]] = {}

    data: tuple[str, ...]
    model: str = "base"
    eval_data: str | None = None
    lora_rank: int | None = None
    learning_rate: float | None = None
    epochs: float | None = None
    max_steps: int | None = None
    batch_size: int = 16
    accumulation: int = 1
    precision: str = "auto"
    limit: int | None = None
    eval_size: int = 1000
    save_steps: int = 500
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)

    def resolved(self, *, on_cpu: bool, adapter_rank: int | None) -> Self:
        """Fill in full fine-tuning for an accelerator, or the adapter recipe."""
        rank = self.lora_rank
        if rank is None:
            rank = (adapter_rank or 32) if on_cpu else 0
        rate = (3e-4 if adapter_rank else 7e-4) if rank else 3e-5
        return self.filled(lora_rank=rank, learning_rate=rate, epochs=1 if on_cpu else 5)

    def filled(self, **defaults: Any) -> Self:
        """With these values for whichever of them are None."""
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})

    def all_settings(self, stored: dict[str, Any]) -> dict[str, Any]:
        """The known settings: as asked, or else as `stored` with the model, or else by default."""
        for name, value in self.settings.items():
            if name not in self.known_settings:
                raise ValueError(
                    f"There is no setting {name}. Choose from {[*self.known_settings]}."
                )
            default = self.known_settings[name]
            if not isinstance(value, (int, float) if isinstance(default, float) else type(default)):
                raise ValueError(f"{name} cannot be {value!r}; its default is {default!r}.")
        given = stored | self.settings
        return {name: given.get(name, default) for name, default in self.known_settings.items()}


@dataclass(frozen=True)
class QuestionRecipe(BaseRecipe):
    """A run on questions, which can take up those that earlier runs have not had."""

    skip: int = 0

    def share_of[Item](self, questions: list[Item]) -> list[Item]:
        """This run's questions. Every run must give them in the same order."""
        if not (share := questions[self.skip :][: self.limit]):
            raise ValueError("--skip leaves no questions to train on.")
        return share
