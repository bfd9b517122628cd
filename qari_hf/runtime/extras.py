"""Importing a library that only one of the package's extras installs."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """The module, or an error that gives the command to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ValueError(
            f'This needs {error.name}, which is not installed: pip install "qari_hf[{extra}]"'
        ) from None
