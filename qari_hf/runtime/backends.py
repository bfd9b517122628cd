"""Choosing what runs a model. Only the torch back end imports torch."""

import logging
import platform
import shutil
from collections.abc import Callable
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from typing import Any, NamedTuple

from ..hub.batching import Scorer
from ..hub.windows import Windower, check_choice
from .compiled.engines import ENGINES
from .compiled.store import ConversionError, converted, open_converted
from .locating import ModelName, resolve
from .processor import cpu_has_vnni

BACKENDS = ("auto", "torch", "openvino", "onnx")

logger = logging.getLogger(__name__)


class Backend(NamedTuple):
    """A loaded reader: its settings, how to cut windows for it, and what scores them."""

    config: Any
    windower: Windower
    scorer: Scorer
    description: str


def open_backend(model: ModelName, *, backend: str = "auto", skim: bool = True) -> Backend:
    """Load a reader."""
    source = resolve(model)

    def compiled(engine: str) -> Backend:
        return Backend(*open_converted(converted(source, engine), engine, skim=skim))

    def in_torch(device: Any, dtype: Any) -> Backend:
        from .loading import load_model, load_tokenizer

        return torch_backend(load_model(source, dtype=dtype).to(device), load_tokenizer(source))

    return on_best_backend(backend, compiled, in_torch)


def on_best_backend[Loaded](
    backend: str, compiled: Callable[[str], Loaded], in_torch: Callable[[Any, Any], Loaded]
) -> Loaded:
    """`compiled(engine)` or `in_torch(device, dtype)`.

    "auto" is torch on a GPU, and on an x86 CPU its fastest engine, if that proves right.
    """
    check_choice("backend", backend, BACKENDS)
    if backend in ENGINES:
        return compiled(backend)
    if backend == "auto" and (engine := _best_engine()):
        try:
            return compiled(engine)
        except ConversionError as error:
            logger.info("%s Using torch.", error)
    import torch

    from .devices import best_device, fast_dtype

    device = best_device()
    exact = backend == "torch" and device.type == "cpu"
    return in_torch(device, torch.float32 if exact else fast_dtype(device))


def torch_backend(model: Any, tokenizer: Any) -> Backend:
    """A torch model as it stands. It reads every sentence."""
    from ..hub.scoring import score_windows

    windower = Windower(tokenizer, model.config)
    description = f"torch, {str(model.dtype).removeprefix('torch.')}, {model.device}"
    return Backend(model.config, windower, partial(score_windows, model, windower), description)


def _best_engine() -> str | None:
    # Without VNNI, OpenVINO's int8 is no faster than float32, and ONNX Runtime's twice as fast.
    engine, library = ("openvino", "openvino") if cpu_has_vnni() else ("onnx", "onnxruntime")
    on_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return engine if on_x86 and find_spec(library) and not _has_gpu() else None


def _has_gpu() -> bool:
    drivers = ("nvidia-smi", "rocm-smi", "amd-smi", "xpu-smi")
    if metadata.version("torch").endswith("+cpu") or not any(map(shutil.which, drivers)):
        return False
    from .devices import best_device

    return best_device().type != "cpu"
