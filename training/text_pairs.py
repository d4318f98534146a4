"""The cross-encoder's examples: every linked pair of the lives, and the unlinked ones that look most like them."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from camer_integrations.bench.lives.files import Life, Message, Sentence
from camer_integrations.models.embedders import Embedder
from camer_integrations.models.labels import KEPT_KINDS
from training import crossing, examples

_SHARED_TOPIC, _JUST_SAID = 0.2, 0.3  # bonuses added to the cosine, to rank pairs by how easily they are confused
# How many pairs the first pass takes: of unlinked statements, of unlinked requests, and from pairs/ and deletions/.
_UNLINKED, _UNLINKED_REQUESTS, _WRITTEN = 8500, 2200, 2400
_REHEARSED = 1600  # a later pass repeats this many earlier requests, and as many earlier statements
# The first pass draws unlinked pairs from a message's `_NEAREST` most similar memories. The contrast pass draws
# `_CONTRASTS` of them from the `_NEIGHBOURS` most similar.
_NEAREST, _NEIGHBOURS, _CONTRASTS = 3, 10, 4


class TextPair(NamedTuple):
    """A memory's text, a later message, and the link between them, which is "adds" if they are unrelated."""

    old: str
    new: str
    link: str
    is_request: bool = False


def text_pairs(embedder: Embedder) -> list[TextPair]:
    """The pairs for the first pass."""
    chance = random.Random(0)
    scored = [
        (similarity, pair)
        for life in examples.lives("fit")
        for _, ranked in _rank_pairs(life, embedder)
        for rank, (similarity, pair) in enumerate(ranked)
        if rank < _NEAREST or pair.link != "adds"
    ]
    unlinked = sorted(
        ((similarity + chance.gauss(0, 0.08), p) for similarity, p in scored if p.link == "adds"), reverse=True
    )
    written = [TextPair(old, new, link) for _, (link, old, new) in examples.rows("pairs")]
    for _, (request, meant, near) in examples.rows("deletions"):
        written += [TextPair(meant, request, "forgets", True), TextPair(near, request, "adds", True)]
    chosen = [
        *(pair for _, pair in scored if pair.link != "adds"),
        *[pair for _, pair in unlinked if not pair.is_request][:_UNLINKED],
        *[pair for _, pair in unlinked if pair.is_request][:_UNLINKED_REQUESTS],
        *chance.sample(written, _WRITTEN),
    ]
    return list(dict.fromkeys(chosen))


def second_pass(pairs: Sequence[TextPair]) -> list[TextPair]:
    """The pairs for the second pass: kinds that are rare in the lives, such as look-alikes of requests to forget.

    Some of the first pass's `pairs` are repeated, or the model would forget what they taught.
    """
    chance = random.Random(1)
    requests, statements = ([pair for pair in pairs if pair.is_request == flag] for flag in (True, False))
    plain = [TextPair(old, new, link) for run, (link, old, new) in examples.rows("pairs") if run == "plain-values"]
    return [*_wording_pairs(), *plain, *chance.sample(requests, _REHEARSED), *chance.sample(statements, _REHEARSED)]


def contrast_pass(lives: Sequence[Life], earlier: Sequence[TextPair], embedder: Embedder, seed: int) -> list[TextPair]:
    """Pair each change or request to forget with the memory that it means, and with similar ones that it does not.

    Without the latter, the model takes any such message for a change of whichever memory it is shown. `earlier` has the
    pairs of the earlier passes, some of which are repeated.
    """
    chance, pairs = random.Random(seed), []
    for labels, ranked in (message for life in lives for message in _rank_pairs(life, embedder)):
        linked = [pair for _, pair in ranked if pair.link in ("changes", "corrects", "forgets")]
        others = [pair for _, pair in ranked[:_NEIGHBOURS] if pair.link == "adds"]
        count = _CONTRASTS if linked or labels & {"changes", "forget"} else int(chance.random() < 0.15)
        pairs += [*linked, *chance.sample(others, min(count, len(others)))]
    requests, statements = ([pair for pair in earlier if pair.is_request == flag] for flag in (True, False))
    return [*pairs, *chance.sample(requests, _REHEARSED), *chance.sample(statements, _REHEARSED)]


