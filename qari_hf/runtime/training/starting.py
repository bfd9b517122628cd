"""What a training run starts from."""

from pathlib import Path

from ..adapters import load_adapter, lora_pairs
from ..loading import load_config
from ..locating import ADAPTER_FILE, part_settings, resolve


class Start:
    """What `name` holds: a bare encoder, a stock model, or one of ours with its adapter."""

    def __init__(self, name: str) -> None:
        self.source = resolve(name)
        self.config = load_config(self.source)
        self.is_reader = self.config.model_type == "qari"
        self.settings = part_settings(self.source)
        adapter, card = Path(self.source, ADAPTER_FILE), Path(self.source, "README.md")
        self.adapter = load_adapter(adapter) if adapter.is_file() else {}
        ranks = (len(a) for a, _ in lora_pairs(self.adapter).values())
        self.adapter_rank = max(ranks, default=None)
        ours = self.is_reader or self.settings
        self.card = card.read_text(encoding="utf-8") if ours and card.is_file() else ""
        self.encoder_name: str = (
            getattr(self.config, "encoder_name", None) or self.settings.get("encoder_name") or name
        )
