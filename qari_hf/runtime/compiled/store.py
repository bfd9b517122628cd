"""Converted models in the cache: finding, making and opening them."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from ...hub.windows import BERT_LAYOUT, Windower
from ..folders import build_once, fingerprint, stamp
from ..locating import PACKAGE, config_path, read_config
from ..processor import instruction_sets
from .engines import ENGINES, Run, engine_version
from .runner import StagedScorer
from .tokenizing import open_tokenizer

MANIFEST = "manifest.json"
TOKENIZER_FACTS = (
    "all_special_ids",
    "model_input_names",
    "model_max_length",
    "pad_token_id",
    "unk_token_id",
)


class ConversionError(ValueError):
    """The model cannot run on this back end, though torch may run it."""


class Converted(NamedTuple):
    """A converted model's graphs, with stand-ins for its config and its tokenizer."""

    config: Any
    tokenizer: Any
    stages: list[Run]
    description: str


def check_convertible(config_file: Path) -> None:
    """Raise `ConversionError` unless the model's encoder is one that we can write as a graph."""
    config = read_config(config_file)
    encoder = config.get("encoder_config") or config
    if encoder.get("model_type") not in BERT_LAYOUT or encoder.get("hidden_act", "gelu") != "gelu":
        raise ConversionError(f"Only torch runs {encoder.get('model_type')} models.")


def converted(source: str, engine: str, kind: str = "reader") -> Path:
    """The folder of a model converted for this machine, made now if need be."""
    config_file = config_path(source)
    check_convertible(config_file)
    origin = config_file.parent
    files = sorted(file for file in origin.iterdir() if file.is_file()) * Path(source).is_dir()
    code = sorted([*Path(__file__).parent.glob("*.*"), *PACKAGE.glob("hub/*.py")])
    # A converted model is only known to be right on the kind of CPU that checked it.
    family = f"{engine}-{fingerprint([str(origin), kind, *sorted(instruction_sets())])}"
    version = fingerprint([*map(stamp, files), *code, engine_version(engine)])

    def build(out: Path) -> None:
        from .conversion import convert_encoder, convert_reader

        if kind == "reader":
            convert_reader(source, engine, out)
        else:
            convert_encoder(source, kind, engine, out)

    try:
        return build_once(family, build, version=version)
    except PermissionError as error:
        raise ConversionError(f"The cache cannot be written ({error}); set QARI_CACHE.") from error


def open_stages(folder: Path, engine: str) -> Converted:
    """Compile the graphs while the tokenizer loads."""
    manifest = json.loads((folder / MANIFEST).read_bytes())
    precision = manifest["precision"]
    if precision is None:
        raise ConversionError(f"On {engine} this model's results differ from torch's.")
    config, tokenizer = (SimpleNamespace(**manifest[name]) for name in ("config", "tokenizer"))
    if hasattr(config, "encoder_config"):
        config.encoder_config = SimpleNamespace(**config.encoder_config)
    with ThreadPoolExecutor(1) as pool:
        stages = pool.submit(
            lambda: [
                ENGINES[engine](folder / f"stage-{n}.onnx", exact=precision == "float32")
                for n in range(manifest["stages"])
            ]
        )
        tokenizer.backend_tokenizer = open_tokenizer(folder)
    return Converted(config, tokenizer, stages.result(), f"{engine}, {precision}")


def open_converted(
    folder: Path, engine: str, *, skim: bool
) -> tuple[Any, Windower, StagedScorer, str]:
    """The fields of a reader's `Backend`."""
    config, tokenizer, stages, description = open_stages(folder, engine)
    skim = skim and bool(getattr(config, "skim_layers", None))
    scorer = StagedScorer(
        folder,
        stages,
        word_chars=config.max_word_chars if getattr(config, "use_char_cnn", False) else 0,
        doubt=config.skim_doubt if skim else 0.0,
    )
    return config, Windower(tokenizer, config), scorer, description + ", skimming" * skim
