"""Every way of writing a reader gives one that works where qari_hf is not installed."""

import ast
import json
import sys
from importlib import metadata

import pytest
from mock_hub import mock_hub
from tiny import ROOT, birthplaces

WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["qari_hf"] = None
from transformers import AutoModel, AutoModelForQuestionAnswering, pipeline

row, resaved, *sources = sys.argv[1:]
answers = []
for source in [*sources, resaved]:
    for auto in (AutoModel, AutoModelForQuestionAnswering):
        options = {"trust_remote_code": True, "output_loading_info": True}
        model, found = auto.from_pretrained(source, **options)
        assert not any(found.values()), (source, found)
        assert type(model).__module__.startswith("transformers_modules")
    pipe = pipeline("question-answering", model=source, trust_remote_code=True)
    answers.append(pipe(json.loads(row))["answer"])
    if source == sources[0]:
        pipe.model.save_pretrained(resaved)
print(json.dumps(answers))
"""
PUSH = """
import sys
from transformers import TrainingArguments
from qari_hf import QariForQuestionAnswering, QariTrainer, Reader
from qari_hf.cli.main import main

model = QariForQuestionAnswering.from_pretrained(sys.argv[1])
model.push_to_hub("team/by-method")
QariTrainer(model, TrainingArguments("out", hub_model_id="team/by-trainer")).push_to_hub()
print(Reader("team/by-method").ask("اقبال کہاں پیدا ہوئے؟", sys.argv[2])[0].answer)
main(["push", "team/by-command", "--model", sys.argv[1], "--json"])
"""


def test_exports_checkpoints_resaves_and_pushes_stand_alone(trained, qari, python, tmp_path):
    row = birthplaces(2)[1]
    assert qari("export", tmp_path / "export", "--model", trained).code == 0
    with mock_hub() as hub:
        offline = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "home"), "HF_TOKEN": "hf_mock"}
        offline |= {"HF_HUB_DISABLE_XET": "1", "HF_HUB_OFFLINE": "0"}
        answer, pushed = python(
            "-c", PUSH, trained, row["context"], cwd=tmp_path, **offline
        ).splitlines()
        assert answer == row["answer"]
        assert json.loads(pushed) == {"url": f"{hub.url}/team/by-command"}
        assert "private" in str(hub.created["team/by-command"])
        assert not [n for n in hub.repos["team/by-command"] if "checkpoint" in n or "run" in n]
        sources = [tmp_path / "export", min(trained.glob("checkpoint-*")), trained, *hub.repos]
        printed = python(
            "-c", WITHOUT_THE_PACKAGE, json.dumps(row), tmp_path / "again", *sources, **offline
        )
    assert json.loads(printed) == [row["answer"]] * 7


@pytest.mark.parametrize("file", sorted(ROOT.glob("qari_hf/hub/*.py")), ids=lambda file: file.name)
def test_copied_code_imports_only_siblings_and_what_transformers_needs(file):
    required = [r for r in metadata.requires("transformers") if "extra" not in r]
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            assert node.level == 1
            assert file.with_name(f"{node.module}.py").exists()
        elif isinstance(node, ast.Import | ast.ImportFrom):
            name = getattr(node, "module", node.names[0].name).split(".")[0]
            known = name in {*sys.stdlib_module_names, "torch", "transformers"}
            assert known or any(r.startswith(name) for r in required)
