"""The build of a sentence: what its embedding, which follows the topic, says little about."""

import re
from itertools import pairwise

from camer_integrations.language.cues import LASTING
from camer_integrations.language.words import FIRST_PERSON, FUNCTION_WORDS, SECOND_PERSON, identifiers, word_set, words

OWN_HABIT = "!own habit"
_MAX_CHARACTERS = 1000
_SYMBOLS = re.compile(r"[{}\[\]()<>=_|\\/*^#$`;]")
_OBJECT_FORMS = word_set("me us mir mich moi мне")
_POLITE = word_set("please pls plz kindly ok okay now just can could would you bitte por favor")
_COMMANDS = word_set(
    """write give make create generate list explain describe show tell find search look check provide suggest recommend
    translate summarize summarise rewrite revise fix convert calculate compare draft outline plan build design help
    escribe dame haz crea explica sugiere escreva faça crie explique sugira liste écris donne fais crée propose
    schreib schreibe gib mach erstelle erkläre scrivi dammi fai spiega suggerisci напиши дай сделай объясни составь"""
)
_WISH_OR_TROUBLE = word_set(
    """need want wanna i'd please help trying tried getting get got error errors fails failed wrong question asked said
    meant think guess mean understand see hope wonder wondering looking this that it these here you your"""
)
_ASKING = word_set("what what's which who when where why how")


def _shape(word: str) -> str:
    """A function word as it is; of any other, only the form."""
    if word in FUNCTION_WORDS:
        return word
    if not word.isascii():
        return "<other>"
    return next(
        (f"<{end}>" for end in ("ed", "ing", "ly", "s") if word.endswith(end)), "<0>" if word[0].isdigit() else "<w>"
    )


def _person(word: str) -> str | None:
    if word in FIRST_PERSON:
        return "me" if word in _OBJECT_FORMS else "I"
    return "you" if word in SECOND_PERSON else None


def surface_features(text: str) -> set[str]:
    text = text[:_MAX_CHARACTERS]
    tokens = words(text)
    shapes = [_shape(token) for token in tokens]
    persons = list(dict.fromkeys(filter(None, map(_person, tokens))))
    ending = text.rstrip("\"'”) ")[-1:].translate(str.maketrans("？！。：", "?!.:"))
    ending = ending if ending in "?!.:" else "open"
    opening = "".join(_person(token) or ("asking" if token in _ASKING else "") for token in tokens[:1])
    features = {
        *tokens,
        *(f"{left} {right}" for left, right in pairwise(shapes)),
        f"!first {' '.join(tokens[:1])}",
        f"first two {' '.join(tokens[:2])}",
        f"first shape {' '.join(shapes[:1])}",
        f"first shapes {' '.join(shapes[:2])}",
        f"length {min(len(tokens).bit_length(), 5)}",
        f"symbols {min(len(_SYMBOLS.findall(text)), 3)}",
        f"!ending {ending}",
        f"!opening {opening}",
        f"!opening {opening} and ending {ending}",
        f"!persons {' '.join(persons)}",
        *(f"!has {person}" for person in persons),
    }
    if re.search(r"[?？] \S", text):
        features.add("!question then more")
    if next((token for token in tokens if token not in _POLITE), None) in _COMMANDS:
        features |= {"!command", f"!command and persons {' '.join(persons)}"}
    if opening == "I" and ending != "?":
        features.add("!own wish or trouble" if _WISH_OR_TROUBLE.intersection(tokens) else "!own statement")
        is_plain = 2 < len(tokens) < 12 and shapes[1] == "<w>" and not _WISH_OR_TROUBLE.intersection(tokens)
        if is_plain:
            features.add(OWN_HABIT if tokens[0] in ("i", "we") else "!own thing")
    if "I" in persons and identifiers(text):
        features.add("!own identifier")
    if LASTING.is_in(text):
        features |= {"!lasting", f"!lasting and opening {opening} and ending {ending}"}
    return features


def strength(feature: str) -> float:
    """Single words are many and mislead on new topics, so they count for less than the grammar ("!")."""
    return 1.5 if feature.startswith("!") else 0.8
