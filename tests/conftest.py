import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings
from tiny import birthplaces, save_encoder
from transformers import AutoTokenizer

from qari_hf import QariForQuestionAnswering
from qari_hf.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QARI_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_MODULES_CACHE", str(tmp_path_factory.mktemp("modules")))
        yield


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("stock"), reader=True)


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("bert"), family="bert")


@pytest.fixture(scope="session")
def tokenizer(encoder):
    return AutoTokenizer.from_pretrained(encoder)


@pytest.fixture(scope="session")
def untrained(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("untrained")
    torch.manual_seed(0)
    QariForQuestionAnswering.from_encoder(encoder).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def data_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "birthplaces.jsonl"
    path.write_text("\n".join(map(json.dumps, birthplaces(120))))
    return path


@pytest.fixture(scope="session")
def trained(encoder, data_file, tmp_path_factory):
    """A tiny reader with LoRA and a skim gate that `qari train` has taught to find the city."""
    out = tmp_path_factory.mktemp("run") / "reader"
    options = "--max-steps 120 --learning-rate 5e-3 --lora-rank 4 --precision fp32 --skim"
    with pytest.raises(SystemExit, match="0"):
        main(["train", str(data_file), "--out", str(out), "--model", encoder, *options.split()])
    return out


@pytest.fixture
def qari(capsys):
    """Run the command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        parsed = json.loads(out) if "--json" in arguments and not stop.value.code else None
        return SimpleNamespace(code=stop.value.code, out=out, err=err, json=parsed)

    return run


@pytest.fixture
def python():
    """Run Python in a new process, and return what it prints."""

    def run(*arguments, cwd=None, **variables):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | {"PYTHONUTF8": "1"} | variables,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=900,
        )
        assert done.returncode == 0, done.stderr[-4000:]
        return done.stdout

    return run
