"""The cross-encoder's examples: every linked pair of the lives, and the unlinked ones that look most like them."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from camer_integrations.bench.lives.files import Life, Message, Sentence
from camer_integrations.models.embedders import Embedder
from camer_integrations.models.labels import KEPT_KINDS
from training import crossing, examples

_SHARED_TOPIC, _JUST_SAID = 0.2, 0.3  # what each adds to a cosine, in judging how easily a pair is mistaken
_UNLINKED, _UNLINKED_REQUESTS, _WRITTEN = 8500, 2200, 2400
_AGAIN = 1600
_NEAREST, _NEIGHBOURS, _CONTRASTS = 3, 10, 4  # of a message's memories


class TextPair(NamedTuple):
    old: str
    new: str
    link: str
    is_request: bool = False


def text_pairs(embedder: Embedder) -> list[TextPair]:
    chance = random.Random(0)
    scored = [
        (likeness, pair)
        for life in examples.lives("fit")
        for _, ranked in _of_life(life, embedder)
        for rank, (likeness, pair) in enumerate(ranked)
        if rank < _NEAREST or pair.link != "adds"
    ]
    unlinked = sorted(
        ((likeness + chance.gauss(0, 0.08), p) for likeness, p in scored if p.link == "adds"), reverse=True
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
    """What lives have few of, and some of the first pass's pairs, or the model would lose what those taught."""
    chance = random.Random(1)
    requests, statements = ([pair for pair in pairs if pair.is_request == flag] for flag in (True, False))
    plain = [TextPair(old, new, link) for run, (link, old, new) in examples.rows("pairs") if run == "plain-values"]
    return [*_look_alikes(), *plain, *chance.sample(requests, _AGAIN), *chance.sample(statements, _AGAIN)]


def contrast_pass(lives: Sequence[Life], earlier: Sequence[TextPair], embedder: Embedder) -> list[TextPair]:
    """Each message that tells of a change, beside what it changes and several neighbours that it leaves alone.

    Without them, the model takes any such message for a change of whichever memory it is shown.
    `earlier` has the pairs of the passes before, of which some are taught again.
    """
    chance, pairs = random.Random(len(lives)), []
    for labels, ranked in (message for life in lives for message in _of_life(life, embedder)):
        linked = [pair for _, pair in ranked if pair.link in ("changes", "corrects")]
        others = [pair for _, pair in ranked[:_NEIGHBOURS] if pair.link == "adds" and not pair.is_request]
        count = _CONTRASTS if linked or "changes" in labels else int(chance.random() < 0.15)
        pairs += [*linked, *chance.sample(others, min(count, len(others)))]
    requests, statements = ([pair for pair in earlier if pair.is_request == flag] for flag in (True, False))
    return [*pairs, *chance.sample(requests, _AGAIN), *chance.sample(statements, _AGAIN)]


def _look_alikes() -> list[TextPair]:
    """Each wording beside the fact that it is about: does it really ask to have that forgotten?"""
    pairs = []
    for life in crossing.crossed_lives(examples.FOLDER / "wordings", times=2, background=0):
        *earlier, last = (message for message in life.messages if message.speaker != "A")
        labels = frozenset[str]().union(*(sentence.labels for sentence in last.sentences))
        told = [s for message in earlier for s in message.sentences if s.labels.intersection(KEPT_KINDS)]
        if told and labels.isdisjoint({"private", "forget-all"}):
            is_meant = any("forgets" in sentence.links for sentence in last.sentences)
            pairs.append(TextPair(told[-1].text, last.text, "forgets" if is_meant else "adds", is_request=True))
    return pairs


def _of_life(life: Life, embedder: Embedder) -> Iterator[tuple[frozenset[str], list[tuple[float, TextPair]]]]:
    """For each message, its labels and its pairs with the sentences told before it, the most alike first."""
    texts = [sentence.text for sentence in life.sentences]
    vector_of = dict(zip(texts, embedder.embed(texts), strict=True))
    told: dict[str, tuple[Sentence, str, int]] = {}
    outdated: set[str] = set()
    for place, message in enumerate(life.messages):
        labels = frozenset[str]().union(*(sentence.labels for sentence in message.sentences))
        is_request = "forget" in labels
        links = {n: name for s in message.sentences for name, numbers in s.links.items() for n in numbers}
        # A repeat is of one sentence, so beside another one it would teach that more can be said and still repeat.
        is_mixed = "repeats" in links.values() and len(message.sentences) > 1
        if is_request or (labels.intersection(KEPT_KINDS) and not is_mixed and "forgets" not in links.values()):
            vector = np.sum([vector_of[sentence.text] for sentence in message.sentences], axis=0)
            found = []
            for number, (old, wording, said_at) in told.items():
                if is_request or number not in outdated:
                    likeness = float(vector_of[old.text] @ vector / np.linalg.norm(vector))
                    likeness += _SHARED_TOPIC * any(label[0] == "@" for label in old.labels & labels)
                    likeness += _JUST_SAID * (place - said_at <= 2 and bool(labels & {"corrects", "afterthought"}))
                    link = links.get(number, "adds")
                    if link == "adds" or (link == "forgets") == is_request:
                        found.append(
                            (likeness + 0.1 * ("changes" in labels), TextPair(wording, message.text, link, is_request))
                        )
            yield labels, sorted(found, reverse=True)
        outdated |= {number for number, name in links.items() if name in ("changes", "corrects")}
        told = {number: value for number, value in told.items() if links.get(number) != "forgets"}
        told |= {s.number: (s, wording, place) for s, wording in _told_in(message, life.messages[place - 1 : place])}


def _told_in(message: Message, before: Sequence[Message]) -> Iterator[tuple[Sentence, str]]:
    """Each sentence that tells something new, with the words that it leans on."""
    earlier = "".join(other.sentences[-1].text for other in before)
    for sentence in message.sentences:
        if sentence.labels.intersection(KEPT_KINDS) and "repeats" not in sentence.links:
            leans = sentence.labels & {"continues", "corrects"}
            yield sentence, f"{earlier} {sentence.text}" if leans else sentence.text
        earlier = sentence.text
