"""Analyse a query: which earlier messages it follows up, whom and when it asks about, and how personal it is."""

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

EDGE = 500  # characters kept from each end of a long message, since that is where its request usually is
_MIN_SUBJECT_WORDS = 4  # a text with this many content words is taken to name its subject
_FEW_TERMS = 2  # a query with a date and at most this many terms asks about little but that date
_POSSESSIVES = frozenset({"my", "our"})


@dataclass(frozen=True)
class Query:
    """A query, with everything that the models and rules have worked out about it."""

    original: str
    """The text with speakers' names left in, for the reranker."""
    text: str
    """The text that is embedded. Speakers' names are replaced by "I" or "my"."""
    vector: Vectors
    keywords: frozenset[str]
    terms: list[str]
    prediction: Prediction
    today: date
    foreignness: float = 0.0
    """From 0 to 1: how much of the embedding only reflects a language that the embedder does not understand."""
    need: Need | None = None
    """What the request must take into account without naming it, as a recipe must an allergy."""
    speaker: str | None = None
    """The speaker whom the query names, if it names exactly one."""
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
        """The topic asked about, if a person has only one value for it at a time, as in "Where do I live?"."""
        topic = self.prediction.likeliest(*(f"@{topic}" for topic in SINGLE_VALUED))
        return topic[1:] if self.prediction.probability(topic) >= 0.5 else None

    @cached_property
    def personal(self) -> float:
        """How much the answer depends on who asks: from 0 for a task whose answer is the same for anyone, to 1."""
        # In pasted text, "I" is probably someone other than the user.
        is_pasted = self.is_passage or len(self.text) > 2 * EDGE
        states_own_fact = self.prediction.fact_probability * (
            0 if is_pasted else 1 if speaks_of_self(self.text) else 0.4
        )
        states_own_fact *= 1 - self.prediction.probability("task") / 2
        impersonal = (1 - self.prediction.probability("advice", "recall")) * (1 - states_own_fact)
        if not is_pasted and not _POSSESSIVES.isdisjoint(
            words(self.text)
        ):  # a task may be about "my order" or "our repo"
            impersonal *= 1 - max(self.prediction.probabilities[label] for label in TOPIC_LABELS)
        # A question that is little more than a date, such as "What is happening in June?", is about the user's life.
        asks_about_a_time = self.periods and self.asks_something and len(self.terms) <= _FEW_TERMS
        return 1.0 if self.speaker or asks_about_a_time else 1 - impersonal * (1 - self.foreignness) ** 2


def keep_ends(text: str) -> str:
    """The start and end of a long text, or the whole of a short one."""
    return f"{text[:EDGE]} … {text[-EDGE:]}" if len(text) > 2 * EDGE else text


def read_plainly(text: str, today: date, models: Models) -> Query:
    """Build a query from the text alone, ignoring the chat, speakers and dates. The paper preset uses this."""
    encoded = models.reader.encode_query(text)
    return Query(
        text, text, encoded.vector, models.keywords(text), terms(text), _predict_labels(encoded, Chat(), models), today
    )


def read_query(text: str, context: Sequence[Message], speakers: Iterable[str], today: date, models: Models) -> Query:
    """Build a query, resolving follow-ups against `context`, names against `speakers` and dates against `today`."""
    named = _find_named_speakers(text, speakers)
    rewritten = _to_first_person(text, named)
    encoded = models.reader.encode_query(rewritten)
    if subject := _find_earlier_subject(encoded, context, models):
        rewritten = f"{subject} {rewritten}"
        encoded = models.reader.encode_query(rewritten)
    vector, foreignness = models.calibration.without_language(encoded.vector)
    mention = find_period(text, today)
    # Leave a relative date out of the search terms: a memory that says "next week" meant a different week.
    keyword_text = rewritten.lower().replace(mention.phrase, " ") if mention and mention.relative else rewritten
    prediction = _predict_labels(encoded, Chat(), models)
    lookup = prediction.likeliest(*LOOKUPS)
    return Query(
        original=f"{subject} {text}".lstrip(),
        text=rewritten,
        vector=vector,
        keywords=models.keywords(rewritten),
        terms=list(dict.fromkeys(terms(keyword_text))),
        prediction=prediction,
        today=today,
        foreignness=foreignness,
        need=None if foreignness or named else models.needs.of(models.calibration.as_text(vector)),
        speaker=named[0] if len(named) == 1 else None,
        periods=_possible_periods(mention, today) if mention else (),
        looks_back=prediction.probability("past") >= models.thresholds.trait,
        lookup=lookup if prediction.probability(lookup) >= models.thresholds.lookup and not named else None,
    )


