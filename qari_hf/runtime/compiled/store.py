"""Converted readers in the cache: finding, making and opening them."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tokenizers import Tokenizer

from ...hub.windows import Windower
from ..folders import build_once, fingerprint, stamp
from ..locating import PACKAGE, config_path
from .engines import ENGINES, engine_version, machine_name
from .runner import StagedScorer

MANIFEST, TOKENIZER = "manifest.json", "tokenizer.json"
TOKENIZER_FACTS = (
    "all_special_ids",
    "model_input_names",
    "model_max_length",
    "pad_token_id",
    "unk_token_id",
)


class ConversionError(ValueError):
    """The reader cannot run on this back end, though torch may run it."""


def converted(source: str, engine: str) -> Path:
    """The folder of a reader converted for this machine, made now if need be."""
    origin = config_path(source).parent
    files = sorted(file for file in origin.iterdir() if file.is_file()) * Path(source).is_dir()
    code = sorted([*Path(__file__).parent.glob("*.*"), *PACKAGE.glob("hub/*.py")])
    family = f"{engine}-{fingerprint([str(origin), machine_name()])}"
    version = fingerprint([*map(stamp, files), *code, engine_version(engine)])

    def build(out: Path) -> None:
        from .conversion import convert

        convert(source, engine, out)

    try:
        return build_once(family, build, version=version)
    except PermissionError as error:
        raise ConversionError(f"The cache cannot be written ({error}); set QARI_CACHE.") from error


def open_converted(
    folder: Path, engine: str, *, skim: bool
) -> tuple[Any, Windower, StagedScorer, str]:
    """The fields of a `Backend`."""
    manifest = json.loads(
        (folder / MANIFEST).read_bytes(), object_hook=lambda d: SimpleNamespace(**d)
    )
    if manifest.precision is None:
        raise ConversionError(f"On {engine} this reader's answers differ from torch's.")
    config, tokenizer = manifest.config, manifest.tokenizer
    with ThreadPoolExecutor(1) as pool:
        stages = pool.submit(
            lambda: [
                ENGINES[engine](folder / f"stage-{n}.onnx", exact=manifest.precision == "float32")
                for n in range(manifest.stages)
            ]
        )
        tokenizer.backend_tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    skim = skim and bool(getattr(config, "skim_layers", None))
    scorer = StagedScorer(
        folder,
        stages.result(),
        word_chars=config.max_word_chars if getattr(config, "use_char_cnn", False) else 0,
        doubt=config.skim_doubt if skim else 0.0,
    )
    description = f"{engine}, {manifest.precision}" + ", skimming" * skim
    return config, Windower(tokenizer, config), scorer, description
