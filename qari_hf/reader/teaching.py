"""A teacher's logits for the training windows, computed once and kept beside the run."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from ..hub.batching import chunks
from ..hub.windows import Window, Windower
from ..runtime.backends import open_backend


def teacher_logits(
    name: str, windows: Sequence[Window], windower: Windower, store: Path
) -> list[np.ndarray]:
    """Each window's [tokens, 2]. `store` grows as they come, so a killed run goes on from it."""
    ends = np.cumsum([len(window) for window in windows])
    row_bytes = 2 * np.dtype(np.float16).itemsize
    store.touch()
    done = int(np.searchsorted(ends, store.stat().st_size // row_bytes, side="right"))
    if done < len(windows):
        os.truncate(store, int(ends[done - 1]) * row_bytes if done else 0)
        teacher = open_backend(name, skim=False)
        if teacher.windower.align.backend().get_vocab() != windower.align.backend().get_vocab():
            raise ValueError(f"The teacher {name} must have the same vocabulary as its student.")
        with store.open("ab") as file:
            for chunk in chunks(tqdm(windows[done:], desc="Teacher", unit="window"), 512):
                logits = np.concatenate(teacher.scorer(chunk))
                file.write(logits.astype(np.float16).tobytes())
    return np.split(np.fromfile(store, dtype=np.float16).reshape(-1, 2), ends[:-1])
