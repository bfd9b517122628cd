"""A teacher's logits for the training windows, computed once and kept beside the run."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from ..hub.scoring import chunks, score_windows
from ..hub.windows import Window, Windower
from ..runtime.devices import best_device, fast_dtype
from ..runtime.loading import load_model, load_tokenizer, resolve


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
        source = resolve(name)
        if load_tokenizer(source).get_vocab() != windower.align.tokenizer.get_vocab():
            raise ValueError(f"The teacher {name} must have the same vocabulary as its student.")
        device = best_device()
        teacher = load_model(source, dtype=fast_dtype(device)).to(device)
        with store.open("ab") as file:
            for chunk in chunks(tqdm(windows[done:], desc="Teacher", unit="window"), 512):
                logits = np.concatenate(score_windows(teacher, windower, chunk))
                file.write(logits.astype(np.float16).tobytes())
    return np.split(np.fromfile(store, dtype=np.float16).reshape(-1, 2), ends[:-1])
