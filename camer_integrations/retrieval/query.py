"""Read a query: whom and when it asks about, and how personal it is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

from dateutil.relativedelta import relativedelta

from camer_integrations.language.dates import Period, find_period
from camer_integrations.language.words import fold, terms, words
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.features import Chat
from camer_integrations.models.reader import Reading
from camer_integrations.models.stack import Models
from camer_integrations.settings import Settings

_EDGE = 500  # a long message has its request at the start or the end
_LOOKING_BACK = re.compile(
    r"\b(?:used? to|previous(?:ly)?|originally|gr[eo]w up|born|formerly|before I|before\?|when did)", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Query:
    original: str
    text: str
    """With "I" for the names of speakers."""
    vector: Vectors
    foreignness: float
    """How little the embedder makes of its language, from 0 to 1."""
    keywords: frozenset[str]
    terms: list[str]
    reading: Reading
    speaker: str | None
    periods: list[Period]
    looks_back: bool
    """True if it asks how things were, not how they are."""


def read_query(text: str, speakers: Iterable[str], at: datetime, models: Models, settings: Settings) -> Query:
    if len(text) > 2 * _EDGE:
        text = f"{text[:_EDGE]} … {text[-_EDGE:]}"
    named = _named(text, speakers) if settings.ranking == "hybrid" else []
    speaker = named[0] if len(named) == 1 else None
    plain = _in_own_voice(text, named)
    encoded = models.reader.encode_query(plain)
    vector = encoded.vector
    meaning, foreignness = (
        models.calibration.without_language(vector) if settings.ranking == "hybrid" else (vector, 0.0)
    )
    return Query(
        original=text,
        text=plain,
        vector=meaning,
        foreignness=foreignness,
        keywords=models.keywords(plain),
        terms=list(dict.fromkeys(terms(plain))),
        reading=models.reader.read([encoded], Chat())[0],
        speaker=speaker,
        periods=_periods(text, at.date()),
        looks_back=bool(_LOOKING_BACK.search(text)),
    )


def _pattern(name: str) -> str:
    return rf"(?<!\w){re.escape(name)}(?P<owns>['’]s)?(?!\w)"


def _named(text: str, speakers: Iterable[str]) -> list[str]:
    """A capitalised name (Will) must be so in the query too, unless the whole query is in lower case."""
    present = set(words(text.replace("'", " ").replace("’", " ")))
    likely = [name for name in speakers if present.issuperset(words(name)) and fold(name) not in ("user", "assistant")]
    flags = re.IGNORECASE if text.islower() else re.NOFLAG
    return [name for name in likely if re.search(_pattern(name), text, re.IGNORECASE if name.islower() else flags)]


def _in_own_voice(text: str, names: list[str]) -> str:
    """As the speakers would ask it: their memories say "I", and hold their names only where others greet them."""
    for name in names:
        text = re.sub(_pattern(name), lambda match: "my" if match["owns"] else "I", text, flags=re.IGNORECASE)
    return text


def _periods(text: str, today: date) -> list[Period]:
    """A month or day with no year may be the coming one or the past one."""
    mention = find_period(text, today)
    if mention is None:
        return []
    if mention.relative or re.search(r"\d{4}", mention.phrase):
        return [mention.period]
    year = relativedelta(years=-1 if mention.period.first > today else 0)
    past = Period(mention.period.first + year, mention.period.last + year)
    return [past, Period(*(day + relativedelta(years=1) for day in past))]
