"""Rules from a merged-phrase tree to facts. Each yields what it finds at one phrase."""

from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

from ..data.treebanks import Sentence, Word
from .phrases import Phrase, merge_phrases

IS_A, PROPERTY = "is a", "property"

_NOUNS = ("NOUN", "PROPN", "PRON", "NUM")
_SUBJECTS, _OBJECTS = ("nsubj", "csubj"), ("obj", "xcomp", "iobj")
_MODIFIERS = ("acl", "amod", "nmod")
_GENITIVES = frozenset("का के की کا کے کی".split())
_POSSESSIVE_ENDINGS = ("का", "के", "की")
_LIGHT_VERBS = frozenset(
    "कर करना हो होना ले लेना दे देना पा पाना کر کرنا ہو ہونا لینا دینا پانا".split()
)
_AGENT = frozenset("द्वारा ذریعے ذریعہ".split())
_CONNECTIVES = frozenset(
    """अतः इसलिए तो फिर जब जहां जहाँ जैसे जैसा जैसाकि कृपया
    لہذا چنانچہ تو پھر جب جہاں جیسے جیسا""".split()
)
_RELATIVES = frozenset("जो جو".split())


class Fact(NamedTuple):
    """The words of a triple. The relation may be `IS_A` or `PROPERTY`, which no word states."""

    head: Sequence[Word]
    relation: Sequence[Word] | str
    tail: Sequence[Word]


def is_clause(phrase: Phrase) -> bool:
    """A verb, or a predicate with a copula."""
    return (phrase.head.pos in ("VERB", "AUX") and phrase.relation != "cop") or bool(
        phrase.below("cop")
    )


def is_finite(phrase: Phrase) -> bool:
    """Whether a clause could stand alone, unlike a participle or an infinitive."""
    verb = next(iter(phrase.below("cop")), phrase)
    if verb.head.chunk[2:] in ("VGNF", "VGNN") or verb.having("case") or phrase.relation == "amod":
        return False
    own_marks = phrase.below(*_SUBJECTS, "cop", "mark")
    return bool(phrase.head.chunk or own_marks or phrase.relation in ("root", "conj", "ccomp"))


def is_genitive(phrase: Phrase) -> bool:
    """A possessor: a noun with the genitive postposition, or a possessive pronoun."""
    marks = phrase.having("case", "mark")
    if marks:
        return marks[-1].text in _GENITIVES
    return phrase.head.pos == "PRON" and phrase.head.text.endswith(_POSSESSIVE_ENDINGS)


def whole(phrase: Phrase, *apart: Phrase) -> list[Word]:
    """A phrase with its modifiers, less opening conjunctions and finite clauses under a noun."""

    def gather(part: Phrase) -> Iterator[Word]:
        yield from part.words
        for child in part.children:
            own_facts = is_clause(child) and is_finite(child) and not is_clause(part)
            if child not in apart and not own_facts:
                yield from gather(child)

    words = sorted(gather(phrase), key=lambda word: word.start)
    return list(dropwhile(lambda word: word.relation in ("cc", "mark"), words))


def predicate_noun(verb: Phrase) -> Phrase | None:
    """In "X की मृत्यु हुई", the bare noun that makes a complex predicate with a light verb."""
    if verb.head.lemma not in _LIGHT_VERBS or verb.having("compound"):
        return None
    before = [child for child in verb.children if child.head.start < verb.head.start]
    noun = before[-1] if before else None
    if noun is None or noun.head.pos != "NOUN" or noun.having("case"):
        return None
    return noun if any(map(is_genitive, noun.below("nmod"))) else None


def subject_of(clause: Phrase) -> Phrase | None:
    """Its own subject; the noun that a relative pronoun stands for; or a conjoined clause's."""
    own = [child for child in clause.below(*_SUBJECTS) if child is not predicate_noun(clause)]
    above = clause.parent
    if own and above is not None and clause.relation == "acl" and own[0].head.text in _RELATIVES:
        return above if not is_clause(above) else next(iter(above.below(*_SUBJECTS)), above)
    if not own and above is not None and clause.relation == "conj" and is_clause(above):
        return subject_of(above)
    return own[0] if own else None


def conjuncts(phrase: Phrase) -> list[list[Word]]:
    """Each of some conjoined nouns. If they share a postposition, they stay together."""
    others = phrase.below("conj")
    if is_clause(phrase) or any(part.having("case") for part in others):
        return [whole(phrase)]
    return [whole(phrase, *others), *map(whole, others)]


