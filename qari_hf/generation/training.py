"""LoRA fine-tuning of a chat model, to answer from a shortened context."""

import random
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch import Tensor
from transformers import set_seed

from ..data.selections import Selection, load_selections
from ..hub.windows import pad_rows
from ..metrics.generation import mean_rouge
from ..retrieval.bm25 import bm25_scores, build_postings
from ..runtime.training.cards import write_card
from ..runtime.training.holding_out import hold_out_groups
from ..runtime.training.parts import LossTrainer
from ..runtime.training.recipe import BaseRecipe
from ..runtime.training.runs import Run
from .model import complete, load_chat_model, prompt_ids
from .prompts import Messages, answer_prompt, read_answer

_ABOUT = "# Generator\n\nA LoRA adapter on {encoder}, for `qari ask --mode generate --generator`."
_IGNORED = -100


def train(
    recipe: BaseRecipe, out: Path, *, resume: bool = False, overwrite: bool = False
) -> dict[str, Any]:
    """Train an adapter into `out`, and return its ROUGE on held-out questions."""
    settings = recipe.all_settings({})
    if not recipe.lora_rank:
        raise ValueError("A generator is trained through LoRA: give a --lora-rank above 0.")
    run = Run(recipe, out, resume=resume, overwrite=overwrite)
    if "scores" in run.record:
        return run.record["scores"]
    selections = [s for source in recipe.data for s in load_selections(source, training=True)]
    random.Random(0).shuffle(selections)
    selections, held_out = (
        (selections, load_selections(recipe.eval_data))
        if recipe.eval_data
        else hold_out_groups(
            selections, [s.article or s.paragraphs[s.chosen[0]] for s in selections]
        )
    )
    set_seed(recipe.seed)
    model, tokenizer = _adapted(recipe, run.dtype)
    examples = [_example(s, tokenizer, settings["paragraphs"]) for s in selections[: recipe.limit]]
    if not (fitting := [e for e in examples if len(e["rows"][0]) <= settings["max_tokens"]]):
        raise ValueError("Every example is longer than max_tokens. Raise it with --set.")
    run.begin(recipe)
    LossTrainer(run, model, fitting, lambda batch: _loss(model, batch)).fit()

    def write(folder: Path) -> None:
        asked = held_out[: recipe.eval_size]
        prompts = (_prompt(selection, settings["paragraphs"]) for selection in asked)
        replies = [
            read_answer(complete(model.eval(), tokenizer, prompt, 256)) for prompt in prompts
        ]
        scores = mean_rouge(replies, [s.references for s in asked]) if asked else {}
        run.record["scores"] = {
            "count": len(asked),
            "too_long": len(examples) - len(fitting),
        } | scores
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        base = model.active_peft_config.base_model_name_or_path
        write_card(
            folder,
            run,
            encoder=base,
            about=_ABOUT,
            trained_on=f"{len(fitting):,} questions",
            earlier_card="",
        )

    return run.finish(write)


def _adapted(recipe: BaseRecipe, dtype: torch.dtype) -> tuple[Any, Any]:
    name = str(Path(recipe.model).absolute()) if Path(recipe.model).is_dir() else recipe.model
    model, tokenizer = load_chat_model(name, training_in=dtype)
    if not isinstance(model, PeftModel):
        rank, names = (
            recipe.lora_rank or 0,
            {name.rpartition(".")[2] for name, _ in model.named_modules()},
        )
        targets = ["q_proj", "v_proj"] if "q_proj" in names else "all-linear"
        config = LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=rank, target_modules=targets)
        model = get_peft_model(model, config)
    return model, tokenizer


def _prompt(selection: Selection, count: int) -> Messages:
    """The answer's paragraphs, and as many of BM25's favourites as make up `count`."""
    texts = selection.paragraphs
    if count:
        scores = bm25_scores(build_postings(texts), selection.question, len(texts))
        order = np.argsort(-scores, kind="stable").tolist()
        kept = sorted(order, key=lambda n: n not in selection.chosen)[:count]
        texts = [texts[n] for n in order if n in kept]
    return answer_prompt(selection.question, texts)


def _example(selection: Selection, tokenizer: Any, count: int) -> dict[str, Any]:
    prompt = prompt_ids(tokenizer, _prompt(selection, count))
    reply = tokenizer(selection.references[0], add_special_tokens=False, split_special_tokens=True)
    ids = [*prompt, *reply["input_ids"], tokenizer.eos_token_id]
    return {
        "rows": [ids],
        "labels": [_IGNORED] * len(prompt) + ids[len(prompt) :],
        "asked": len(prompt),
    }


def _loss(model: Any, batch: list[dict[str, Any]]) -> Tensor:
    """Logits are made only from where a reply may begin: the vocabulary is most of the memory."""
    ids, labels = (
        torch.from_numpy(pad_rows(rows, fill)).to(model.device)
        for rows, fill in (
            ([e["rows"][0] for e in batch], 0),
            ([e["labels"] for e in batch], _IGNORED),
        )
    )
    first = min(example["asked"] for example in batch)
    logits = model(
        input_ids=ids[:, :-1], logits_to_keep=ids.shape[1] - first, use_cache=False
    ).logits
    targets = labels[:, first:]
    return torch.nn.functional.cross_entropy(
        logits[:, -targets.shape[1] :].flatten(0, 1).float(), targets.flatten()
    )
