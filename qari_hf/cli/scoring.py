"""What `qari evaluate` does for each task. A function's parameters are the options it takes."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..apps import comparisons
from ..apps.faq import Faq
from ..apps.matchers import METHODS
from ..apps.reader import Reader
from ..data.banks import load_judged_queries
from ..data.benchie import read_extractions, read_gold
from ..data.coreference import read_coreference
from ..data.paraphrases import load_paraphrases
from ..data.predictions import load_predictions
from ..data.questions import load_questions
from ..data.selections import load_selections
from ..data.treebanks import read_treebank
from ..generation.model import Generator
from ..generation.similarity import SENTENCE_ENCODERS
from ..metrics.selection import score_selection
from ..metrics.syntax import score_parses
from ..metrics.triples import score_triples
from ..reader.answering import Answerer
from ..reader.evaluation import Evaluation, evaluate_reader
from ..runtime.encoders import LABSE
from ..selector.model import Pair, Selector, probability
from .common import check_distinct, open_generator, write_text
from .report import render_report

Scores = dict[str, Any]


def reader(
    data: str,
    predictions: Path | None = None,
    answerable_only: bool = False,
    limit: int | None = None,
    report: Path | None = None,
    split: str | None = None,
    decline: bool = True,
    model: str = "base",
    backend: str = "auto",
    skim: bool = True,
) -> Scores:
    if report is not None:
        check_distinct(report, data, predictions)
    loaded = load_questions(data, split=split)
    loaded.report.log()
    chosen = [q for q in loaded if q.answers or not answerable_only]
    questions = chosen[:limit]
    if not questions:
        raise ValueError(f"{data} has no answerable questions. Leave out --answerable-only.")
    if predictions is None:
        answerer = Answerer.load(model, backend=backend, skim=skim)
        logging.getLogger(__name__).info("Reading with %s.", answerer.description)
        result = evaluate_reader(answerer, questions, decline=decline and not answerable_only)
    else:
        result = Evaluation(questions, load_predictions(predictions, loaded, chosen, limit))
    if report is not None:
        write_text(report, render_report(f"{predictions or model} on {data}", result))
    counts = {"repaired_offsets": loaded.report.repaired, "left_out": len(loaded.report.problems)}
    return result.scores() | counts | result.breakdowns


def selector(
    data: str,
    limit: int | None = None,
    model: str = "selector",
    backend: str = "auto",
    baselines: bool = False,
    generator: str | None = None,
    generator_url: str | None = None,
    quantize: bool = False,
) -> Scores:
    selections = load_selections(data)[:limit]
    chat = (
        open_generator(generator, generator_url, quantize) if generator or generator_url else None
    )
    others = comparisons.baselines(chat, backend) if baselines or chat else {}
    rate = partial(Selector(model, backend=backend).score, in_order=True)
    return comparisons.compare_selectors(selections, rate, others)


def syntax(
    data: str, limit: int | None = None, model: str = "syntax", backend: str = "auto"
) -> Scores:
    from ..openie.model import Parser

    gold = read_treebank(Path(data))[:limit]
    return score_parses(list(Parser(model, backend=backend).analyse(gold)), gold)


def triples(
    data: str,
    predictions: Path | None = None,
    limit: int | None = None,
    model: str = "syntax",
    backend: str = "auto",
) -> Scores:
    gold = read_gold(Path(data))
    if predictions is not None:
        return score_triples(read_extractions(predictions, gold), gold[:limit])
    from ..openie.evaluation import benchie_extractions
    from ..openie.model import Parser

    return score_triples(
        benchie_extractions(Parser(model, backend=backend), gold[:limit]), gold[:limit]
    )


def coref(
    data: str,
    predictions: Path | None = None,
    limit: int | None = None,
    model: str = "coref",
    backend: str = "auto",
) -> Scores:
    from ..metrics.coreference import score_coreference

    gold = read_coreference(Path(data))
    if predictions is not None:
        return score_coreference(read_coreference(predictions, like=gold)[:limit], gold[:limit])
    from ..coref.model import Resolver

    return score_coreference(
        list(map(Resolver(model, backend=backend).annotate, gold[:limit])), gold[:limit]
    )


def paraphrase(
    data: str, model: str | None = None, limit: int | None = None, backend: str = "auto"
) -> Scores:
    if model is None:
        raise ValueError("Name a --model: no paraphrase classifier is shipped.")
    pairs = load_paraphrases(data)[:limit]
    logits = Selector(model, backend=backend).logits([Pair(p.first, p.second) for p in pairs])
    scores = score_selection([probability(logits).tolist()], [[pair.same for pair in pairs]])
    return {"count": len(pairs)} | {name: scores[name] for name in ("accuracy", "macro_f1")}


def faq(
    data: str,
    bank: Path | None = None,
    split: str | None = None,
    limit: int | None = None,
    synonyms: Path | None = None,
    classifier: str | None = None,
    model: str = LABSE,
    backend: str = "auto",
) -> Scores:
    judged, questions = load_judged_queries(Path(data), split)
    judged = dict(list(judged.items())[:limit])
    entries = bank or [(question, "-") for question in questions]
    bot = Faq(entries, synonyms=synonyms, classifier=classifier, model=model, backend=backend)
    methods = [name for name in METHODS if classifier or name != "paraphrase"]
    scores = {name: comparisons.score_faq(bot, judged, name) for name in methods}
    return {"count": len(judged), **scores[bot.method], "methods": scores}


def generator(
    data: str,
    limit: int | None = None,
    retriever: str = "A1",
    against: str | None = None,
    judge: str | None = None,
    encoder: Sequence[str] = SENTENCE_ENCODERS,
    model: str | None = None,
    generator: str | None = None,
    generator_url: str | None = None,
    quantize: bool = False,
) -> Scores:
    selections = load_selections(data)[:limit]
    chat = open_generator(generator or model, generator_url, quantize)
    asker = Reader(generator=chat)
    names = dict.fromkeys(name.upper() for name in (retriever, against) if name)
    answers = {name: comparisons.generated_answers(asker, selections, name) for name in names}
    own, *other = (
        comparisons.score_generated(texts, selections, encoder) for texts in answers.values()
    )
    if not other:
        return own
    verdicts = comparisons.preferences(
        Generator(judge, url=generator_url) if judge else chat, selections, answers
    )
    return own | {"against": other[0], "preferred": verdicts}
