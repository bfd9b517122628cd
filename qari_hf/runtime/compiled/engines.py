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
Infer = Callable[[Arrays], Arrays]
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


def import_onnxruntime() -> Any:
    """Import ONNX Runtime with its reports to Microsoft turned off, which it reads on loading."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    module = require("onnxruntime", "onnx")
    # For builds that do not read the variable, and programs that have imported it already.
    module.disable_telemetry_events()
    return module


def engine_version(engine: str) -> str:
    """The version of the engine's library; a clear error if it is not installed."""
    if engine == "onnx":
        return str(import_onnxruntime().__version__)
    try:
        return str(import_openvino().__version__)
    except ImportError:
        raise ValueError("The openvino back end needs: pip install openvino") from None


def open_openvino(path: Path, *, exact: bool) -> Run:
    """Compile a graph. Unless `exact`, its float parts use bf16 where the CPU has it."""
    core = import_openvino().Core()
    settings: dict[str, Any] = {
        "ENABLE_CPU_PINNING": False,
        "CPU_RUNTIME_CACHE_CAPACITY": _KERNELS_KEPT,
    }
    if exact:
        settings["INFERENCE_PRECISION_HINT"] = "f32"

    def compiled(side_by_side: bool) -> tuple[Infer, int]:
        aim = "THROUGHPUT" if side_by_side else "LATENCY"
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

    return _scheduled(compiled, _SIDE_BY_SIDE)


def open_onnx(path: Path, *, exact: bool) -> Run:
    """Open a graph in ONNX Runtime, whose float parts are always exact."""
    onnxruntime, cores = import_onnxruntime(), os.process_cpu_count() or 1

    def compiled(side_by_side: bool) -> tuple[Infer, int]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1 if side_by_side else 0
        # Each stage has its own threads, which must not spin while the next stage works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = onnxruntime.InferenceSession(
            os.fspath(path),
            options,
            ["CPUExecutionProvider"],
            # The fused kernel takes five times as long as an addition and a normalisation.
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        names = [output.name for output in session.get_outputs()]
        return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True)), cores

    return _scheduled(compiled, _SIDE_BY_SIDE * cores)


def _scheduled(compile_graph: Callable[[bool], tuple[Infer, int]], fewest: int) -> Run:
    """Run `fewest` batches or more side by side, so that the cores do not wait for each other.

    That needs a second compilation, so the first few batches of a process each get every core.
    `compile_graph(side_by_side)` gives what runs a batch, and how many may run at once.
    """
    compiled = cache(compile_graph)
    seen = 0

    def run(batches: Sequence[Arrays]) -> list[Arrays]:
        nonlocal seen
        seen += len(batches)
        if len(batches) < fewest or seen < _WORTH_COMPILING:
            return list(map(compiled(False)[0], batches))
        infer, count = compiled(True)
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(infer, batches))

    compiled(False)
    return run


ENGINES = {"openvino": open_openvino, "onnx": open_onnx}
