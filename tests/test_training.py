import json
import random
import re
import shutil
import socket
from types import SimpleNamespace

import datasets
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tiny import CONTEXT, QUESTION, ROOT, at, birthplaces
from transformers import Trainer, TrainingArguments, default_data_collator

from qari_hf import QariConfig, QariForQuestionAnswering, QariTrainer, add_lora, load_questions
from qari_hf.data.questions import Question
from qari_hf.hub.decoding import Decoder
from qari_hf.hub.particles import URDU_PARTICLES, URDU_PHRASES
from qari_hf.hub.windows import Windower
from qari_hf.reader.answering import Reading
from qari_hf.reader.calibration import calibrate
from qari_hf.reader.features import labelled_windows
from qari_hf.reader.negatives import BoundaryNegatives
from qari_hf.reader.recipe import Recipe
from qari_hf.reader.sampling import cap_unanswerable, hold_out, misspelt, unrelated_pairs
from qari_hf.runtime.adapters import load_adapter
from qari_hf.runtime.training.lora import merged_copy
from qari_hf.runtime.training.trainer import MixedLengthSampler

ONE_UPDATE = """
import sys
from transformers import TrainingArguments, set_seed
from qari_hf import QariForQuestionAnswering, QariTrainer

def one_update(source, data, out, batch, accumulation=1):
    model = QariForQuestionAnswering.from_pretrained(source, head_dropout=0.0)
    args = TrainingArguments(
        out, max_steps=1, optim="sgd", learning_rate=0.1, max_grad_norm=0, use_cpu=True,
        per_device_train_batch_size=int(batch), gradient_accumulation_steps=accumulation,
        report_to="none", train_sampling_strategy="sequential",
    )
    trainer = QariTrainer(model, args, train_dataset=data)
    trainer.train()
    trainer.save_model()

if __name__ == "__main__":
    one_update(*sys.argv[1:])
"""


def weights(folder):
    return load_file(f"{folder}/model.safetensors")


def arguments(folder, **options):
    return TrainingArguments(folder, use_cpu=True, report_to="none", **options)


def labelled(tokenizer, context, answer):
    question = Question("0", QUESTION, context, (answer,), at(context, answer))
    [item] = labelled_windows([question], Windower(tokenizer, QariConfig()))
    return item


def launch(python, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Despite its name, --multi_gpu is how Accelerate starts several processes without MPI.
    options = (
        f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}"
    )
    return python("-m", "accelerate.commands.launch", *options.split(), *arguments)


@pytest.mark.parametrize("given_word_ids", [True, False])
@pytest.mark.parametrize(
    ("context", "answer", "phrases", "expected"),
    [
        ("وہ سیالکوٹ میں پیدا", "سیالکوٹ", (), ["سیالکوٹ میں"]),
        ("شہر لاہور ہے۔ وہ", "لاہور", (), ["لاہور ہے۔"]),
        ("وہ لاہور میں تھے۔", "لاہور میں", (), ["لاہور میں تھے", "لاہور"]),
        ("وہ میں پیدا", "میں", (), []),
        ("وہ لاہور کتاب", "لاہور", (), []),
        ("وہ لاہور", "لاہور", (), []),
        ("وہ لاہور كے شہر", "لاہور", (), ["لاہور کے"]),
        ("کتابوں کے بارے میں لکھتے", "کتابوں", (), ["کتابوں کے"]),
        ("کتابوں کے بارے میں لکھتے", "کتابوں", URDU_PHRASES, ["کتابوں کے بارے میں"]),
        ("کتابوں کے بارے میں لکھتے", "کتابوں کے بارے میں", URDU_PHRASES, ["کتابوں"]),
    ],
)
def test_negatives(tokenizer, context, answer, phrases, expected, given_word_ids):
    window, start, end = labelled(tokenizer, context, answer)
    ids = torch.tensor(window.input_ids)[None]
    word_ids = torch.tensor(window.word_ids())[None] if given_word_ids else None
    find = BoundaryNegatives(tokenizer, URDU_PARTICLES + phrases)
    ends = find(ids, torch.tensor([start]), torch.tensor([end]), word_ids)[0]
    assert [tokenizer.decode(ids[0, start : e + 1]) for e in ends if e >= 0] == expected
    assert find(ids, torch.tensor([0]), torch.tensor([0]), word_ids).tolist() == [[-1, -1]]


