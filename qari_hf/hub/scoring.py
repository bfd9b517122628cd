"""Running a torch reader over windows, in batches of similar length."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .batching import length_sorted_batches
from .windows import Window, Windower


def score_windows(
    model: Any, windower: Windower, windows: Sequence[Window], batch_size: int | None = None
) -> list[np.ndarray]:
    """Each window's logits. Without `batch_size`, a batch holds what suits the model's device."""
    max_tokens = 1536 if model.device.type == "cpu" else 16384
    logits: dict[int, np.ndarray] = {}
    for batch in length_sorted_batches(windows, max_tokens=max_tokens, size=batch_size):
        inputs = windower.pad([windows[i] for i in batch])
        with torch.no_grad():
            output = model(**{k: torch.from_numpy(v).to(model.device) for k, v in inputs.items()})
        rows = torch.stack([output.start_logits, output.end_logits], dim=-1).float().cpu().numpy()
        logits.update((i, row[: len(windows[i])]) for i, row in zip(batch, rows, strict=True))
    return [logits[i] for i in range(len(windows))]
