"""Real kills, full disks, races and a dead network, each in a process of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest
from safetensors.torch import load_file
from tiny import CONTEXT, QUESTION, needs_int8

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses signals and resource limits")
BOOK = f"{CONTEXT}\n\n" * 3000


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Start `qari` with an empty cache. With `room`, no file can grow past that many bytes."""
    import resource

    monkeypatch.setenv("QARI_CACHE", str(tmp_path / "cache"))

    def run(*arguments, room=None, **variables):
        return subprocess.Popen(
            [sys.executable, "-m", "qari_hf", *map(str, arguments)],
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            preexec_fn=room and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))),
        )

    return run


def kill_at(process, folder, pattern):
    while not any(folder.glob(pattern)):
        assert process.poll() is None, process.communicate()
        time.sleep(0.001)
    process.kill()
    process.communicate()
    assert process.returncode == -signal.SIGKILL


def refusal(process):
    out, err = process.communicate(timeout=300)
    assert (process.returncode, out) == (2, ""), err
    assert "Traceback" not in err
    return err.rpartition("Error: ")[2]


def asking(model, folder):
    (folder / "book.txt").write_text(BOOK, encoding="utf-8")
    options = ["--selector", "none", "--no-decline", "--json"]
    return ["ask", QUESTION, folder / "book.txt", "--model", model, *options]


def test_a_killed_conversion_or_indexing_is_done_again(start, qari, trained, tmp_path):
    command, cache = asking(trained, tmp_path), tmp_path / "cache"
    kill_at(start(*command), cache, "*.partial/embeddings.npy")
    kill_at(start(*command), cache, "index-*.partial")
    assert qari(*command).json["answers"][0]["answer"] in CONTEXT
    assert not list(cache.glob("*.partial"))


def test_two_first_runs_at_once_agree(start, trained, tmp_path):
    command = asking(trained, tmp_path)
    first, second = (run.communicate()[0] for run in [start(*command), start(*command)])
    assert json.loads(first)["answers"]
    assert first == second
    assert len([path for path in (tmp_path / "cache").iterdir() if path.is_dir()]) == 2


@pytest.mark.parametrize("precision", ["auto", pytest.param("int8", marks=needs_int8)])
def test_killed_training_resumes_to_the_same_weights(
    start, qari, encoder, data_file, tmp_path, precision
):
    options = f"--max-steps 30 --save-steps 4 --precision {precision}".split()
    command = ["train", data_file, "--model", encoder, *options, "--out"]
    kill_at(start(*command, tmp_path / "cut", OMP_NUM_THREADS="1"), tmp_path, "cut/checkpoint-12/*")
    assert qari(*command, tmp_path / "cut", "--resume").code == 0
    assert qari(*command, tmp_path / "whole").code == 0
    cut, whole = (load_file(tmp_path / name / "model.safetensors") for name in ("cut", "whole"))
    assert all(cut[name].equal(whole[name]) for name in whole)


def test_a_full_disk_is_named_and_leaves_nothing_half_written(start, qari, trained, tmp_path):
    command = asking(trained, tmp_path)
    for room in (2000, 400_000):  # Too little for the conversion, and then for the index.
        message = refusal(start(*command, room=room))
        assert "disk" in message
        assert str(tmp_path / "cache") in message
        assert not list(tmp_path.glob("cache/*.partial"))
    assert qari(*command).json["answers"]


def test_a_full_disk_keeps_the_earlier_results(start, qari, trained, data_file, tmp_path):
    results = tmp_path / "results"
    commands = [
        ["predict", data_file, "--model", trained, "--out", results / "answers.json"],
        ["export", results / "reader", "--model", trained, "--overwrite"],
    ]
    assert [qari(*command).code for command in commands] == [0, 0]
    before = {file: file.read_bytes() for file in results.rglob("*") if file.is_file()}
    for command, room in zip(commands, (500, 50_000), strict=True):
        assert "disk" in refusal(start(*command, room=room))
    assert {file: file.read_bytes() for file in results.rglob("*") if file.is_file()} == before


def test_training_on_a_full_disk_stops_and_can_resume(start, qari, encoder, data_file, tmp_path):
    command = ["train", data_file, "--model", encoder, "--max-steps", 4, "--out", tmp_path / "run"]
    assert "disk" in refusal(start(*command, room=100_000))
    assert qari(*command, "--resume").code == 0


def test_with_no_network_the_first_run_says_so(start, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        empty = {name: str(tmp_path / "hub") for name in ("HF_HOME", "HF_HUB_CACHE")}
        message = refusal(start("ask", QUESTION, "--context", CONTEXT, HF_ENDPOINT=hub, **empty))
    assert "could not be downloaded" in message
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]
