"""TransMuCoRes's method: translate a corpus, align its words, and carry its mentions over."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, islice, pairwise

import regex
import torch
from tqdm.auto import tqdm

from ..data.coreference import CorefDocument, Mention
from ..hub.batching import chunks, length_sorted_batches
from ..runtime.devices import best_device
from ..runtime.encoders import LABSE, open_encoder
from ..runtime.locating import explaining_failure
from ..runtime.word_models import embed_words
from ..text.sentences import split_words, terms

OUTCOMES = ("aligned", "misaligned", "unaligned")
Links = set[tuple[int, int]]
_SHARPNESS, _LEAST_CHANCE = 50.0, 0.001


def translate(
    model: str, texts: Sequence[str], *, prefix: str = "", language: str | None = None
) -> list[str]:
    """Translate with a sequence-to-sequence model.

    Args:
        prefix: Put before each text, as T5's "translate English to German: ".
        language: The token with which a translation begins, as NLLB's "urd_Arab".
    """
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    with explaining_failure(model, "Name a translation model's folder or Hub id."):
        tokenizer = AutoTokenizer.from_pretrained(model, trust_remote_code=False)
        translator = AutoModelForSeq2SeqLM.from_pretrained(model, trust_remote_code=False).to(
            best_device()
        )
    if language and language not in tokenizer.get_vocab():
        raise ValueError(f"{model} has no language token {language}.")
    options = {"forced_bos_token_id": tokenizer.convert_tokens_to_ids(language)} if language else {}
    found: dict[int, str] = {}
    for batch in tqdm(length_sorted_batches(texts, size=16), desc="Translating", disable=None):
        inputs = tokenizer(
            [prefix + texts[i] for i in batch], padding=True, truncation=True, return_tensors="pt"
        )
        most = 2 * inputs["input_ids"].shape[1] + 16
        output = translator.generate(**inputs.to(translator.device), max_new_tokens=most, **options)
        found.update(
            zip(batch, tokenizer.batch_decode(output, skip_special_tokens=True), strict=True)
        )
    return [found[i] for i in range(len(texts))]


def is_degenerate(source: str, translation: str) -> bool:
    """Whether a translation is empty, mostly punctuation, a loop, or much too short or long."""
    before, after = terms(source), terms(translation)
    if not before or not after:
        return bool(before) or not translation.strip()
    letters = [len("".join(words)) for words in (before, after)]
    marks = [len(regex.findall(r"[\p{P}\p{S}]", text)) for text in (source, translation)]
    repeats = [max(Counter(pairwise(w)).values(), default=0) for w in (before, after)]
    return (
        marks[1] > letters[1] + marks[0]
        or repeats[1] > repeats[0] + 3
        or max(letters) > 4 * min(letters) + 20
    )


class WordAligner:
    """Links words of two languages whose vectors each pick the other out (Dou and Neubig 2021).

    Args:
        layer: Middle layers align better than the last.
    """

    def __init__(self, model: str = LABSE, *, layer: int = 8, backend: str = "auto") -> None:
        self._encoder = open_encoder(model, f"states:{layer}", backend)

    def __call__(self, pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> list[Links]:
        """For each pair of sentences, the (source word, target word) links."""
        found = []
        for chunk in chunks(pairs, 256):
            vectors = embed_words(self._encoder, [side for pair in chunk for side in pair])
            for source, target in chunks(map(torch.nn.functional.normalize, vectors), 2):
                alike = _SHARPNESS * source @ target.T
                linked = (alike.softmax(0) > _LEAST_CHANCE) & (alike.softmax(1) > _LEAST_CHANCE)
                # Each link must also be the best of at least one of its two words.
                linked &= (alike == alike.amax(0, True)) | (alike == alike.amax(1, True))
                found.append({(a, b) for a, b in linked.nonzero().tolist()})
        return found


def project_mention(mention: Mention, links: Links) -> tuple[str, Mention | None]:
    """One of `OUTCOMES` and, if the mention's counterparts are one unbroken run, that run."""
    targets = {b for a, b in links if mention[0] <= a <= mention[1]}
    if not targets:
        return "unaligned", None
    first, last = min(targets), max(targets)
    # A word with no counterpart at all, such as a postposition, does not break a run.
    broken = any(first < b < last and b not in targets for _, b in links)
    return ("misaligned", None) if broken else ("aligned", (first, last))


def project(
    documents: Sequence[CorefDocument], translations: Sequence[str], align: WordAligner
) -> tuple[list[CorefDocument], dict[str, float]]:
    """The documents in the other language, given a translation of each sentence, and a report.

    A sentence whose translation is degenerate is dropped, and its mentions count as unaligned.
    """
    sentences = [sentence for document in documents for sentence in document.sentences]
    if len(translations) != len(sentences):
        raise ValueError(
            f"There are {len(sentences):,} sentences but {len(translations):,} translations. "
            "Give one on each line, in order."
        )
    targets = [
        [] if is_degenerate(" ".join(words), text) else [text[a:b] for a, b in split_words(text)]
        for words, text in zip(sentences, translations, strict=True)
    ]
    aligned = iter(align([pair for pair in zip(sentences, targets, strict=True) if pair[1]]))
    rows = ((words, next(aligned) if words else set()) for words in targets)
    counts: Counter[str] = Counter()
    projected = [_carry(d, list(islice(rows, len(d.sentences))), counts) for d in documents]
    report = {
        "sentences": len(sentences),
        "rejected": targets.count([]),
        "mentions": counts.total(),
    }
    return projected, report | {
        name: 100 * counts[name] / max(counts.total(), 1) for name in OUTCOMES
    }


def _carry(
    document: CorefDocument, rows: list[tuple[list[str], Links]], counts: Counter[str]
) -> CorefDocument:
    sentence_of = [n for n, sentence in enumerate(document.sentences) for _ in sentence]
    before = list(accumulate(map(len, document.sentences), initial=0))
    after = list(accumulate((len(words) for words, _ in rows), initial=0))
    chains: dict[int, list[Mention]] = defaultdict(list)
    taken = set()
    for chain, cluster in enumerate(document.clusters):
        for first, last in cluster:
            n = sentence_of[first]
            outcome, span = project_mention((first - before[n], last - before[n]), rows[n][1])
            counts[outcome] += 1
            if span is not None and (n, span) not in taken:
                taken.add((n, span))
                chains[chain].append((after[n] + span[0], after[n] + span[1]))
    return CorefDocument(
        document.name, [words for words, _ in rows if words], list(chains.values())
    )
