"""The keywords that CAMeR's gate compares: by TF-IDF unless another extractor is chosen."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

from camer_integrations.errors import InputError, ModelError, needs_extra
from camer_integrations.language.words import FUNCTION_WORDS, content_stems, stem, words
from camer_integrations.models.embedders import Embedder
from camer_integrations.models.shipped import samples

Extractor = Callable[[str], Iterable[str]]

_EXTRACTOR_NAMES = ("tf-idf", "yake", "keybert")
_MAX_KEYWORDS = 5  # keywords for each text
_COMMON_RARITY = 0.7  # the rarity of a word that occurs in about one sentence of 200
_MAX_CHARACTERS = 1000


class Keywords:
    """Extracts a text's keywords. It tries a chain of extractors, and uses the first that finds anything."""

    def __init__(self, choice: Any, embedder: Embedder) -> None:
        self._chain: list[Extractor] = [_tf_idf]
        if choice in ("yake", "keybert") and find_spec("yake"):  # CAMeR's order: KeyBERT, YAKE, TF-IDF
            self._chain.insert(0, _yake())
        if choice == "keybert":
            self._chain.insert(0, _keybert(embedder))
        elif choice not in _EXTRACTOR_NAMES:
            self._chain.insert(0, _adapt_extractor(choice))

    def __call__(self, text: str) -> frozenset[str]:
        for extract in self._chain:
            try:
                found = frozenset(word for phrase in extract(text[:_MAX_CHARACTERS]) for word in words(phrase))
            except Exception as error:
                raise ModelError(f"The keyword extractor failed with {type(error).__name__}; see the cause.") from error
            if found:
                return found
        return frozenset()


def check_choice(choice: Any) -> None:
    if choice not in _EXTRACTOR_NAMES and not hasattr(choice, "extract_keywords") and not callable(choice):
        raise InputError(
            "keywords must be 'tf-idf', 'yake', 'keybert', an object with extract_keywords(text), or a function from "
            f"a text to its keywords, not {choice!r:.60}."
        )
    if choice == "yake":
        _yake()  # so that a missing extra is reported when the Camer is made


def _adapt_extractor(extractor: Any) -> Extractor:
    """Adapt a function, or an object with `extract_keywords`. Either may return phrases or (phrase, score) pairs."""
    extract = getattr(extractor, "extract_keywords", extractor)
    return lambda text: [found if isinstance(found, str) else found[0] for found in extract(text)]


def _yake() -> Extractor:
    with needs_extra("yake"):
        import yake

    # dedup_lim=1.0 turns off YAKE's slow search for near-duplicates, which is not worth it for single words.
    extractor, lock = yake.KeywordExtractor(n=1, top=_MAX_KEYWORDS, dedup_lim=1.0), threading.Lock()

    def extract(text: str) -> Iterable[str]:
        plain = (word.removesuffix("'s") for word in words(text))
        candidates = {word for word in plain if len(word) > 2 and word.isalpha() and word not in extractor.stopword_set}
        if len(candidates) <= _MAX_KEYWORDS:  # YAKE would take them all, after a millisecond spent on their order
            return candidates
        with lock:  # the extractor keeps caches
            return [keyword for keyword, _ in extractor.extract_keywords(text)]

    return extract


def _keybert(embedder: Embedder) -> Extractor:
    with needs_extra("paper"):
        from keybert import KeyBERT
        from keybert.backend import BaseEmbedder

    backend = BaseEmbedder()
    backend.embed = lambda documents, verbose=False: embedder.embed([str(document) for document in documents])
    return _adapt_extractor(KeyBERT(backend))


@cache
def _document_frequencies() -> tuple[Counter[str], int]:
    """How many sample sentences contain each stem, and how many sentences there are.

    The shipped samples are the corpus, so a text's keywords never depend on what else is stored.
    """
    sentences = samples()
    return Counter(word for text in sentences for word in set(content_stems(text))), len(sentences)


@lru_cache(maxsize=20_000)
def rarity(word_stem: str) -> float:
    """The stem's inverse document frequency, from 0 (in every sample sentence) to 1 (in none)."""
    frequencies, total = _document_frequencies()
    return 1 - math.log1p(frequencies[word_stem]) / math.log1p(total)


def is_common(word_stem: str) -> bool:
    return rarity(word_stem) < _COMMON_RARITY


def _tf_idf(text: str) -> list[str]:
    counts = Counter(word.removesuffix("'s") for word in words(text) if word not in FUNCTION_WORDS)
    if len(counts) <= _MAX_KEYWORDS:
        return list(counts)
    return sorted(counts, key=lambda word: -counts[word] * rarity(stem(word)))[:_MAX_KEYWORDS]
