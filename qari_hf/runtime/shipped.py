"""Shipped weights: adapters that become complete checkpoints in the user's cache on first use."""

import hashlib
import json
import logging
import shutil
from pathlib import Path

from ..hub.configuration_qari import QariConfig
from ..hub.modeling_qari import QariForQuestionAnswering
from .adapters import ADAPTER_FILE, load_adapter, merge_adapter
from .folders import build_once

PACKAGE = Path(__file__).parent.parent
WEIGHTS = PACKAGE / "weights"
SETTINGS_FILE = "settings.json"

logger = logging.getLogger(__name__)


def shipped_names() -> list[str]:
    """The readers that come with the package."""
    return sorted(file.parent.name for file in WEIGHTS.glob(f"*/{ADAPTER_FILE}"))


def pretrained(name: str = "base") -> str:
    """The folder of a shipped reader, as a complete checkpoint.

    The first call downloads the reader's public encoder and merges our adapter into it.
    """
    if name not in shipped_names():
        raise ValueError(f"No shipped reader is named {name!r}. Choose from {shipped_names()}.")
    source = WEIGHTS / name
    # The checkpoint holds a copy of the hub code, so new code makes a new checkpoint.
    digest = hashlib.sha256()
    for file in sorted([*source.iterdir(), *PACKAGE.glob("hub/*.py")]):
        digest.update(file.read_bytes())
    return str(build_once(f"{name}-{digest.hexdigest()[:12]}", lambda out: assemble(source, out)))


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


def settings_of(config: QariConfig) -> dict[str, object]:
    """What `assemble` needs to know of a config."""
    own = set(QariConfig.__annotations__) - {"encoder_config"}
    return {name: getattr(config, name) for name in sorted(own)}
