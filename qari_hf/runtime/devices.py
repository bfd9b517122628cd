"""Choosing the device and the precision."""

import torch

from .processor import cpu_has


def best_device() -> torch.device:
    """An accelerator if there is one, else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """The 16-bit type that the device computes natively, or float32. Emulated bf16 is slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and cpu_has("avx512_bf16", "amx_bf16"):
        return torch.bfloat16
    return torch.float32
