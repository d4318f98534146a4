"""More examples from the written ones: typed otherwise, run together, or said in the middle of another chat."""

import random
import re
from dataclasses import replace

from camer_integrations.bench.lives.files import Sentence
from camer_integrations.language.words import FIRST_PERSON, words
from camer_integrations.models.labels import KEPT_KINDS, NOT_OWN, REQUESTS, REQUESTS_TO_FORGET
from training.examples import Example

_LEANING = {"corrects", "afterthought", "continues", "follows", "forget-last", "keep", "temporary"}
_SHORT_FORMS = {"you": "u", "please": "pls", "thanks": "thx", "because": "cos", "about": "abt", "your": "ur"}
_APOSTROPHES = re.compile(r"\b(?:(i)(m|ve)|(do|ca|wo|did|does|is|have)n(t)|(that|what)(s))\b")
_CONTRACTED = {"I am": "I'm", "I have": "I've", "I will": "I'll", "I would": "I'd", "e are": "e're", "o not": "on't"}
_ACKNOWLEDGEMENTS = ("Sure.", "Here you go.", "I see.", "That makes sense.", "Thanks for letting me know.", "Done.")


def careless(text: str, chance: random.Random) -> str:
    text = re.sub("['’]", "", text.lower()).rstrip(".?!")
    if chance.random() < 0.6:
        text = text.replace(", ", " ")
    return " ".join(_mistyped(word, chance) for word in text.split()) or "ok"


def tidy(text: str, is_question: bool) -> str:
    text = _APOSTROPHES.sub(lambda match: f"{match[0][: -len(end := match[match.lastindex or 0])]}'{end}", text)
    text = re.sub(r"\bi\b", "I", text)
    return text[0].upper() + text[1:] + (("?" if is_question else ".") if text[-1].isalnum() else "")


def _mistyped(word: str, chance: random.Random) -> str:
    if word in _SHORT_FORMS and chance.random() < 0.4:
        return _SHORT_FORMS[word]
    if len(word) < 5 or not word.isalpha() or chance.random() > 0.06:
        return word
    at = chance.randrange(1, len(word) - 1)
    return word[:at] + chance.choice(["", word[at + 1] + word[at]]) + word[at + 2 :]


def retyped(example: Example, chance: random.Random) -> Example:
    """In the other style than it was written in. Pasted text keeps its own."""

    def retype(sentence: Sentence) -> Sentence:
        if sentence.labels & {"pasted", "automated"}:
            return sentence
        if example.text[0].isupper():
            return sentence._replace(text=careless(sentence.text, chance))
        asks = sentence.labels & {"task", "advice", "recall"} and chance.random() < 0.6
        return sentence._replace(text=tidy(sentence.text, bool(asks)))

    return replace(example, sentences=tuple(map(retype, example.sentences)))


def recontracted(example: Example) -> Example:
    """ "I am" for "I'm", and the other way round: writers spell out mostly what is pasted or acted."""
    swaps = _CONTRACTED | {short: long for long, short in _CONTRACTED.items()}
    pattern = rf"(?:{'|'.join(swaps)})\b"
    sentences = (s._replace(text=re.sub(pattern, lambda found: swaps[found[0]], s.text)) for s in example.sentences)
    return replace(example, sentences=tuple(sentences))


def _is_framed(example: Example, place: int) -> bool:
    """Whether the sentence is in the first person, and an earlier one of its message shows that it is not meant."""
    text, labels, *_ = example.sentences[place]
    is_bare = labels in ({"pasted"}, {"imagined"}) and not FIRST_PERSON.isdisjoint(words(text)[:2])
    return is_bare and place > 0 and bool(example.sentences[0].labels & {"task", "imagined"})


def _together(examples: list[Example]) -> Example:
    return replace(
        examples[0],
        sentences=tuple(sentence for example in examples for sentence in example.sentences),
        is_fully_labelled=all(example.is_fully_labelled for example in examples),
    )


class Mixer:
    def __init__(self, examples: list[Example], chance: random.Random) -> None:
        self._chance = chance
        self.halves: dict[str, tuple[str, str]] = {}
        """The two sentences of each run-on that `joined` has made."""
        special = {*_LEANING, *NOT_OWN, *REQUESTS_TO_FORGET, "secret"}
        self._plain = [e for e in examples if not (e.labels & special or e.chat.among_people or e.chat.own)]
        self._replies = [e.chat.reply for e in examples if e.chat.reply and not e.chat.among_people]
        self._statements = [e for e in self._plain if e.sentences[0].labels.intersection(KEPT_KINDS)]
        self._bare = [e.sentences[0] for e in self._statements if e.sentences[0].labels.isdisjoint(REQUESTS)]
        self._framed = [e for e in examples if any(_is_framed(e, place) for place in range(len(e.sentences)))]
        self._others = [e for e in self._plain if not e.labels.intersection(KEPT_KINDS) and len(e.sentences) == 1]

    def joined(self) -> Example:
        """Two or more plain sentences, apart or run together. Some tell nothing, or length would become a sign."""
        chance = self._chance
        tells = chance.random() < 0.7
        first = chance.choice(self._statements if tells else self._others)
        if tells and chance.random() < 0.3:
            return _together([first, *chance.sample(self._statements, chance.randint(1, 3))])
        example = _together(chance.sample([first, chance.choice(self._others)], 2))
        if len(example.sentences) > 2 or chance.random() < 0.35:
            return example
        left, right = example.sentences
        text = left.text.rstrip(".?!") + chance.choice([" ", ", "]) + right.text[0].lower() + right.text[1:]
        self.halves[text] = left.text, right.text
        return replace(example, sentences=(Sentence(text, left.labels | right.labels),))

    def reframed(self) -> Example:
        """A true statement in the place of a pasted or acted one, so that only its frame can show what it is."""
        example = self._chance.choice(self._framed)

        def swapped(place: int, sentence: Sentence) -> Sentence:
            if not _is_framed(example, place):
                return sentence
            return sentence._replace(text=self._chance.choice(self._bare).text)

        return replace(example, sentences=tuple(swapped(*pair) for pair in enumerate(example.sentences)))

    def placed(self, example: Example) -> Example:
        """Writers leave out what does not matter, so its absence must not become a sign."""
        chance, chat = self._chance, example.chat
        if chat.among_people:
            return example
        if chat.own and example.labels.isdisjoint(NOT_OWN) and "?" not in chat.reply and chance.random() < 0.1:
            return replace(example, chat=chat._replace(own=(), reply=""))
        if chance.random() < 0.5:
            chat = chat._replace(own=[*(e.text for e in chance.sample(self._plain, chance.randint(1, 2))), *chat.own])
        if chat.own and not chat.reply and chance.random() < 0.8:
            chat = chat._replace(reply=chance.choice(chance.choice([self._replies, _ACKNOWLEDGEMENTS])))
        return replace(example, chat=chat)
