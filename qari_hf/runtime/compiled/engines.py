"""OpenVINO and ONNX Runtime behind one call: batches of named arrays, in and out."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np

from ..extras import require

Arrays = dict[str, np.ndarray]
Run = Callable[[Sequence[Arrays]], list[Arrays]]
_SIDE_BY_SIDE, _WORTH_COMPILING = 3, 24
# Each input shape takes about four kernels and most of a megabyte. OpenVINO would keep 5,000.
_KERNELS_KEPT = 256


def import_openvino() -> Any:
    """Import OpenVINO without its model converter, which reports each import to Intel."""
    if "openvino" in sys.modules:
        return sys.modules["openvino"]
    converter = "openvino.tools.ovc"
    sys.modules[converter] = None  # type: ignore[assignment]
    try:
        module: Any = import_module("openvino")
    finally:
        del sys.modules[converter]
    # A program that wants the converter for its own models still finds it.
    module.convert_model = lambda *a, **k: import_module(converter).convert_model(*a, **k)
    return module


def machine_name() -> str:
    """The CPU's instruction sets: a converted reader is only known to be right where it ran."""
    features = import_module("numpy._core._multiarray_umath").__cpu_features__
    return " ".join(name for name, present in features.items() if present)


def engine_version(engine: str) -> str:
    """The version of the engine's library; a clear error if it is not installed."""
    if engine == "onnx":
        return str(require("onnxruntime", "onnx").__version__)
    try:
        return str(import_openvino().__version__)
    except ImportError:
        raise ValueError("The openvino back end needs: pip install openvino") from None


def open_openvino(path: Path, *, exact: bool) -> Run:
    """Compile a graph. Unless `exact`, its float parts use bf16 where the CPU has it.

    Batches run side by side, which spares the cores from waiting for each other. That needs a
    second compilation, so a lone batch, and the first few of a process, each get every core.
    """
    core = import_openvino().Core()
    settings: dict[str, Any] = {
        "ENABLE_CPU_PINNING": False,
        "CPU_RUNTIME_CACHE_CAPACITY": _KERNELS_KEPT,
    }
    if exact:
        settings["INFERENCE_PRECISION_HINT"] = "f32"

    @cache
    def compiled(aim: str) -> tuple[Callable[[Arrays], Arrays], int]:
        model = core.compile_model(path, "CPU", settings | {"PERFORMANCE_HINT": aim})
        idle: SimpleQueue[Any] = SimpleQueue()
        count = model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        for _ in range(count):
            idle.put(model.create_infer_request())

        def infer(inputs: Arrays) -> Arrays:
            request = idle.get()
            try:
                results = request.infer(inputs, share_inputs=True)
            finally:
                idle.put(request)
            return {name: array for port, array in results.items() for name in port.names}

        return infer, count

    seen = 0

    def run(batches: Sequence[Arrays]) -> list[Arrays]:
        nonlocal seen
        seen += len(batches)
        if len(batches) < _SIDE_BY_SIDE or seen < _WORTH_COMPILING:
            return list(map(compiled("LATENCY")[0], batches))
        infer, count = compiled("THROUGHPUT")
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(infer, batches))

    compiled("LATENCY")
    return run


def open_onnx(path: Path, *, exact: bool) -> Run:
    """Open a graph in ONNX Runtime, whose float parts are always exact."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Each stage has its own threads, which must not spin while the next stage works.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(os.fspath(path), options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda batches: [dict(zip(names, session.run(names, b), strict=True)) for b in batches]


ENGINES = {"openvino": open_openvino, "onnx": open_onnx}
