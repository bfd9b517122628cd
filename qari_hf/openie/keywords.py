"""A question's keywords: the lemmas left in its pruned dependency tree."""

from ..data.treebanks import Sentence

_EMPTY = frozenset("dep dislocated discourse expl cc case aux mark cop punct".split())
_ADVICE = frozenset("सलाह इलाज مشورہ علاج".split())
_DO = frozenset("कर करना کر کرنا".split())
_SHOULD = frozenset("चाहिए चाहिये क्या چاہیے چاہئے کیا".split())


def keywords(sentence: Sentence) -> set[str]:
    """Without a request for advice around it, function words, or a complex predicate's verb."""
    light = {word.head for word in sentence if word.relation == "compound"}
    return {
        word.lemma.lower()
        for n in _topic(sentence)
        if (word := sentence[n]).relation not in _EMPTY
        and word.pos != "PUNCT"
        and not (n in light and word.pos == "VERB")
    }


def _topic(sentence: Sentence) -> list[int]:
    """In "X हो तो क्या करना चाहिए", only X's clause: the root's largest branch."""
    root = next(n for n, word in enumerate(sentence) if word.head < 0)
    children = [n for n, word in enumerate(sentence) if word.head == root]
    said = {sentence[n].text for n in children}
    asks = said & _ADVICE or (sentence[root].lemma in _DO and said & _SHOULD)
    largest = max((_branch(sentence, n) for n in children), key=len, default=[])
    return largest if asks and len(largest) > 1 else list(range(len(sentence)))


def _branch(sentence: Sentence, top: int) -> list[int]:
    found = [top]
    for n in found:
        found += [m for m, word in enumerate(sentence) if word.head == n]
    return found
