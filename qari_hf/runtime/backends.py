"""Choosing what runs a reader. Only the torch back end imports torch."""

import json
import logging
import platform
import shutil
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from typing import Any, NamedTuple

from ..hub.batching import Scorer
from ..hub.windows import BERT_LAYOUT, Windower
from .compiled.store import ConversionError, converted, open_converted
from .locating import ModelName, config_path, resolve

BACKENDS = ("auto", "torch", "openvino", "onnx")

logger = logging.getLogger(__name__)


class Backend(NamedTuple):
    """A loaded reader: its settings, how to cut windows for it, and what scores them."""

    config: Any
    windower: Windower
    scorer: Scorer
    description: str


def open_backend(model: ModelName, *, backend: str = "auto", skim: bool = True) -> Backend:
    """Load a reader. "auto" is torch on a GPU, and OpenVINO on an x86 CPU if it proves right."""
    if backend not in BACKENDS:
        raise ValueError(f"The backend must be one of {', '.join(BACKENDS)}, not {backend!r}.")
    source = resolve(model)
    if backend in ("openvino", "onnx"):
        check_convertible(source)
        return Backend(*open_converted(converted(source, backend), backend, skim=skim))
    if backend == "auto" and _suits_openvino():
        try:
            check_convertible(source)
            return Backend(*open_converted(converted(source, "openvino"), "openvino", skim=skim))
        except ConversionError as error:
            logger.info("%s Using torch.", error)
    return _load_torch(source, exact=backend == "torch")


def torch_backend(model: Any, tokenizer: Any) -> Backend:
    """A torch model as it stands. It reads every sentence."""
    from ..hub.scoring import score_windows

    windower = Windower(tokenizer, model.config)
    description = f"torch, {str(model.dtype).removeprefix('torch.')}, {model.device}"
    return Backend(model.config, windower, partial(score_windows, model, windower), description)


def check_convertible(source: str) -> None:
    """Raise `ConversionError` unless the model's encoder is one that we can write as a graph."""
    path = config_path(source)
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON; copy it again. {error}") from None
    encoder = config.get("encoder_config") or config
    if encoder.get("model_type") not in BERT_LAYOUT or encoder.get("hidden_act", "gelu") != "gelu":
        raise ConversionError(f"Only torch runs {encoder.get('model_type')} readers.")


def _load_torch(source: str, *, exact: bool) -> Backend:
    import torch

    from .devices import best_device, fast_dtype
    from .loading import load_model, load_tokenizer

    device = best_device()
    dtype = torch.float32 if exact and device.type == "cpu" else fast_dtype(device)
    return torch_backend(load_model(source, dtype=dtype).to(device), load_tokenizer(source))


def _suits_openvino() -> bool:
    if platform.machine().lower() not in ("x86_64", "amd64") or not find_spec("openvino"):
        return False
    drivers = ("nvidia-smi", "rocm-smi", "amd-smi", "xpu-smi")
    if metadata.version("torch").endswith("+cpu") or not any(map(shutil.which, drivers)):
        return True
    from .devices import best_device

    return best_device().type == "cpu"
