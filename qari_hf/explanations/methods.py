"""Each method gives every word of a subject a relevance; above zero speaks for the decision."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..runtime.extras import require
from .lrp import lrp, times_gradient, token_vectors
from .subjects import SpanSubject, Subject

# Squares of even steps, since the first attention that a word gets counts the most.
_FADES = [((step + 0.5) / 6) ** 2 for step in range(6)]
_FEWEST_SAMPLES, _SAMPLES_A_WORD, _MOST_SAMPLES = 100, 3, 600


def gradient(subject: Subject, seed: int = 0) -> np.ndarray:
    """The slope of the log-probability as attention to a word fades: deletion, to first order.

    A confident classifier's slope says little, and can have the wrong sign. So for a classifier it
    is averaged along the way from attending to no word to attending to all.
    """
    relevance = np.zeros(len(subject.words))
    for weight in (1.0,) if isinstance(subject, SpanSubject) else _FADES:
        bias = (math.log(weight) * (subject.owners >= 0)).requires_grad_()
        slope = torch.autograd.grad(subject.run(bias=bias)[1].sum(), bias)[0]
        relevance += subject.by_word(slope) / math.sqrt(weight)
    # No slope shows that without its own words an answer cannot be given at all.
    relevance[subject.answer_words] = np.abs(relevance).max()
    return relevance


def input_gradient(subject: Subject, seed: int = 0) -> np.ndarray:
    """Each word's input vectors times the gradient of the log-probability."""
    with token_vectors(subject, at_output=False) as leaves:
        log_chance = subject.run()[1]
    return subject.by_word(times_gradient(log_chance, leaves))


def lime(subject: Subject, seed: int = 0) -> np.ndarray:
    """A ridge regression of the probability on the words kept, nearer inputs weighing more."""
    attr, linear = (
        require(f"captum.{name}", "explain") for name in ("attr", "_utils.models.linear_model")
    )
    count = len(subject.words)

    def kept(_: Tensor, **others: object) -> Tensor:
        deleted = 1 + int(torch.randint(max(1, count // 2), ()))
        return (torch.randperm(count) >= deleted).long()[None]

    def nearness(whole: Tensor, perturbed: Tensor, *others: object, **named: object) -> Tensor:
        return torch.exp(-(((1 - perturbed.float().mean()) / 0.5) ** 2))

    model = linear.SkLearnRidge(alpha=1.0)
    return _sampled(attr.Lime(subject.chances, model, nearness, kept), count, seed)


def shap(subject: Subject, seed: int = 0) -> np.ndarray:
    """Kernel SHAP's estimate of each word's Shapley value for the probability."""
    if len(subject.words) == 1:
        return -subject.chances(torch.tensor([[1], [0]])).diff().numpy()
    return _sampled(
        require("captum.attr", "explain").KernelShap(subject.chances), len(subject.words), seed
    )


def _sampled(method: object, count: int, seed: int) -> np.ndarray:
    samples = min(max(_FEWEST_SAMPLES, _SAMPLES_A_WORD * count), _MOST_SAMPLES)
    # captum draws from torch's global generator, which the caller must get back as it was.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        found = method.attribute(  # type: ignore[attr-defined]
            torch.ones(1, count), n_samples=samples, perturbations_per_eval=samples
        )
    return found[0].double().numpy()


def random(subject: Subject, seed: int = 0) -> np.ndarray:
    """The baseline."""
    return np.random.default_rng(seed).random(len(subject.words))


METHODS: dict[str, Callable[[Subject, int], np.ndarray]] = {
    "gradient": gradient,
    "input-gradient": input_gradient,
    "lime": lime,
    "shap": shap,
    "lrp": lrp,
    "lrp-0": partial(lrp, linear=(0.0, 0.0)),
    "lrp-epsilon": partial(lrp, linear=(0.25, 0.0)),
    "lrp-gamma": partial(lrp, linear=(0.0, 0.25)),
    "random": random,
}
