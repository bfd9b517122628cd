import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings
from tiny import CITIES, QUESTION, birthplaces, save_encoder, train
from transformers import AutoTokenizer

from qari_hf import QariForQuestionAnswering
from qari_hf.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QARI_CACHE", str(cache))
        patch.setenv("HF_MODULES_CACHE", str(tmp_path_factory.mktemp("modules")))
        yield
    # The shipped models fill it with 11 GB, and pytest keeps its last three runs' folders.
    shutil.rmtree(cache, ignore_errors=True)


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
    options = f"--model {encoder} --max-steps 120 --learning-rate 5e-3 --lora-rank 4 --skim"
    return train(tmp_path_factory.mktemp("run") / "reader", data_file, options)


@pytest.fixture(scope="session")
def selections(tmp_path_factory):
    """Articles in which the paragraph that answers is the one about a birth."""
    path = tmp_path_factory.mktemp("data") / "selections.jsonl"
    rows = []
    for n in range(40):
        paragraphs = [f"وہ {n + m} کتاب لکھتے تھے۔" for m in range(3)]
        paragraphs.insert(n % 4, f"اقبال {CITIES[n % 6]} میں پیدا ہوئے۔")
        rows.append({"question": QUESTION, "paragraphs": paragraphs, "answer_paragraphs": [n % 4]})
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture(scope="session")
def selector(trained, selections, tmp_path_factory):
    """A tiny selector, made of the tiny reader's first two layers."""
    options = "--max-steps 80 --learning-rate 5e-3 --set layers=2 --set preceding_tokens=0"
    out = tmp_path_factory.mktemp("run") / "selector"
    return train(out, selections, f"--task selector --model {trained} {options}")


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
