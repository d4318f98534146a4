"""More examples from the written ones: typed otherwise, run together, or said in the middle of another chat."""

import random
import re
from dataclasses import replace

from camer_integrations.language.words import FIRST_PERSON, words
from camer_integrations.models.labels import KEPT_KINDS, NOT_OWN, REQUESTS_TO_FORGET
from training.examples import Example, Sentence

_LEANING = {"corrects", "continues", "follows", "forget-last"}
_SHORT_FORMS = {"you": "u", "please": "pls", "thanks": "thx", "because": "cos", "about": "abt", "your": "ur"}
_APOSTROPHES = re.compile(r"\b(?:(i)(m|ve)|(do|ca|wo|did|does|is|have)n(t)|(that|what)(s))\b")
_FORGET_THAT = re.compile(r".{0,40}\b(?:forget|delete|not|don'?t|no longer)\b.{0,24} that (?=i|my|we)", re.IGNORECASE)
_CONTRACTED = {"I am": "I'm", "I have": "I've", "I will": "I'll", "I would": "I'd", "e are": "e're", "o not": "on't"}
_CHANNELS = (
    "Slack #{0}",
    "Teams {0}",
    "WhatsApp",
    "SMS",
    "Telegram {0}",
    "#{0}",
    "voice note",
    "Discord #{0}",
    "email",
)
_ROOMS = ("general", "dev", "family", "support", "random", "team", "sales")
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

    first, *rest = map(retype, example.sentences)
    if chance.random() < 0.06:
        channel = chance.choice(_CHANNELS).format(chance.choice(_ROOMS))
        first = first._replace(text=f"[{channel} {chance.randrange(24):02}:{chance.randrange(60):02}] {first.text}")
    return replace(example, sentences=(first, *rest))


def recontracted(example: Example) -> Example:
    """ "I am" for "I'm", and the other way round: writers spell out mostly what is pasted or acted."""
    swaps = _CONTRACTED | {short: long for long, short in _CONTRACTED.items()}
    pattern = rf"(?:{'|'.join(swaps)})\b"
    sentences = (s._replace(text=re.sub(pattern, lambda found: swaps[found[0]], s.text)) for s in example.sentences)
    return replace(example, sentences=tuple(sentences))


def _is_framed(example: Example, place: int) -> bool:
    """Whether the sentence is in the first person, and an earlier one of its message shows that it is not meant."""
    text, labels, _ = example.sentences[place]
    is_bare = labels in ({"pasted"}, {"imagined"}) and not FIRST_PERSON.isdisjoint(words(text)[:2])
    return is_bare and place > 0 and bool(example.sentences[0].labels & {"task", "imagined"})


class Mixer:
    def __init__(self, examples: list[Example], chance: random.Random) -> None:
        self._chance = chance
        self.halves: dict[str, tuple[str, str]] = {}
        """The two sentences of each run-on that `joined` has made."""
        special = {*_LEANING, *NOT_OWN, *REQUESTS_TO_FORGET}
        self._plain = [e for e in examples if not (e.labels & special or e.chat.among_people or e.chat.own)]
        self._replies = [e.chat.reply for e in examples if e.chat.reply and not e.chat.among_people]
        self._statements = [e for e in self._plain if e.sentences[0].labels.intersection(KEPT_KINDS)]
        self._bare = [e.sentences[0] for e in self._statements if len(e.sentences[0].labels) == 1]
        self._framed = [e for e in examples if any(_is_framed(e, place) for place in range(len(e.sentences)))]
        alone = [s for e in examples for s in e.sentences if len(s.labels) == 1]
        self._retractions = [s for s in alone if s.labels == {"forget-last"} and s.text.isascii()]
        named = (_FORGET_THAT.match(s.text) for s in alone if s.labels == {"forget"})
        self._openings = [found[0] for found in named if found]
        self._others = [e for e in self._plain if not e.labels.intersection(KEPT_KINDS) and len(e.sentences) == 1]

    def joined(self) -> Example:
        """Two or more plain sentences, apart or run together. Some tell nothing, or length would become a sign."""
        chance = self._chance
        statement = chance.choice(self._statements if (tells := chance.random() < 0.7) else self._others)
        if tells and chance.random() < 0.3:
            more = [s for other in chance.sample(self._statements, chance.randint(1, 3)) for s in other.sentences]
            return replace(statement, sentences=(*statement.sentences, *more))
        pair = [statement.sentences[0], chance.choice(self._others).sentences[0]]
        if tells and chance.random() < 0.05:
            pair[1] = chance.choice(self._retractions)
        if "forget-last" not in pair[1].labels or "this" in words(pair[1].text):
            chance.shuffle(pair)
        if chance.random() < 0.35:
            return replace(statement, sentences=tuple(pair))
        text = pair[0].text.rstrip(".?!") + chance.choice([" ", ", "]) + pair[1].text[0].lower() + pair[1].text[1:]
        self.halves[text] = pair[0].text, pair[1].text
        return replace(statement, sentences=(Sentence(text, pair[0].labels | pair[1].labels),))

    def taken_back(self) -> Example:
        """A request that quotes a statement, and so tells nothing itself."""
        opening, statement = self._chance.choice(self._openings), self._chance.choice(self._statements)
        text, labels, _ = statement.sentences[0]
        if labels & {"task", "advice", "instruction"} or FIRST_PERSON.isdisjoint(words(text)[:1]):
            return self.taken_back()
        text = opening + (text if text.startswith("I") else text[0].lower() + text[1:])
        return replace(statement, sentences=(Sentence(text, labels.difference(KEPT_KINDS) - {"changes"} | {"forget"}),))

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
        if chat.own and example.labels.isdisjoint(NOT_OWN) and chance.random() < 0.12:
            return replace(example, chat=chat._replace(own=(), reply=""))
        if chance.random() < 0.5:
            chat = chat._replace(own=[*(e.text for e in chance.sample(self._plain, chance.randint(1, 2))), *chat.own])
        if chat.own and not chat.reply and chance.random() < 0.8:
            chat = chat._replace(reply=chance.choice(chance.choice([self._replies, _ACKNOWLEDGEMENTS])))
        return replace(example, chat=chat)
