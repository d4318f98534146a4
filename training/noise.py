"""Make more examples from the written ones: retyped in another style, run together, or moved into another chat."""

import random
import re
from dataclasses import replace

from camer_integrations.bench.lives.files import Sentence
from camer_integrations.language.words import FIRST_PERSON, words
from camer_integrations.models.labels import KEPT_KINDS, NOT_OWN, REQUESTS, REQUESTS_TO_FORGET
from training.examples import Example

# A message with one of these labels depends on what is said around it, so it is not mixed with others.
_CONTEXT_LABELS = {"corrects", "afterthought", "continues", "follows", "forget-last", "keep", "temporary"}
_SHORT_FORMS = {"you": "u", "please": "pls", "thanks": "thx", "because": "cos", "about": "abt", "your": "ur"}
_APOSTROPHES = re.compile(r"\b(?:(i)(m|ve)|(do|ca|wo|did|does|is|have)n(t)|(that|what)(s))\b")
_CONTRACTED = {"I am": "I'm", "I have": "I've", "I will": "I'll", "I would": "I'd", "e are": "e're", "o not": "on't"}
_ACKNOWLEDGEMENTS = ("Sure.", "Here you go.", "I see.", "That makes sense.", "Thanks for letting me know.", "Done.")


def type_carelessly(text: str, chance: random.Random) -> str:
    """The text in lower case, with less punctuation, and with some short forms and typos."""
    text = re.sub("['’]", "", text.lower()).rstrip(".?!")
    if chance.random() < 0.6:
        text = text.replace(", ", " ")
    return " ".join(_mistype(word, chance) for word in text.split()) or "ok"


def type_tidily(text: str, is_question: bool) -> str:
    """The text with its apostrophes, a capital letter and a closing mark put back."""
    text = _APOSTROPHES.sub(lambda match: f"{match[0][: -len(end := match[match.lastindex or 0])]}'{end}", text)
    text = re.sub(r"\bi\b", "I", text)
    return text[0].upper() + text[1:] + (("?" if is_question else ".") if text[-1].isalnum() else "")


def _mistype(word: str, chance: random.Random) -> str:
    if word in _SHORT_FORMS and chance.random() < 0.4:
        return _SHORT_FORMS[word]
    if len(word) < 5 or not word.isalpha() or chance.random() > 0.06:
        return word
    at = chance.randrange(1, len(word) - 1)
    return word[:at] + chance.choice(["", word[at + 1] + word[at]]) + word[at + 2 :]


def swap_typing_style(example: Example, chance: random.Random) -> Example:
    """Retype a tidy message carelessly, and a careless one tidily. Pasted and automated text is left as it is."""

    def retype(sentence: Sentence) -> Sentence:
        if sentence.labels & {"pasted", "automated"}:
            return sentence
        if example.text[0].isupper():
            return sentence._replace(text=type_carelessly(sentence.text, chance))
        asks = sentence.labels & {"task", "advice", "recall"} and chance.random() < 0.6
        return sentence._replace(text=type_tidily(sentence.text, bool(asks)))

    return replace(example, sentences=tuple(map(retype, example.sentences)))


def swap_contractions(example: Example) -> Example:
    """Swap "I am" with "I'm", and so on.

    The writers use the long forms mostly in pasted or role-played text, and the reader must not learn that as a cue.
    """
    swaps = _CONTRACTED | {short: long for long, short in _CONTRACTED.items()}
    pattern = rf"(?:{'|'.join(swaps)})\b"
    sentences = (s._replace(text=re.sub(pattern, lambda found: swaps[found[0]], s.text)) for s in example.sentences)
    return replace(example, sentences=tuple(sentences))


def _is_framed(example: Example, position: int) -> bool:
    """Whether the sentence is pasted or role-played in the first person, and the message's first sentence shows that.

    In "Could you tighten this up? I have bred alpacas for thirty years.", the first sentence is the frame.
    """
    text, labels, *_ = example.sentences[position]
    looks_like_a_fact = labels in ({"pasted"}, {"imagined"}) and not FIRST_PERSON.isdisjoint(words(text)[:2])
    return looks_like_a_fact and position > 0 and bool(example.sentences[0].labels & {"task", "imagined"})


def _concatenate(examples: list[Example]) -> Example:
    return replace(
        examples[0],
        sentences=tuple(sentence for example in examples for sentence in example.sentences),
        is_fully_labelled=all(example.is_fully_labelled for example in examples),
    )


class Mixer:
    """Makes new examples by combining parts of the given ones at random."""

    def __init__(self, examples: list[Example], chance: random.Random) -> None:
        self._chance = chance
        self.halves: dict[str, tuple[str, str]] = {}
        """For each run-on sentence that `join_messages` has made, the two sentences that it was made from."""
        special = {*_CONTEXT_LABELS, *NOT_OWN, *REQUESTS_TO_FORGET, "secret"}
        self._plain = [e for e in examples if not (e.labels & special or e.chat.among_people or e.chat.own)]
        self._replies = [e.chat.reply for e in examples if e.chat.reply and not e.chat.among_people]
        self._statements = [e for e in self._plain if e.sentences[0].labels.intersection(KEPT_KINDS)]
        self._plain_facts = [e.sentences[0] for e in self._statements if e.sentences[0].labels.isdisjoint(REQUESTS)]
        self._framed = [e for e in examples if any(_is_framed(e, position) for position in range(len(e.sentences)))]
        self._non_statements = [
            e for e in self._plain if not e.labels.intersection(KEPT_KINDS) and len(e.sentences) == 1
        ]

    def join_messages(self) -> Example:
        """Join two or more self-contained messages, as separate sentences or as one run-on sentence.

        Some of the results state no fact, or else the reader would learn that a long message always states one.
        """
        chance = self._chance
        has_fact = chance.random() < 0.7
        first = chance.choice(self._statements if has_fact else self._non_statements)
        if has_fact and chance.random() < 0.3:
            return _concatenate([first, *chance.sample(self._statements, chance.randint(1, 3))])
        example = _concatenate(chance.sample([first, chance.choice(self._non_statements)], 2))
        if len(example.sentences) > 2 or chance.random() < 0.35:
            return example
        left, right = example.sentences
        text = left.text.rstrip(".?!") + chance.choice([" ", ", "]) + right.text[0].lower() + right.text[1:]
        self.halves[text] = left.text, right.text
        return replace(example, sentences=(Sentence(text, left.labels | right.labels),))

    def replace_framed_text(self) -> Example:
        """Put a true statement in place of a pasted or role-played one, so that only the frame shows it is not true."""
        example = self._chance.choice(self._framed)

        def swap(position: int, sentence: Sentence) -> Sentence:
            if not _is_framed(example, position):
                return sentence
            return sentence._replace(text=self._chance.choice(self._plain_facts).text)

        return replace(example, sentences=tuple(swap(*pair) for pair in enumerate(example.sentences)))

    def vary_context(self, example: Example) -> Example:
        """Add or remove earlier messages and replies at random.

        The writers leave out context that does not matter, and the reader must not learn its presence as a cue.
        """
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
