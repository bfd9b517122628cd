import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import (
    CONTEXT,
    QUESTION,
    WORDS,
    birthplaces,
    hardest_product,
    save_encoder,
    xlmr_tokenizer,
)
from transformers import AutoTokenizer, DistilBertConfig, DistilBertForQuestionAnswering

from qari_hf import QariForQuestionAnswering, Reader
from qari_hf.hub.skimming import encode_with_gates
from qari_hf.runtime import backends, processor
from qari_hf.runtime.backends import open_backend
from qari_hf.runtime.compiled import graphs, tokenizing
from qari_hf.runtime.compiled.engines import ENGINES, import_onnxruntime
from qari_hf.runtime.compiled.quantization import watching_inputs
from qari_hf.runtime.compiled.reader_graphs import ReaderGraphs
from qari_hf.runtime.folders import build_once, cache_folder

PAIRS = [(QUESTION, CONTEXT * 15), (QUESTION, "لاہور"), ("☃ </s>", "کتابوں" * 9 + " a☃b")]


def logits(model, **options):
    backend = open_backend(model, **options)
    windows = [window for windows in backend.windower(PAIRS) for window in windows]
    return np.concatenate(backend.scorer(windows))


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    model = QariForQuestionAnswering.from_encoder(save_encoder(folder / "encoder", hidden=128))
    model.save_pretrained(folder / "reader")
    return folder / "reader"


@pytest.mark.parametrize("backend", ["openvino", "onnx"])
@pytest.mark.parametrize("family", ["untrained", "trained", "stock", "bert"])
def test_converted_readers_give_torchs_logits(request, family, backend):
    folder = request.getfixturevalue(family)
    expected = logits(folder, backend="torch")
    np.testing.assert_allclose(logits(folder, backend=backend, skim=False), expected, atol=0.02)


@pytest.mark.parametrize("backend", ["openvino", "onnx"])
@pytest.mark.parametrize("vnni", [True, False])
def test_int8_stays_close(wide, tmp_path, monkeypatch, backend, vnni):
    if vnni and not graphs.cpu_has_vnni():
        pytest.skip("8-bit weights would saturate on this CPU")
    monkeypatch.setattr(graphs, "cpu_has_vnni", lambda: vnni)
    monkeypatch.setenv("QARI_CACHE", str(tmp_path))
    assert "int8" in repr(Reader(wide, backend=backend))
    ours, expected = logits(wide, backend=backend), logits(wide, backend="torch")
    assert np.corrcoef(ours.ravel(), expected.ravel())[0, 1] > 0.99


@pytest.mark.parametrize("backend", ["openvino", "onnx"])
@pytest.mark.parametrize("partner", [1, -1])
@pytest.mark.parametrize("tokens", [1, 50])
def test_the_largest_products_do_not_saturate(tmp_path, backend, partner, tokens):
    layer, g = torch.nn.Linear(768, 64).requires_grad_(False), graphs.Graph()
    layer.weight.data, inputs = hardest_product(partner)
    with watching_inputs(layer) as ranges:
        expected = layer(inputs)[None, :tokens]
    encoder = SimpleNamespace(config=SimpleNamespace(hidden_size=768))
    writer = graphs.EncoderGraphs(encoder, ranges, portable=True)
    result = writer._linear(g, g.input("x", graphs.FLOAT, [1, "tokens", 768]), layer)
    graph = g.finish(result=(result, graphs.FLOAT, [1, "tokens", 64]))
    (tmp_path / "graph.onnx").write_bytes(graph.SerializeToString())
    [found] = ENGINES[backend](tmp_path / "graph.onnx", exact=True)(
        [{"x": inputs[None, :tokens].numpy()}]
    )
    np.testing.assert_allclose(found["result"], expected, atol=0.02 * float(expected.abs().max()))


@pytest.mark.parametrize("name", ["avx2", "avx_vnni", "avx512_vnni", "avx512_bf16"])
def test_the_instruction_sets_are_those_that_torch_finds(name):
    assert processor.cpu_has(name) == bool(torch.cpu.get_capabilities().get(name))


@pytest.mark.parametrize(("vnni", "engine"), [(True, "openvino"), (False, "onnx")])
def test_auto_takes_the_engine_that_is_fast_on_this_cpu(trained, monkeypatch, vnni, engine):
    monkeypatch.setattr(backends, "cpu_has_vnni", lambda: vnni)
    monkeypatch.setattr(backends, "_has_gpu", lambda: False)
    assert open_backend(trained).description.startswith(engine)


@pytest.mark.parametrize("backend", ["openvino", "onnx"])
def test_batches_run_side_by_side_keep_their_order(untrained, backend):
    opened = open_backend(untrained, backend=backend)
    pairs = [(QUESTION, CONTEXT * 9 + " لاہور" * n) for n in range(128)]
    windows = [windows[0] for windows in opened.windower(pairs)]
    for window, together in zip(windows, opened.scorer(windows), strict=True):
        np.testing.assert_allclose(together, opened.scorer([window])[0], atol=1e-3)


def test_a_conversion_that_changes_answers_is_not_trusted(wide, tmp_path, monkeypatch):
    monkeypatch.setenv("QARI_CACHE", str(tmp_path))
    monkeypatch.setattr(ReaderGraphs, "_norm", lambda self, g, x, norm: g("Mul", x, -9.0))
    assert "torch" in repr(Reader(wide))
    with pytest.raises(ValueError, match="differ from torch"):
        Reader(wide, backend="openvino")