def _wording_pairs() -> list[TextPair]:
    """Pair each wording with the fact that it is about, labelled by whether it really asks to forget that fact."""
    pairs = []
    for life in crossing.crossed_lives(examples.FOLDER / "wordings", times=2, background=0):
        *earlier, last = (message for message in life.messages if message.speaker != "A")
        labels = frozenset[str]().union(*(sentence.labels for sentence in last.sentences))
        facts = [s for message in earlier for s in message.sentences if s.labels.intersection(KEPT_KINDS)]
        if facts and labels.isdisjoint({"private", "forget-all"}):
            is_meant = any("forgets" in sentence.links for sentence in last.sentences)
            pairs.append(TextPair(facts[-1].text, last.text, "forgets" if is_meant else "adds", is_request=True))
    return pairs


def _rank_pairs(life: Life, embedder: Embedder) -> Iterator[tuple[frozenset[str], list[tuple[float, TextPair]]]]:
    """For each statement or request, yield its labels and its pairs with earlier facts, most similar first."""
    texts = [sentence.text for sentence in life.sentences]
    vector_of = dict(zip(texts, embedder.embed(texts), strict=True))
    facts: dict[str, tuple[Sentence, str, int]] = {}
    outdated: set[str] = set()
    for position, message in enumerate(life.messages):
        labels = frozenset[str]().union(*(sentence.labels for sentence in message.sentences))
        is_request = "forget" in labels
        links = {n: name for s in message.sentences for name, numbers in s.links.items() for n in numbers}
        # A "repeats" link belongs to one sentence, but a pair holds the whole message. Skip a longer message, which
        # would teach that a text can add something and still be a repeat.
        is_mixed = "repeats" in links.values() and len(message.sentences) > 1
        if is_request or (labels.intersection(KEPT_KINDS) and not is_mixed and "forgets" not in links.values()):
            vector = np.sum([vector_of[sentence.text] for sentence in message.sentences], axis=0)
            found = []
            for number, (old, wording, said_at) in facts.items():
                if is_request or number not in outdated:
                    similarity = float(vector_of[old.text] @ vector / np.linalg.norm(vector))
                    similarity += _SHARED_TOPIC * any(label[0] == "@" for label in old.labels & labels)
                    similarity += _JUST_SAID * (position - said_at <= 2 and bool(labels & {"corrects", "afterthought"}))
                    link = links.get(number, "adds")
                    if link == "adds" or (link == "forgets") == is_request:
                        found.append(
                            (
                                similarity + 0.1 * ("changes" in labels),
                                TextPair(wording, message.text, link, is_request),
                            )
                        )
            yield labels, sorted(found, reverse=True)
        outdated |= {number for number, name in links.items() if name in ("changes", "corrects")}
        facts = {number: value for number, value in facts.items() if links.get(number) != "forgets"}
        facts |= {
            s.number: (s, wording, position)
            for s, wording in _new_facts_in(message, life.messages[position - 1 : position])
        }


def _new_facts_in(message: Message, before: Sequence[Message]) -> Iterator[tuple[Sentence, str]]:
    """Yield each sentence that states a new fact, with its text.

    If the sentence continues or corrects the one before, the text starts with that one.
    """
    earlier = "".join(other.sentences[-1].text for other in before)
    for sentence in message.sentences:
        if sentence.labels.intersection(KEPT_KINDS) and "repeats" not in sentence.links:
            needs_context = sentence.labels & {"continues", "corrects"}
            yield sentence, f"{earlier} {sentence.text}" if needs_context else sentence.text
        earlier = sentence.text