def arguments(clause: Phrase) -> list[Phrase]:
    """What a predicate relates, in the order in which a head is sought.

    That is the subject, objects and complements, a complex predicate's possessor, and then
    obliques and clauses. A passive's agent comes after its object.
    """
    noun, subject = predicate_noun(clause), subject_of(clause)
    objects = clause.below(*_OBJECTS) + [c for c in clause.below("acl") if not is_clause(c)]
    passive = subject is not None and any(word.text in _AGENT for word in subject.words)
    core = [*objects, subject] if passive else [subject, *objects]
    possessors = (noun.below("nmod") if noun else []) + clause.below("nmod")
    clauses = [c for c in clause.below("advcl") if not is_clause(c) or not is_finite(c)]
    found = [*core, *possessors, *clause.below("obl", "advmod"), *clauses, *clause.below("ccomp")]
    return [p for p in found if p and p is not noun and p.head.text not in _CONNECTIVES]


def _around(relation: list[Word], phrases: Sequence[Phrase]) -> Iterator[Fact]:
    """The first argument with each other one. An oblique before it goes with the object."""
    target = next((phrase for phrase in phrases if phrase.relation == "obj"), None)
    for other in phrases[1:]:
        opens = other.relation == "obl" and other.head.start < phrases[0].head.start
        for head in conjuncts(target if opens and target else phrases[0]):
            for tail in conjuncts(other):
                yield Fact(head, relation, tail)


def verbal_clause(phrase: Phrase) -> Iterator[Fact]:
    """A finite verb, with its complex predicate's noun, relates its arguments."""
    if is_clause(phrase) and not phrase.below("cop") and is_finite(phrase):
        noun = predicate_noun(phrase)
        yield from _around((noun.words if noun else []) + phrase.words, arguments(phrase))


def copular_clause(phrase: Phrase) -> Iterator[Fact]:
    """ "X is Y". An adjective, or a noun with no subject, joins the copula as the relation."""
    if not (copula := [word for child in phrase.below("cop") for word in child.words]):
        return
    subject, others = subject_of(phrase), arguments(phrase)
    as_relation = phrase.head.pos not in _NOUNS or subject is None or phrase.having("case")
    if as_relation and len(others) > 1:
        yield from _around(phrase.words + copula, others)
    elif others:
        own = [
            c
            for c in phrase.children
            if c.relation in (*_MODIFIERS, "conj", "cc") and c is not others[0]
        ]
        apart = [c for c in phrase.children if c not in own or (is_clause(c) and is_finite(c))]
        for head in conjuncts(others[0]):
            yield Fact(head, copula, whole(phrase, *apart))
        settings = [other for other in others[1:] if other not in own]
        yield from _around(phrase.words + copula, [others[0], *settings])


def adjectival_clause(phrase: Phrase) -> Iterator[Fact]:
    """A participle relates its own arguments to the noun that it modifies."""
    noun = phrase.parent
    modifies = phrase.relation in _MODIFIERS and noun is not None and noun.head.pos in _NOUNS
    if noun is not None and modifies and is_clause(phrase) and not is_finite(phrase):
        for argument in arguments(phrase):
            yield Fact(whole(argument), phrase.words, whole(noun, phrase))


def adverbial_clause(phrase: Phrase) -> Iterator[Fact]:
    """A non-finite verb with two arguments of its own relates them."""
    if phrase.relation not in _MODIFIERS and is_clause(phrase) and not is_finite(phrase):
        yield from _around(phrase.words, arguments(phrase))


def appositive(phrase: Phrase) -> Iterator[Fact]:
    """A noun set beside another with no postposition says what that one is."""
    noun = phrase.parent
    if noun is None or is_clause(phrase) or phrase.head.pos not in ("NOUN", "PROPN"):
        return
    beside = phrase.relation == "nmod" and not phrase.having("case") and noun.head.pos == "PROPN"
    if beside or phrase.relation == "appos":
        yield Fact(_without(noun.words, "case"), IS_A, whole(phrase))


def possessor(phrase: Phrase) -> Iterator[Fact]:
    """A genitive is a property of its noun."""
    noun = phrase.parent
    if noun is None or phrase.relation != "nmod" or not is_genitive(phrase) or is_clause(phrase):
        return
    in_predicate = is_clause(noun) or (noun.parent and predicate_noun(noun.parent) is noun)
    if noun.head.pos in ("NOUN", "PROPN") and not in_predicate:
        yield Fact(noun.words, PROPERTY, whole(phrase))


def _without(words: Sequence[Word], relation: str) -> list[Word]:
    return [word for word in words if word.relation != relation]


RULES: tuple[Callable[[Phrase], Iterator[Fact]], ...] = (
    verbal_clause,
    copular_clause,
    adjectival_clause,
    adverbial_clause,
    appositive,
    possessor,
)


def facts_of(sentence: Sentence) -> Iterator[Fact]:
    """What every rule finds in a parsed sentence."""
    for phrase in (phrase for root in merge_phrases(sentence) for phrase in root.walk()):
        for rule in RULES:
            yield from (fact for fact in rule(phrase) if all(fact))
