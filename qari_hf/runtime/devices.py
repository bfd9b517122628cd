"""Choosing the device and the precision."""

import torch


def best_device() -> torch.device:
    """An accelerator if there is one, else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def cpu_has(*features: str) -> bool:
    """Whether the processor has any of these instruction sets, by torch's names for them."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(feature) for feature in features)


def cpu_has_int8() -> bool:
    """Whether sums of 8-bit products are native. Otherwise two of them can overflow 16 bits."""
    return cpu_has("avx512_vnni", "avx_vnni", "amx_int8")


def fast_dtype(device: torch.device) -> torch.dtype:
    """The 16-bit type that the device computes natively, or float32. Emulated bf16 is slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and cpu_has("avx512_bf16", "amx_bf16"):
        return torch.bfloat16
    return torch.float32