def _predict_labels(encoded: Encoded, chat: Chat, models: Models) -> Prediction:
    return models.reader.read([encoded._replace(vector=models.calibration.as_text(encoded.vector))], chat)[0]


def _find_earlier_subject(query: Encoded, context: Sequence[Message], models: Models) -> str:
    """The earlier text that gives a follow-up, such as "And for two?", its subject.

    It is empty if the query stands alone or changes the subject.
    """
    spoken = [message for message in context[-20:] if message.is_spoken]
    user_texts = [keep_ends(message.content) for message in spoken if message.role == "user"][-3:]
    reply = spoken[-1].content[-EDGE:] if spoken and spoken[-1].role == "assistant" else ""
    if not spoken:
        return ""
    prediction = _predict_labels(query, Chat(user_texts, reply), models)
    is_a_lookup = prediction.probability(*LOOKUPS) >= 0.5
    if is_a_lookup or (content_stems(query.text) and prediction.probability("follows") < models.thresholds.follows):
        return ""
    subject: list[str] = []
    for earlier in (*reversed(user_texts), *sentences(reply)[-1:]):
        if len(content_stems(" ".join(subject))) < _MIN_SUBJECT_WORDS:
            subject.insert(0, earlier)
    return " ".join(subject)[-2 * EDGE :]


def _name_pattern(name: str) -> str:
    return rf"(?<!\w){re.escape(name)}(?P<owns>['’]s)?(?!\w)"


def _find_named_speakers(text: str, speakers: Iterable[str]) -> list[str]:
    """The speakers whom the text names.

    A capitalised name must be capitalised in the text too, so that "will" is not taken for Will. A text that is all in
    lower case is exempt.
    """
    text_words = set(words(text.replace("'", " ").replace("’", " ")))
    candidates = [
        name for name in speakers if text_words.issuperset(words(name)) and fold(name) not in ("user", "assistant")
    ]
    flags = re.IGNORECASE if text.islower() else re.NOFLAG
    return [
        name for name in candidates if re.search(_name_pattern(name), text, re.IGNORECASE if name.islower() else flags)
    ]


def _to_first_person(text: str, names: list[str]) -> str:
    """Replace the names by "I" or "my", so that "Ana's job" becomes "my job".

    Speakers say "I" in their own memories. Their names occur mostly where someone else greets them.
    """
    for name in names:
        text = re.sub(_name_pattern(name), lambda match: "my" if match["owns"] else "I", text, flags=re.IGNORECASE)
    return text


def _possible_periods(mention: Mention, today: date) -> list[Period]:
    """The spans of days that a date phrase may mean.

    A rough phrase ("two years ago") is widened. A month or day with no year gives both the last one and the next.
    """
    if mention.rough:
        slack = (mention.period.last - mention.period.first) / 2
        return [Period(mention.period.first - slack, mention.period.last + slack)]
    if mention.relative or re.search(r"\d{4}", mention.phrase):
        return [mention.period]
    year = relativedelta(years=-1 if mention.period.first > today else 0)
    past = Period(mention.period.first + year, mention.period.last + year)
    return [past, Period(*(day + relativedelta(years=1) for day in past))]
