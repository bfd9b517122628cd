"""What the CPU can compute natively, found without importing torch."""

from functools import cache

from archspec.cpu.detect import detected_info

# The other flags say nothing of arithmetic, and change with the operating system's updates.
_VECTOR_SETS = ("avx", "amx", "asimd", "sve", "i8mm")


@cache
def instruction_sets() -> frozenset[str]:
    """The CPU's vector instruction sets, by Linux's names for them."""
    return frozenset(name for name in detected_info().features if name.startswith(_VECTOR_SETS))


def cpu_has(*names: str) -> bool:
    """Whether the CPU has any of these instruction sets."""
    return not instruction_sets().isdisjoint(names)


def cpu_has_vnni() -> bool:
    """Whether sums of 8-bit products are native. Otherwise two of them can overflow 16 bits."""
    return cpu_has("avx512_vnni", "avx_vnni")
