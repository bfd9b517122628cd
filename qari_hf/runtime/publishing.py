"""Writing a model as a self-contained checkpoint, to a folder or to the Hub."""

import shutil
import tempfile
from pathlib import Path

from huggingface_hub import HfApi
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import validate_repo_id

from .loading import load_classifier, load_encoder, load_model, load_tokenizer
from .locating import ADAPTER_FILE, HEAD_FILE, model_file, part_settings
from .parts import CLASSIFIERS


def write_checkpoint(source: str, folder: Path) -> None:
    """Weights, code, tokenizer and card: nothing else that a training folder holds."""
    task = part_settings(source).get("task")
    load = load_model if task is None else load_classifier if task in CLASSIFIERS else load_encoder
    load_tokenizer(source).save_pretrained(folder)
    load(source).save_pretrained(folder)
    if load is load_encoder:
        shutil.copyfile(model_file(source, HEAD_FILE), folder / HEAD_FILE)
    for name in ("README.md", ADAPTER_FILE):
        if Path(source, name).is_file():
            shutil.copyfile(Path(source, name), folder / name)


def push(source: str, repo: str, *, private: bool) -> str:
    """Upload a model and return its address. A repository that exists keeps its visibility."""
    validate_repo_id(repo)
    api = HfApi()
    with tempfile.TemporaryDirectory() as scratch:
        write_checkpoint(source, Path(scratch))
        try:
            url = api.create_repo(repo, private=private, exist_ok=True)
            api.upload_folder(
                repo_id=url.repo_id, folder_path=scratch, commit_message="Upload model"
            )
        except HfHubHTTPError as error:
            raise OSError(
                f"The Hub refused {repo}. Log in with `hf auth login`, using a token that may "
                f"write there. {error}"
            ) from error
        except Exception as error:  # The client's transport errors are not OSErrors.
            raise OSError(f"The upload to {repo} failed; try again. {error}") from error
    return str(url)
