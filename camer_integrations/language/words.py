"""Split text into words and search terms, in any script."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\u0e00-\u0e7f"
_MARKS = "\u0900-\u0963\u0966-\u0dff"  # Indic vowel signs are not \w, and would split their words
_WORD = re.compile(rf"[{_CJK}]|(?:[^\W_{_CJK}]|[{_MARKS}])+(?:'[a-z]+)?")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z]+)?")
_CJK_PAIR = re.compile(rf"(?=([{_CJK}]{{2}}))")
# A possible identifier, such as "ab-1234". It counts as one if it has a `_CODE_SIGN` and is not an `_ORDINARY_NUMBER`.
_CODE = re.compile(r"[a-z0-9]+(?:[-_./@:#][a-z0-9]+)*")
_CODE_SIGN = re.compile(r"[\d_@]")
_ORDINARY_NUMBER = re.compile(r"\d{1,4}(?:st|nd|rd|th|s|am|pm|k)?|\d+[.:-]\d\d?(?:am|pm)?|\d{1,3}-[a-z-]+")
_NUMBER = re.compile(r"([0-9]+)[.,:]?")
# A past verb that opens a sentence without its "I": "Just moved to Leeds".
_SUBJECT_DROPPED = re.compile(r"(?:just |finally )?(?:were|got|had|been|went|bought|\w+[a-df-z]ed) ", re.IGNORECASE)
_CAPITALISED = re.compile(r"(?<=[\w,;] )[\"(]?([^\W\d_a-z][^\W_]+)")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The English first-person words and negations, each of which goes into two of the sets below.
_I = "i i'm im i've ive i'd i'll me my mine myself we we're we've we'd we'll us our ours"
_NOT = """no not never none neither nor without cannot can't cant don't dont doesn't doesnt didn't didnt won't wont
    isn't isnt aren't wasn't weren't haven't hasn't wouldn't shouldn't couldn't"""
FIRST_PERSON = word_set(
    f"""{_I} ich mein meine meinen meinem meiner mir mich wir unser unsere je j'ai mon ma mes moi nous notre
    yo mi mis soy tengo estoy eu meu minha sou tenho io mio mia sono ik mijn jestem mam mój moja benim
    я меня мне мой моя мои мы 我 私 僕 저 제 내 أنا मैं मेरा मेरी मुझे"""
)
SECOND_PERSON = word_set("you you're you've you'd you'll your yours yourself u ur ya")
NEGATIONS = word_set(f"{_NOT} nicht kein keine keinen nie pas jamais nunca não non niet geen не нет 不 没 别 안 못")
ENGLISH_FUNCTION_WORDS = SECOND_PERSON | word_set(
    f"""{_I} {_NOT} a an the and or but so if as than then that this these those there here of to in on at by for with
    from about into over up out is am are was were be been being do does did done have has had having will would can
    could should shall may might must he she it they him her them his hers its their it's that's there's he's
    she's they're what what's which who whom whose when where why how some any all also just very really too
    please btw fyi oh well yes yeah ok okay"""
)
FUNCTION_WORDS = (
    ENGLISH_FUNCTION_WORDS
    | FIRST_PERSON
    | NEGATIONS
    | word_set(
        """der die das ein eine und ist bin el la los las un una de que y en es le les du et est o os um uma e il di het
        een и в на 的 了 是 在 吗 は の を に で す ま が"""
    )
)

# By script. Languages in the Latin script cannot be told apart word by word, so they get the English stemmer.
_LANGUAGES = {"LATIN": "english", "CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_stemmers = {script: Stemmer.Stemmer(language, 0) for script, language in _LANGUAGES.items()}
_stemmer_lock = threading.Lock()


def fold(text: str) -> str:
    """Lower-case the text, and normalise variants such as full-width letters and curly apostrophes."""
    if text.isascii():
        return text.lower()
    # Normalise in pieces, because a long run of combining accents takes quadratic time.
    pieces = (text[i : i + 500] for i in range(0, len(text), 500))
    return "".join(unicodedata.normalize("NFKC", piece) for piece in pieces).casefold().replace("’", "'")


def words(text: str) -> list[str]:
    """The words in lower case. In scripts that have no spaces, each character counts as a word."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(fold(text))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    script = unicodedata.name(word[0], "").partition(" ")[0]
    if script == "LATIN" and not word.isascii():
        word = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))  # people leave accents out
    with _stemmer_lock:
        return str(_stemmers.get(script, _stemmers["LATIN"]).stemWord(word))


def content_stems(text: str) -> list[str]:
    return [stem(word) for word in words(text) if word not in FUNCTION_WORDS]


def identifiers(text: str) -> list[str]:
    """Order numbers, email addresses and the like. Each gets a "#" prefix, so that only an exact match finds it."""
    if not _CODE_SIGN.search(text):
        return []
    codes = _CODE.findall(fold(text))
    return [f"#{c}" for c in codes if len(c) > 3 and _CODE_SIGN.search(c) and not _ORDINARY_NUMBER.fullmatch(c)]


def terms(text: str) -> list[str]:
    """The terms that keyword search matches on: stems, identifiers, and character pairs in scripts without spaces."""
    # A shortcut for speed. When an index is loaded word by word, the commonest kind of unseen word is a number.
    if number := _NUMBER.fullmatch(text):
        return [number[1], f"#{number[1]}"] if len(number[1]) > 4 else [number[1]]
    found = content_stems(text) + identifiers(text)
    return found if text.isascii() else found + _CJK_PAIR.findall(text)


def speaks_of_self(text: str) -> bool:
    """Whether the text has an "I", "my" or "we". A "me", as in "tell me", says nothing about the speaker.

    A text also counts if it opens with a verb whose "I" was dropped ("got a dog"), or with "were" typed for "we're".
    """
    return bool(_SUBJECT_DROPPED.match(text)) or any(w in FIRST_PERSON and w not in ("me", "us") for w in words(text))


def proper_names(text: str) -> set[str]:
    """Capitalised words that do not start a sentence, in lower case."""
    return {fold(word) for word in _CAPITALISED.findall(text) if word[0].isupper()}
