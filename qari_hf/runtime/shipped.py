"""Shipped weights: adapters that, merged into their public encoder, are complete checkpoints."""

import logging
import shutil
from pathlib import Path
from typing import Any

from torch import Tensor

from ..hub.modeling_qari import QariForQuestionAnswering
from .adapters import load_adapter, merge_adapter
from .loading import load_tokenizer
from .locating import ADAPTER_FILE, SETTINGS_FILE, read_config
from .parts import CLASSIFIERS, Part

logger = logging.getLogger(__name__)


def assemble(source: Path, out: Path) -> None:
    """Write the checkpoint that an adapter folder describes."""
    settings = read_config(source / SETTINGS_FILE)
    encoder = settings["encoder_name"]
    logger.info("Building the %s model from %s. This happens once.", source.name, encoder)
    if "notice" in settings:
        logger.warning(settings.pop("notice"))
    adapter = load_adapter(source / ADAPTER_FILE)
    try:
        if "task" in settings:
            model: Any = Part(encoder, settings)
        else:
            model = QariForQuestionAnswering.from_encoder(settings.pop("encoder_name"), **settings)
    except OSError as error:
        raise OSError(
            f"The {source.name} model is built on {encoder}, which could not be downloaded. "
            f"Check the connection to huggingface.co and try again. {error}"
        ) from error
    if isinstance(model, Part):
        _save_part(model, settings, adapter, out)
    else:
        merge_adapter(model, adapter)
        model.save_pretrained(out)
    for name in (ADAPTER_FILE, "README.md"):
        shutil.copyfile(source / name, out / name)


def _save_part(part: Part, settings: dict[str, Any], adapter: dict[str, Tensor], out: Path) -> None:
    apart = [n for n in adapter if n.startswith("head.") and settings["task"] not in CLASSIFIERS]
    head = {name.removeprefix("head."): adapter.pop(name) for name in apart}
    merge_adapter(part, adapter)
    part.save(out, load_tokenizer(settings["encoder_name"]), head)
