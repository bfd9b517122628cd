"""Shipped weights: adapters that, merged into their public encoder, are complete checkpoints."""

import json
import logging
import shutil
from pathlib import Path

from .. import registration  # noqa: F401
from ..hub.modeling_qari import QariForQuestionAnswering
from .adapters import load_adapter, merge_adapter
from .locating import ADAPTER_FILE

SETTINGS_FILE = "settings.json"

logger = logging.getLogger(__name__)


def assemble(source: Path, out: Path) -> None:
    """Write the checkpoint that an adapter folder describes."""
    settings = json.loads((source / SETTINGS_FILE).read_text(encoding="utf-8"))
    encoder = settings.pop("encoder_name")
    logger.info("Building the %s reader from %s. This happens once.", source.name, encoder)
    try:
        model = QariForQuestionAnswering.from_encoder(encoder, **settings)
    except OSError as error:
        raise OSError(
            f"The {source.name} reader is built on {encoder}, which could not be downloaded. "
            f"Check the connection to huggingface.co and try again. {error}"
        ) from error
    merge_adapter(model, load_adapter(source / ADAPTER_FILE))
    model.save_pretrained(out)
    for name in (ADAPTER_FILE, "README.md"):
        shutil.copyfile(source / name, out / name)
