"""OpenVINO and ONNX Runtime behind one call: named arrays in, named arrays out."""

import os
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
Run = Callable[[Arrays], Arrays]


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
    library = {"onnx": "onnxruntime"}.get(engine, engine)
    try:
        return str(
            (import_openvino() if engine == "openvino" else import_module(library)).__version__
        )
    except ImportError:
        raise ValueError(f"The {engine} back end needs: pip install {library}") from None


def open_openvino(path: Path, *, exact: bool) -> Run:
    """Compile a graph. Unless `exact`, its float parts use bf16 where the CPU has it."""
    settings = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
    if exact:
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    compiled = import_openvino().Core().compile_model(path, "CPU", settings)
    local = threading.local()

    def run(inputs: Arrays) -> Arrays:
        if not hasattr(local, "request"):
            local.request = compiled.create_infer_request()
        results = local.request.infer(inputs, share_inputs=True)
        return {name: array for port, array in results.items() for name in port.names}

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
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


ENGINES = {"openvino": open_openvino, "onnx": open_onnx}
