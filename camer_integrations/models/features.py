"""The surface of a sentence: what its embedding, which follows the topic, says little about."""

import re

from camer_integrations.language.words import FIRST_PERSON, SECOND_PERSON, fold, words

_MAX_WORDS = 60
_SYMBOLS = re.compile(r"[{}\[\]()<>=_|\\/*^#$`;]")


def surface_features(text: str) -> set[str]:
    tokens = words(text[:1000])[:_MAX_WORDS]
    persons = ["I" if token in FIRST_PERSON else "you" for token in tokens if token in FIRST_PERSON | SECOND_PERSON]
    ending = fold(text[-3:]).rstrip("\"') ")[-1:]
    features = {
        *tokens,
        f"first {' '.join(tokens[:1])}",
        f"first two {' '.join(tokens[:2])}",
        f"length {min(len(tokens).bit_length(), 5)}",
        f"ending {ending if ending in '?!.:' else 'open'}",
        f"symbols {min(len(_SYMBOLS.findall(text[:1000])), 3)}",
        f"persons {' '.join(dict.fromkeys(persons))}",
        *(f"has {person}" for person in persons),
    }
    if tokens and tokens[0] in FIRST_PERSON:
        features.add("opens with I")
    if re.search(r"[?？] \S", text):
        features.add("question then more")
    return features
