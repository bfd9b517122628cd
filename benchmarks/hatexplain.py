"""The thesis's table 6.1: train a toxicity classifier, and score each method's rationales.

python benchmarks/hatexplain.py hatexplain.parquet --encoder google-bert/bert-base-cased [--frozen]

The classifier is the thesis's: each word's mean vector, all of them side by side, then three
linear layers. Plausibility is over toxic test posts that have a rationale.
"""

import random
from collections import defaultdict
from functools import partial

import numpy as np
import pandas
import torch
import typer
from torch import Tensor, nn
from tqdm.auto import tqdm
from transformers import AutoTokenizer, get_linear_schedule_with_warmup, set_seed

from qari_hf.explanations.methods import METHODS
from qari_hf.explanations.subjects import Subject
from qari_hf.hub.batching import chunks, length_sorted_batches
from qari_hf.hub.windows import pad_rows
from qari_hf.metrics.rationales import faithfulness, plausibility
from qari_hf.metrics.selection import score_selection
from qari_hf.runtime.devices import best_device, fast_dtype
from qari_hf.runtime.loading import load_encoder
from qari_hf.runtime.rows import Framer, Row
from qari_hf.runtime.torch_encoders import as_tensors

WORDS, WIDTH, BATCH = 60, 64, 32
SLOW = ("lime", "shap")


class Classifier(nn.Module):
    def __init__(self, encoder: str) -> None:
        super().__init__()
        self.base_model = load_encoder(encoder, attn_implementation="eager")
        self.head = nn.Sequential(
            nn.Linear(WORDS * self.base_model.config.hidden_size, WIDTH),
            *(
                layer
                for size in (WIDTH, 2)
                for layer in (nn.ReLU(), nn.Dropout(0.1), nn.Linear(WIDTH, size))
            ),
        )

    device = property(lambda self: self.base_model.device)
    dtype = property(lambda self: self.base_model.dtype)

    def forward(self, inputs: dict[str, Tensor], owners: Tensor) -> Tensor:
        states = self.base_model(**inputs)[0]
        own = (owners[:, None] == torch.arange(WORDS, device=owners.device)[:, None]).to(
            states.dtype
        )
        return self.head((own / own.sum(-1, keepdim=True).clamp(min=1) @ states).flatten(1)).float()


class Post(Subject):
    def __init__(self, model: Classifier, frame: Framer, row: Row, label: int) -> None:
        inputs = {name: ids[0, : len(row)] for name, ids in frame.pad([row]).items()}
        super().__init__(model, inputs, [(0, 0)] * (row.owners.max() + 1), row.owners)
        self.label = label

    def decide(self, inputs: dict[str, Tensor], shown: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.model(inputs, self.owners.where(shown, -1))
        return logits[:, self.label] - logits.mean(dim=1), logits.log_softmax(dim=1)[:, self.label]


def logits_of(model: Classifier, frame: Framer, rows: list[Row]) -> Tensor:
    inputs = as_tensors(frame.pad(rows), model.device)
    owners = pad_rows([row.owners for row in rows], -1, width=inputs["input_ids"].shape[1])
    with torch.autocast(model.device.type, fast_dtype(model.device)):
        return model(inputs, torch.from_numpy(owners).to(model.device))


def fit(model: Classifier, frame: Framer, posts: pandas.DataFrame, epochs: int) -> None:
    rows, labels = list(posts.row), torch.tensor(list(posts.toxic), device=model.device).long()
    batches = length_sorted_batches(rows, size=BATCH)
    groups = [(model.base_model, 4e-5), (model.head, 1e-4)]
    optimizer = torch.optim.AdamW(
        [{"params": m.parameters(), "lr": lr} for m, lr in groups], fused=True
    )
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 10, epochs * len(batches))
    model.head.train()
    for batch in tqdm(
        [b for _ in range(epochs) for b in random.sample(batches, len(batches))], disable=None
    ):
        nn.functional.cross_entropy(
            logits_of(model, frame, [rows[n] for n in batch]), labels[batch]
        ).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.eval().requires_grad_(False).to(fast_dtype(model.device))


def main(
    data: str,
    encoder: str = "google-bert/bert-base-cased",
    frozen: bool = False,
    epochs: int = 1,
    posts: int = 300,
    slow_posts: int = 60,
) -> None:
    set_seed(0)
    model = Classifier(encoder).to(best_device())
    model.base_model.requires_grad_(not frozen).get_input_embeddings().requires_grad_(False)
    frame = Framer(AutoTokenizer.from_pretrained(encoder), model.base_model.config)
    table = pandas.read_parquet(data).sample(frac=1, random_state=0)
    table["row"] = [rows[0] for rows in frame.words([list(words[:WORDS]) for words in table.words])]
    table["toxic"] = table.label == "toxic"
    fit(model, frame, table[table.split == "train"], epochs)
    test = table[table.split == "test"].sort_values("row", key=lambda rows: rows.map(len))
    chances = torch.cat(
        [logits_of(model, frame, rows) for rows in chunks(test.row, BATCH)]
    ).softmax(1)
    test["predicted"] = chances.argmax(dim=1).tolist()
    scores = score_selection([chances[:, 1].tolist()], [list(test.toxic)])
    print(f"Accuracy {scores['accuracy']:.1f}, macro F1 {scores['macro_f1']:.1f}\n")
    test = test[test.toxic & test.rationale.map(lambda marks: marks[:WORDS].any())].sample(
        frac=1, random_state=0
    )
    print("| Method | Posts | IOU F1 | Token F1 | AUPRC | Comprehensiveness | Sufficiency |")
    print("|---" * 7 + "|")
    for name, method in METHODS.items():
        measures, sample = defaultdict(list), test[: slow_posts if name in SLOW else posts]
        for seed, post in enumerate(sample.itertuples()):
            # Rationales mark what is toxic, so they are compared with the case for that label.
            subject = Post(model, frame, post.row, 1)
            relevance = method(subject, seed)
            found = plausibility(relevance, post.rationale[:WORDS])
            subject.label = post.predicted
            own = relevance if post.predicted else -relevance
            for measure, value in (found | faithfulness(own, partial(_chances, subject))).items():
                measures[measure].append(value)
        cells = " | ".join(f"{np.mean(values):.2f}" for values in measures.values())
        print(f"| {name} | {len(sample)} | {cells} |", flush=True)


def _chances(subject: Subject, kept: np.ndarray) -> np.ndarray:
    return subject.chances(torch.from_numpy(kept)).numpy()


if __name__ == "__main__":
    typer.run(main)