def test_the_trainers_loss_is_cross_entropy_plus_half_the_hinge(untrained, tokenizer, tmp_path):
    model = QariForQuestionAnswering.from_pretrained(untrained)
    window, start, end = labelled(tokenizer, CONTEXT, "سیالکوٹ")
    ids = torch.tensor(window.input_ids)[None]
    log_start, log_end = (logits[0].log_softmax(0) for logits in model(ids)[:2])
    hinge = (0.5 + log_end[end + 1] - log_end[end]).relu()
    inputs = {
        "input_ids": ids,
        "start_positions": torch.tensor([start]),
        "end_positions": torch.tensor([end]),
    }
    loss = QariTrainer(model, arguments(tmp_path)).compute_loss(model, inputs)
    assert hinge > 0
    torch.testing.assert_close(loss, -(log_start[start] + log_end[end]) / 2 + 0.5 * hinge)


def test_accumulation_and_two_processes_equal_one_large_batch(
    untrained, data_file, python, tmp_path
):
    script = tmp_path / "one_update.py"
    script.write_text(ONE_UPDATE)
    scope = {"__name__": "imported"}
    exec(ONE_UPDATE, scope)
    scope["one_update"](untrained, str(data_file), tmp_path / "large", 8)
    scope["one_update"](untrained, str(data_file), tmp_path / "accumulated", 2, 4)
    launch(python, script, untrained, data_file, tmp_path / "two", 4)
    expected, name = weights(tmp_path / "large"), "qa_outputs.weight"
    assert (expected[name] - weights(untrained)[name]).abs().max() > 0.01
    for other in ("accumulated", "two"):
        torch.testing.assert_close(weights(tmp_path / other), expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("kind", [Trainer, QariTrainer])
def test_tokenised_features_train_and_evaluate(untrained, tokenizer, tmp_path, kind):
    encoded = tokenizer([QUESTION] * 4, [CONTEXT] * 4)
    table = datasets.Dataset.from_dict(
        {**encoded, "start_positions": [9] * 4, "end_positions": [9] * 4}
    )
    model = QariForQuestionAnswering.from_pretrained(untrained)
    args = arguments(tmp_path, max_steps=4, learning_rate=1e-2, activation_checkpointing=True)
    trainer = kind(model, args, default_data_collator, table, table)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before / 2


@pytest.mark.parametrize("rank", ["0", "4"])
def test_a_killed_run_resumes_to_the_same_weights(
    encoder, data_file, qari, tmp_path, monkeypatch, rank
):
    # The kill comes in the second epoch, while a checkpoint is half written.
    command = ["train", data_file, "--model", encoder, "--lora-rank", rank, "--max-steps", 20]
    command += ["--save-steps", 3, "--evaluations", 2, "--eval-data", data_file, "--json", "--out"]
    whole = qari(*command, tmp_path / "whole")
    save = QariTrainer._save_optimizer_and_scheduler

    def die_at_15(self, folder):
        if self.state.global_step == 15:
            raise KeyboardInterrupt
        save(self, folder)

    with monkeypatch.context() as patch:
        patch.setattr(QariTrainer, "_save_optimizer_and_scheduler", die_at_15)
        assert qari(*command, tmp_path / "cut").code == 130
    assert "--resume" in qari(*command, tmp_path / "cut").err
    assert "seed" in qari(*command, tmp_path / "cut", "--resume", "--seed", 1).err
    assert qari(*command, tmp_path / "cut", "--resume").json == whole.json
    torch.testing.assert_close(
        weights(tmp_path / "cut"), weights(tmp_path / "whole"), atol=0, rtol=0
    )


def test_the_command_trains_and_predicts_in_two_processes(
    encoder, data_file, python, qari, tmp_path
):
    out = tmp_path / "reader"
    options = ["--model", encoder, "--out", out, "--max-steps", 4, "--json"]
    assert json.loads(launch(python, "-m", "qari_hf", "train", data_file, *options))["count"] == 6
    predict = ["predict", data_file, "--model", out, "--no-decline", "--out"]
    launch(python, "-m", "qari_hf", *predict, tmp_path / "two.json")
    qari(*predict, tmp_path / "one.json")
    assert (tmp_path / "two.json").read_bytes() == (tmp_path / "one.json").read_bytes()


def test_new_layers_can_learn_faster_than_the_encoder(untrained, data_file, tmp_path):
    model = QariForQuestionAnswering.from_pretrained(untrained)
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    args = arguments(tmp_path, max_steps=1, learning_rate=1e-3, save_strategy="no")
    QariTrainer(model, args, train_dataset=data_file, new_layer_boost=5).train()
    moved = {name: (w - before[name]).abs().max().item() for name, w in model.named_parameters()}
    # Adam's first step is the learning rate.
    assert moved["backbone.encoder.layer.0.output.dense.weight"] == pytest.approx(1e-3, rel=0.05)
    assert moved["char_cnn.projection.weight"] == pytest.approx(5e-3, rel=0.05)


def test_confidence_is_fitted_to_the_answerable_questions_alone(tokenizer):
    window, start, end = labelled(tokenizer, CONTEXT, "سیالکوٹ")
    logits = np.zeros((len(window), 2), dtype=np.float32)
    logits[start, 0] = logits[end, 1] = 6
    reading = Reading([window], [logits])
    golds = [("سیالکوٹ",)] * 42 + [("لاہور",)] * 18
    for traps in (0, 60):
        questions = [Question("0", QUESTION, CONTEXT, gold) for gold in golds + [()] * traps]
        assert calibrate(config := QariConfig(), questions, [reading] * len(questions))
        assert Decoder(config)(*reading).spans[0].score == pytest.approx(0.7, abs=0.01)


def test_a_run_learns_and_writes_its_card(trained):
    run = json.loads((trained / "qari_run.json").read_bytes())
    card = (trained / "README.md").read_text(encoding="utf-8")
    assert run["scores"]["best_span_f1"] == 100
    assert len(run["curve"]) == 4
    assert "qari train birthplaces.jsonl --out FOLDER" in card
    assert str(trained.parent.parent) not in card


def test_the_card_of_a_run_cut_short_says_how_much_it_read(untrained, data_file, qari, tmp_path):
    plain = "--unrelated-share 0 --neighbour-share 0 --evaluations 0".split()
    options = "--limit 16 --batch-size 4 --max-steps 1".split()
    qari("train", data_file, "--model", untrained, "--out", tmp_path, *plain, *options)
    assert "16 questions for 0.25 epochs" in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_merging_keeps_the_logits_and_an_adapter_can_be_trained_further(
    trained, tokenizer, tmp_path
):
    inputs = tokenizer(QUESTION, CONTEXT, return_tensors="pt")
    model = QariForQuestionAnswering.from_pretrained(trained)
    expected = model(**inputs).end_logits
    add_lora(model, 8, resume=load_adapter(trained / "qari_adapter.safetensors"))
    torch.testing.assert_close(model.eval()(**inputs).end_logits, expected, atol=1e-4, rtol=0)
    public = QariForQuestionAnswering.from_encoder(model.config.encoder_name)
    name = "backbone.encoder.layer.0.output.dense"
    torch.testing.assert_close(
        model.get_submodule(name).base_layer.weight, public.get_submodule(name).weight
    )
    merged_copy(model).save_pretrained(tmp_path)
    again = QariForQuestionAnswering.from_pretrained(tmp_path)
    torch.testing.assert_close(again(**inputs).end_logits, expected, atol=1e-4, rtol=0)


def test_a_student_follows_its_teacher_against_wrong_labels(
    trained, encoder, qari, data_file, tmp_path
):
    wrong = tmp_path / "wrong.jsonl"
    wrong.write_text("\n".join(json.dumps(row | {"answer": "پیدا"}) for row in birthplaces(120)))
    options = "--max-steps 60 --learning-rate 5e-3 --precision fp32 --crop-share 0 --no-skim --json"
    command = ["train", wrong, "--model", encoder, "--eval-data", data_file, *options.split()]
    scores = qari(*command, "--teacher", trained, "--out", tmp_path / "student").json
    assert scores["best_span_f1"] > 90
    config = QariConfig.from_pretrained(tmp_path / "student")
    assert config.temperature != 1.0
    assert scores["answered"] >= 96


def test_the_cards_minutes_include_the_teachers(trained, qari, data_file, tmp_path, monkeypatch):
    clock = SimpleNamespace(monotonic=iter([0, 3600]).__next__)
    monkeypatch.setattr("qari_hf.reader.training.time", clock)
    options = ["--teacher", trained, "--max-steps", 1, "--out", tmp_path / "student"]
    assert qari("train", data_file, "--model", trained, *options).code == 0
    card = (tmp_path / "student" / "README.md").read_text(encoding="utf-8")
    assert int(re.findall(r"(\d+) minutes", card)[-1]) >= 60


def test_gates_can_be_added_to_a_trained_reader(untrained, data_file, qari, tmp_path):
    def train(model, name, *options):
        out = tmp_path / name
        return qari("train", data_file, "--model", model, "--out", out, "--max-steps", 1, *options)

    assert train(untrained, "default", "--skim").code == 0
    assert QariConfig.from_pretrained(tmp_path / "default").skim_layers == [1, 2]
    assert train(untrained, "one", "--set", "skim_layers=[1]").code == 0
    assert "cannot change" in train(tmp_path / "one", "moved", "--set", "skim_layers=[2]").err
    assert train(tmp_path / "one", "two", "--set", "skim_layers=[1,2]").code == 0
    one, two = (weights(tmp_path / name) for name in ("one", "two"))
    first = "skim_gates.0.inner.weight"
    torch.testing.assert_close(two[first], one[first], atol=0.002, rtol=0)
    assert two["skim_gates.1.inner.weight"].std() < 0.1


def test_training_never_overwrites_unasked(trained, data_file, qari, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    shutil.copy(trained / "qari_adapter.safetensors", tmp_path)
    command = [
        "train",
        data_file,
        "--model",
        trained,
        "--out",
        tmp_path,
        "--max-steps",
        1,
        "--lora-rank",
        0,
    ]
    refused = qari(*command)
    assert (refused.code, "--overwrite" in refused.err) == (2, True)
    assert qari(*command, "--resume").code == 2
    assert qari(*command, "--overwrite").code == 0
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert not (tmp_path / "qari_adapter.safetensors").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--set=use_gates=false", "no setting use_gates"),
        ("--set=use_gate=false", "cannot change"),
        ("--set=contrastive_weight=lots", "contrastive_weight"),
        ("--precision=fp16", "needs a GPU"),
        ("--lora-rank=2", "rank 4"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(
    trained, data_file, qari, tmp_path, option, message
):
    if torch.accelerator.is_available() and "fp16" in option:
        pytest.skip("this machine can train in fp16")
    result = qari("train", data_file, "--model", trained, "--out", tmp_path / "out", option)
    assert (result.code, message in result.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_the_gpu_default_is_the_papers():
    r = Recipe(data=()).resolved(on_cpu=False, adapter_rank=32)
    assert (r.lora_rank, r.learning_rate, r.batch_size, r.epochs, r.max_seq_len) == (
        0,
        3e-5,
        16,
        5,
        512,
    )


def test_whole_articles_are_held_out():
    questions = load_questions([row | {"title": n % 30} for n, row in enumerate(birthplaces(300))])
    kept, held = hold_out(questions)
    assert len(kept) + len(held) == 300
    assert 15 <= len(held) <= 30
    assert not {q.group for q in kept} & {q.group for q in held}
    assert hold_out(questions[::-1])[1] == held


def test_negative_questions_are_capped_and_truly_unrelated():
    questions = list(load_questions(birthplaces(90)))
    negatives = unrelated_pairs(questions, 50, random.Random(0))
    answers = {q.id: q.answers[0] for q in questions}
    assert len(negatives) == 50
    assert not any(answers[q.id.split("/")[0]] in q.context for q in negatives)
    assert sum(not q.answers for q in cap_unanswerable(questions + negatives, 0.1)) == 10


def test_labels_survive_typos_crops_and_windows(tokenizer):
    context = CONTEXT * 5 + " وہ کراچی میں تھے۔ " + CONTEXT * 5
    question = Question("0", QUESTION, context, ("کراچی",), at(context, "کراچی"))
    windower = Windower(tokenizer, QariConfig(), max_seq_len=64)
    for seed in range(20):
        noisy = misspelt(question, random.Random(seed), rate=0.5)
        items = list(labelled_windows([noisy], windower, crop_share=0.5, seed=seed))
        found = {tokenizer.decode(w.input_ids[a : b + 1]) for w, a, b in items if a}
        assert found == {tokenizer.decode(windower.align([noisy.answers[0]])[0].ids)}
        assert sum(not start for _, start, _ in items) <= 2


def test_steps_have_little_padding_and_lengths_stay_mixed():
    lengths = random.Random(0).choices(range(20, 400), k=4000)
    order = list(MixedLengthSampler(lengths, 16, seed=0))
    steps = [[lengths[i] for i in order[n : n + 16]] for n in range(0, 4000, 16)]
    assert sorted(order) == list(range(4000))
    assert sum(16 * max(step) for step in steps) < 1.03 * sum(lengths)
    assert all(
        min(map(max, part)) < 100 < 300 < max(map(max, part)) for part in (steps[:25], steps[-25:])
    )


def test_the_ablation_command_prints_its_table(encoder, data_file, python, tmp_path):
    options = "--shared 20 --questions 20 --scored 10 --seeds 2 --only open-gate".split()
    script = ROOT / "benchmarks" / "ablations.py"
    printed = python(
        script, data_file, data_file, "--out", tmp_path, "--encoder", encoder, *options
    )
    rows = [line.split(" | ") for line in printed.splitlines() if line.startswith("| ")]
    assert [row[0] for row in rows] == ["| Variant", "| none", "| open-gate", "| none-stripped"]
    assert rows[1][1].endswith("+0.0 (+0.0 to +0.0)")
