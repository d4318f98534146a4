"""Give an entry what search needs: its kind, topics, keywords and dates."""

from collections.abc import Sequence
from datetime import date

from camer_integrations.admission import decide
from camer_integrations.admission.statements import EmbeddedEntry
from camer_integrations.language.dates import HOUR, find_period
from camer_integrations.language.periods import Period
from camer_integrations.language.tense import Tense
from camer_integrations.models.loading import Models
from camer_integrations.models.reader import Prediction
from camer_integrations.models.thresholds import Thresholds
from camer_integrations.state.entries import Entry

_TENSE_OF: dict[str, Tense] = {"event": "past", "plan": "future"}


def describe(entries: list[Entry], models: Models, kind: str | None = None) -> list[EmbeddedEntry]:
    """Label and embed entries that do not pass through admission. With no `kind`, the reader picks one for each."""
    versions = []
    readings = models.reader.read_each([entry.full_text for entry in entries])
    for entry, (encoded, prediction) in zip(entries, readings, strict=True):
        entry = with_labels(entry, prediction, models.thresholds)._replace(
            kind=kind or decide.kind_of(prediction, models.thresholds), keywords=sorted(models.keywords(entry.text))
        )
        versions.append(EmbeddedEntry(with_dates(entry), encoded.vector))
    return versions


def with_labels(entry: Entry, prediction: Prediction, thresholds: Thresholds) -> Entry:
    """The entry with its topics, its traits, and the probability that it belongs in the user's profile (`core`)."""
    is_question = prediction.probability("recall") >= 0.5  # "what meds do I list?" is about a core fact, but is none
    may_be_core = decide.is_probably_own(prediction) and not is_question
    return entry._replace(
        topics=decide.topics_of(prediction, thresholds),
        traits=decide.traits_of(prediction, thresholds),
        core=round(prediction.probability("core"), 3) if may_be_core else 0.0,
    )


def with_dates(entry: Entry, text: str | None = None) -> Entry:
    """The entry with the days that its text refers to. If `text` is given, they are read from that instead."""
    today = entry.said.date()
    mention = find_period((text or entry.text)[:2000], today, _TENSE_OF.get(entry.kind))
    mention = mention if mention and mention.is_sure else None
    return entry._replace(
        period=[day.isoformat() for day in mention.period] if mention else None,
        time_note=mention.note(today) if mention else None,
    )


def inherit_day(changed: Sequence[Entry], entry: Entry) -> Entry:
    """Give an entry that names only an hour the day of the plan that it changes: "viewing's been pushed to 2"."""
    today = entry.said_at[:10]
    ahead = [old for old in changed if old.period and old.period[0] == old.period[1] >= today]
    if entry.period or len(ahead) != 1 or not HOUR.search(entry.text):
        return entry
    day = date.fromisoformat((ahead[0].period or "")[0])
    return entry._replace(period=ahead[0].period, time_note=f"on {Period(day, day)}")