def test_other_architectures_run_in_torch(bert, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(bert)
    config = DistilBertConfig(
        vocab_size=len(tokenizer), dim=16, n_heads=2, n_layers=1, hidden_dim=8
    )
    DistilBertForQuestionAnswering(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert Reader(tmp_path).ask(QUESTION, CONTEXT, decline=False)[0].answer in CONTEXT
    with pytest.raises(ValueError, match="Only torch"):
        Reader(tmp_path, backend="onnx")


def test_skimming_drops_the_sentences_that_training_would(trained):
    backend = open_backend(trained, backend="openvino")
    [[window]] = backend.windower([(QUESTION, birthplaces(3)[2]["context"])])
    sentences = torch.tensor(window.sentence_ids())[None]
    ids = torch.tensor(window.input_ids)[None]
    model = QariForQuestionAnswering.from_pretrained(trained)
    _, _, [gate] = encode_with_gates(
        model.backbone,
        {1: model.skim_gates[0]},
        {"input_ids": ids, "attention_mask": torch.ones_like(ids), "token_type_ids": None},
        sentence_ids=sentences,
        gold=sentences < -1,
        budgets=None,
    )
    chances, order = gate[0].softmax(0)[1:].detach().sort()
    for dropped in (1, 3):
        backend.scorer.doubt = chances[:dropped].sum().item() * 1.05
        unread = backend.scorer([window])[0][:, 0] < -1e3
        assert set(window.sentence_ids()[unread]) == set((order[:dropped] + 1).tolist())


def test_a_changed_checkpoint_is_converted_again_and_the_old_one_removed(
    untrained, tmp_path, monkeypatch
):
    monkeypatch.setenv("QARI_CACHE", str(tmp_path / "cache"))
    folder = shutil.copytree(untrained, tmp_path / "model")
    before = logits(folder, backend="openvino")
    model = QariForQuestionAnswering.from_pretrained(untrained)
    model.qa_outputs.bias.data += 1
    model.save_pretrained(folder)
    np.testing.assert_allclose(logits(folder, backend="openvino"), before + 1, atol=1e-4)
    assert len([path for path in cache_folder().iterdir() if path.is_dir()]) == 1


def test_racing_builds_happen_once_and_a_failed_one_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("QARI_CACHE", str(tmp_path))
    builds = []

    def build(out):
        (out / "half").touch()
        builds.append(out)
        if len(builds) == 1:
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        build_once("thing", build)
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(build_once, ["thing"] * 4, [build] * 4)) == {tmp_path / "thing"}
    assert len(builds) == 2


def test_threads_can_share_a_reader(trained):
    reader, rows = Reader(trained), birthplaces(24)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda row: reader.ask(QUESTION, row["context"])[0].answer, rows)
    assert list(found) == [row["answer"] for row in rows]


@pytest.mark.parametrize("backend", ["openvino", "onnx"])
def test_the_command_answers_without_torch_or_telemetry(
    trained, python, tmp_path, monkeypatch, backend
):
    arguments = [
        "ask",
        QUESTION,
        "--context",
        "اقبال لاہور میں",
        "--model",
        trained,
        "--no-decline",
    ]
    Reader(trained, backend=backend)
    for name in ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    script = (
        "import atexit, runpy, sys; sys.argv[0] = 'qari';"
        "atexit.register(lambda: print({'torch', 'openvino_telemetry'} & set(sys.modules)));"
        "runpy.run_module('qari_hf', run_name='__main__')"
    )
    answer, imported = python("-c", script, *arguments, "--backend", backend).splitlines()
    assert (answer.split("\t")[0], imported) == ("لاہور", "set()")
    # Either library's reporting begins by leaving an identifier in the home folder.
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["onnx", "openvino"])
def test_export_reports_size_speed_and_accuracy(trained, data_file, qari, tmp_path, kind):
    command = ["export", tmp_path, "--model", trained, "--format", kind, "--data", data_file]
    report = qari(*command, "--json").json
    assert (report["same_answers"], report["f1"], report["f1_change"]) == (100, 100, 0)
    assert min(report["megabytes"], report["speedup"]) > 0
    assert json.loads((tmp_path / "config.json").read_bytes())["model_type"] == "qari"


def test_an_exported_graph_needs_only_the_tokenizer(untrained, tokenizer, qari, tmp_path):
    assert qari("export", tmp_path, "--model", untrained, "--format", "onnx").code == 0
    inputs = tokenizer(*zip(*PAIRS[1:], strict=True), padding=True, return_tensors="pt")
    session = import_onnxruntime().InferenceSession(tmp_path / "model.onnx")
    [ends] = session.run(["end_logits"], {name: value.numpy() for name, value in inputs.items()})
    expected = QariForQuestionAnswering.from_pretrained(untrained)(**inputs).end_logits.detach()
    real = inputs["attention_mask"].bool().numpy()
    np.testing.assert_allclose(ends[real], expected.numpy()[real], atol=0.01)


def test_a_tokenizer_of_the_texts_own_pieces_cuts_as_the_whole_one(tmp_path):
    whole = xlmr_tokenizer().backend_tokenizer
    tokenizing.save_tokenizer(whole, tmp_path)
    parts = st.sampled_from([*WORDS, " ", "\n", "۔", "وں", "</s>"]) | st.text(max_size=3)

    @given(st.lists(st.lists(parts).map("".join), min_size=1, max_size=3))
    def check(texts):
        sparing = tokenizing._Sparing(tmp_path)
        ours, theirs = (
            [
                (e.ids, e.offsets, e.word_ids)
                for e in t.encode_batch(texts, add_special_tokens=False)
            ]
            for t in (sparing, whole)
        )
        assert ours == theirs
        assert ("_whole" in vars(sparing)) == any("</s>" in text for text in texts)

    check()
