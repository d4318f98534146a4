"""Read a query: what it leans on, whom and when it asks about, and how personal it is."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from dateutil.relativedelta import relativedelta

from camer_integrations.common.messages import Message
from camer_integrations.language.dates import Mention, find_period
from camer_integrations.language.periods import Period
from camer_integrations.language.sentences import sentences
from camer_integrations.language.words import content_stems, fold, speaks_of_self, terms, words
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.features import Chat
from camer_integrations.models.labels import LOOKUPS, REQUESTS, SINGLE_VALUED, TOPIC_LABELS
from camer_integrations.models.loading import Models
from camer_integrations.models.needs import Need
from camer_integrations.models.reader import Encoded, Prediction

EDGE = 500  # characters: a long message has its request at the start or the end
_ENOUGH = 4  # words that carry meaning, for a text to name its subject
_FEW_TERMS = 2
_OWNING = frozenset({"my", "our"})


@dataclass(frozen=True)
class Query:
    original: str
    text: str
    """With "I" for the names of speakers."""
    vector: Vectors
    keywords: frozenset[str]
    terms: list[str]
    prediction: Prediction
    today: date
    foreignness: float = 0.0
    """How little the embedder makes of its language, from 0 to 1."""
    need: Need | None = None
    speaker: str | None = None
    periods: Sequence[Period] = ()
    looks_back: bool = False
    """True if it asks how things were, not how they are."""
    lookup: str | None = None
    """One of `LOOKUPS`, if it is a question of that kind."""
    is_passage: bool = False
    """True for a part from the middle of a long message, which is probably not the speaker's own."""

    @property
    def is_about_a_time(self) -> bool:
        return bool(self.periods) or self.looks_back

    @property
    def asks_something(self) -> bool:
        """False for thanks and small talk."""
        return self.prediction.probability(*REQUESTS) + self.prediction.fact_probability >= 0.5

    @cached_property
    def single_valued_topic(self) -> str | None:
        """The one that it asks about, if any: "Where do I live?" has one answer."""
        topic = self.prediction.likeliest(*(f"@{topic}" for topic in SINGLE_VALUED))
        return topic[1:] if self.prediction.probability(topic) >= 0.5 else None

    @cached_property
    def personal(self) -> float:
        """From 0 for a task whose answer is the same for anyone, to 1."""
        is_pasted = self.is_passage or len(self.text) > 2 * EDGE  # so its "I" is probably someone else
        tells = self.prediction.fact_probability * (0 if is_pasted else 1 if speaks_of_self(self.text) else 0.4)
        tells *= 1 - self.prediction.probability("task") / 2
        impersonal = (1 - self.prediction.probability("advice", "recall")) * (1 - tells)
        if not is_pasted and not _OWNING.isdisjoint(words(self.text)):  # a task may be about "my order" or "our repo"
            impersonal *= 1 - max(self.prediction.probabilities[label] for label in TOPIC_LABELS)
        # "What is happening in June?"
        asks_of_a_time = self.periods and self.asks_something and len(self.terms) <= _FEW_TERMS
        return 1.0 if self.speaker or asks_of_a_time else 1 - impersonal * (1 - self.foreignness) ** 2


def ends_of(text: str) -> str:
    return f"{text[:EDGE]} … {text[-EDGE:]}" if len(text) > 2 * EDGE else text


def read_plainly(text: str, today: date, models: Models) -> Query:
    encoded = models.reader.encode_query(text)
    return Query(text, text, encoded.vector, models.keywords(text), terms(text), _read(encoded, Chat(), models), today)


def read_query(text: str, context: Sequence[Message], speakers: Iterable[str], today: date, models: Models) -> Query:
    named = _named(text, speakers)
    plain = _in_own_voice(text, named)
    encoded = models.reader.encode_query(plain)
    if subject := _subject_followed(encoded, context, models):
        plain = f"{subject} {plain}"
        encoded = models.reader.encode_query(plain)
    vector, foreignness = models.calibration.without_language(encoded.vector)
    mention = find_period(text, today)
    # A memory that says "next week" meant another week.
    sought = plain.lower().replace(mention.phrase, " ") if mention and mention.relative else plain
    prediction = _read(encoded, Chat(), models)
    lookup = prediction.likeliest(*LOOKUPS)
    return Query(
        original=f"{subject} {text}".lstrip(),
        text=plain,
        vector=vector,
        keywords=models.keywords(plain),
        terms=list(dict.fromkeys(terms(sought))),
        prediction=prediction,
        today=today,
        foreignness=foreignness,
        need=None if foreignness or named else models.needs.of(models.calibration.as_text(vector)),
        speaker=named[0] if len(named) == 1 else None,
        periods=_periods(mention, today) if mention else (),
        looks_back=prediction.probability("past") >= models.thresholds.trait,
        lookup=lookup if prediction.probability(lookup) >= models.thresholds.lookup and not named else None,
    )


def _read(encoded: Encoded, chat: Chat, models: Models) -> Prediction:
    return models.reader.read([encoded._replace(vector=models.calibration.as_text(encoded.vector))], chat)[0]


def _subject_followed(query: Encoded, context: Sequence[Message], models: Models) -> str:
    """The earlier words that a follow-up leans on. Nothing, for a query that stands alone or changes the subject."""
    spoken = [message for message in context[-20:] if message.is_spoken]
    own = [ends_of(message.content) for message in spoken if message.role == "user"][-3:]
    reply = spoken[-1].content[-EDGE:] if spoken and spoken[-1].role == "assistant" else ""
    if not spoken:
        return ""
    prediction = _read(query, Chat(own, reply), models)
    is_a_lookup = prediction.probability(*LOOKUPS) >= 0.5
    if is_a_lookup or (content_stems(query.text) and prediction.probability("follows") < models.thresholds.follows):
        return ""
    subject: list[str] = []
    for earlier in (*reversed(own), *sentences(reply)[-1:]):
        if len(content_stems(" ".join(subject))) < _ENOUGH:
            subject.insert(0, earlier)
    return " ".join(subject)[-2 * EDGE :]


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


def _periods(mention: Mention, today: date) -> list[Period]:
    """A month or day with no year may be the coming one or the past one."""
    if mention.rough:
        slack = (mention.period.last - mention.period.first) / 2
        return [Period(mention.period.first - slack, mention.period.last + slack)]
    if mention.relative or re.search(r"\d{4}", mention.phrase):
        return [mention.period]
    year = relativedelta(years=-1 if mention.period.first > today else 0)
    past = Period(mention.period.first + year, mention.period.last + year)
    return [past, Period(*(day + relativedelta(years=1) for day in past))]
