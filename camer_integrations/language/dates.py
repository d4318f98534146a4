"""Find the days that an English text refers to. General date parsers take too long, and see dates everywhere."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from camer_integrations.language.periods import MONTHS, WEEKDAYS, Period, shifted, whole
from camer_integrations.language.tense import Tense, tense_at

_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # northern hemisphere
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_COUNTS = {word: n for n, word in enumerate(_NUMBERS, 1)} | {"a": 1, "an": 1}
_TOMORROW, _YESTERDAY = r"tomm?orr?ow|tomoz|tomo|tmrw?|tmro|2mor+ow?", r"yesterday|yday"
_DAYS = {
    rf"day before (?:{_YESTERDAY})": -2,
    rf"day after (?:{_TOMORROW})": 2,
    rf"{_YESTERDAY}|last ni(?:ght|te)": -1,
    _TOMORROW: 1,
    r"today|2day|toni(?:ght|te)|this (?:morning|afternoon|evening)": 0,
}
_STEPS = {"last": -1, "this past": -1, "this coming": 1, "this": 0, "next": 1, "nxt": 1}
_SHORT_UNITS = {"wk": "week", "wknd": "weekend", "yr": "year"}
_GRACE = timedelta(30)  # "the deadline is 3 May" may be said a little after it
# A time of day, such as "at 9" or "7:30pm".
HOUR = re.compile(
    r"\b(?:(?:to|at|till?|until) \d\d?(?:[:.]\d\d)?\b(?![ ]?[a-z]{4}|,\d)|\d\d?(?:[:.]\d\d)? ?[ap]m\b)", re.IGNORECASE
)


class Mention(NamedTuple):
    """A phrase that refers to a time, and the days that it means."""

    phrase: str
    period: Period
    relative: bool
    """True if the phrase means nothing without the day on which it was said."""
    rough: bool = False
    """True if the period is only near what was meant, as for "two years ago"."""
    is_sure: bool = True
    """False if it may well mean other days: a season depends on the hemisphere, and a date's year on the tense."""

    def note(self, today: date) -> str | None:
        """A note such as "yesterday = 28 February 2025", or None if the phrase is clear without one."""
        if self.relative or (self.period.first.year != today.year and not re.search(r"\d{4}", self.phrase)):
            return f"{self.phrase} = {'about ' * self.rough}{self.period}"
        return None


class _Phrase(NamedTuple):
    """A matched phrase, with what is needed to resolve it to days."""

    match: re.Match[str]
    today: date
    tense: Tense | None

    def choose(self, periods: Iterable[Period], grace: timedelta = timedelta(0)) -> Period:
        """Choose one occurrence of a recurring period.

        It is the last for the past tense, the next for the future tense, and otherwise the nearest.
        """
        listed, today = list(periods), self.today
        if self.tense == "past":
            return max(period for period in listed if period.first <= today)
        if self.tense == "future":
            return min(period for period in listed if period.last >= today - grace)
        return min(listed, key=lambda period: period.distance(today))


def _weekday_periods(name: str, today: date) -> list[Period]:
    """The named weekday in last week, this week and next week."""
    offset = [day[:3] for day in WEEKDAYS].index(name[:3]) - today.weekday()
    return [shifted("day", offset + weeks * 7, today) for weeks in (-1, 0, 1)]


def _yearly_periods(month: int, months: int, today: date) -> list[Period]:
    """The period of `months` months that starts in `month`, in each year from two years ago to next year."""
    starts = [date(today.year + offset, month, 1) for offset in (-2, -1, 0, 1)]
    return [Period(start, start + relativedelta(months=months, days=-1)) for start in starts]


def _resolve_stepped(found: _Phrase) -> Period:
    """Resolve a phrase such as "last week", "this summer" or "next Friday"."""
    word, today = found.match["step"], found.today
    step, unit = _STEPS[word], _SHORT_UNITS.get(found.match["unit"], found.match["unit"])
    if unit == "weekend":
        periods = [shifted(unit, weeks, today) for weeks in (-1, 0, 1)]
    elif unit in ("week", "month", "year"):
        return shifted(unit, step, today)
    elif unit in _SEASON_STARTS:
        periods = _yearly_periods(_SEASON_STARTS[unit], 3, today)
    else:
        periods = _yearly_periods(MONTHS.index(unit) + 1, 1, today) if unit in MONTHS else _weekday_periods(unit, today)
    is_weekly = len(periods) == 3
    if step < 0:
        return max(period for period in periods if period.last < today)
    if step > 0:  # "next Friday" is next week's
        return periods[-1] if is_weekly and word != "this coming" else min(p for p in periods if p.first > today)
    return found._replace(tense=found.tense or ("future" if is_weekly else None)).choose(periods)


def _resolve_weekday(found: _Phrase) -> Period:
    if found.tense is None and found.match[0].startswith("on"):  # "I swim on Friday" may be a habit
        raise ValueError
    return found._replace(tense=found.tense or "future").choose(_weekday_periods(found.match["unit"], found.today))


def _resolve_weekend(found: _Phrase) -> Period:
    if found.tense != "past":  # "at the weekend" may be a habit
        raise ValueError
    return found.choose(shifted("weekend", weeks, found.today) for weeks in (-1, 0))


def _resolve_counted(found: _Phrase) -> Period:
    """Resolve a phrase such as "two days ago" or "in three weeks"."""
    match, is_ago = found.match, found.match[0].endswith("ago")
    if not is_ago and found.tense != "future" and not match[0].endswith(("time", "now")):  # "I read it in two days"
        raise ValueError
    count = _COUNTS.get(match["count"]) or int(match["count"])
    return shifted(_SHORT_UNITS.get(match["unit"], match["unit"]), -count if is_ago else count, found.today)


def _resolve_day_of_month(found: _Phrase) -> Period:
    """Resolve a phrase such as "on the 14th"."""
    days = (found.today + relativedelta(months=offset, day=int(found.match["day"])) for offset in range(-2, 3))
    return found.choose(Period(day, day) for day in days if day.day == int(found.match["day"]))


def _resolve_calendar(found: _Phrase) -> Period:
    """Resolve a date, month or year that is given by name or number: "3 May", "in March", "in 2019"."""
    parts = found.match.groupdict()
    if not (month := parts.get("month")):
        return whole("year", date(int(parts["year"]), 1, 1))
    number = int(month) if month.isdigit() else [name[:3] for name in MONTHS].index(month[:3]) + 1
    unit, day = "day" if parts.get("day") else "month", int(parts.get("day") or 1)
    if parts["year"]:
        return whole(unit, date(int(parts["year"]), number, day))
    periods = []
    for offset in range(-4, 5) if (number, day) == (2, 29) else (-1, 0, 1):
        with suppress(ValueError):
            periods.append(whole(unit, date(found.today.year + offset, number, day)))
    return found.choose(periods, _GRACE if unit == "day" else timedelta(0))


def _named_day(days: int) -> Callable[[_Phrase], Period]:
    return lambda found: shifted("day", days, found.today)


_MONTH = f"(?P<month>{'|'.join(MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,2}}|{'|'.join(_COUNTS)}) (?P<unit>day|weekend|week|wk|month|year|yr)s?"
_WEEKDAY = f"{'|'.join(WEEKDAYS)}|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun"
_LIST_OF_WEEKDAYS = re.compile(rf"\b(?:{_WEEKDAY})s?(?:[ ,/&+]{{1,3}}(?:and |or )?(?:{_WEEKDAY})s?\b){{2}}")
_UNITS = "|".join(["weekend", "week", "month", "year", *_SHORT_UNITS, _WEEKDAY, *_SEASON_STARTS, *MONTHS])
# Each pattern with the function that resolves it, the most exact first. A function raises ValueError to reject a match.
_FORMS = [
    (re.compile(rf"\b(?:{pattern})\b"), resolve)
    for pattern, resolve in [
        (rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)", _resolve_calendar),
        (rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?", _resolve_calendar),
        (rf"{_MONTH} (?:the )?{_DAY}(?:,? {_YEAR})?", _resolve_calendar),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _resolve_calendar),
        *((spellings, _named_day(days)) for spellings, days in _DAYS.items()),
        (
            rf"(?<!the )(?P<step>{'|'.join(_STEPS)}) (?!may (?:be|not|have|sound|seem))(?P<unit>{_UNITS})",
            _resolve_stepped,
        ),
        (rf"{_COUNT} ago", _resolve_counted),
        (rf"in {_COUNT}(?:'? time| from now)?", _resolve_counted),
        (
            r"(?:on|until|till?|by|for|to) the (?P<day>\d\d?)(?:st|nd|rd|th)(?! (?:floor|time|place|century|grade|of))",
            _resolve_day_of_month,
        ),
        (rf"(?:on|until|till?|by) (?P<unit>{_WEEKDAY})", _resolve_weekday),
        (
            rf"(?<!every )(?<!each )(?<!other )(?<!on )(?<!a )(?<!second )(?P<unit>{'|'.join(WEEKDAYS)})(?! \w+s\b)",
            _resolve_weekday,
        ),
        (r"(?:at|over|on) the weekend", _resolve_weekend),
        (rf"(?:in|during|of|early|late|mid|until|till?) {_MONTH}(?P<year>)", _resolve_calendar),
        (rf"(?:in|during|of) {_YEAR}", _resolve_calendar),
    ]
]
# A quick test that spares most texts the patterns above.
_ANY_FORM = re.compile(
    rf"\d|day|ni[gt]|\b(?:t[om]{{2}}|tmr|last|this|ne?xt|ago|week|wk|year|month|{_WEEKDAY}|{_MONTH})"
)


def find_period(text: str, today: date, tense: Tense | None = None) -> Mention | None:
    """The most exact mention of a time. `tense` is the sentence's as a whole, if that is known."""
    lowered = text.lower().replace("’", "'")
    if not _ANY_FORM.search(lowered):
        return None
    for pattern, resolve in _FORMS:
        if match := pattern.search(lowered):
            with suppress(ValueError):  # the phrase names no definite day, like "31 February" or a habit
                found = _Phrase(match, today, tense_at(lowered, *match.span(), tense))
                period = resolve(found)
                is_rough = resolve is _resolve_counted and match["unit"] not in ("day", "weekend")
                return Mention(
                    match[0], period, resolve is not _resolve_calendar, is_rough, _is_sure(found, resolve, period)
                )
    return None


def _is_sure(found: _Phrase, resolve: Callable[[_Phrase], Period], period: Period) -> bool:
    """Whether the phrase is unlikely to mean any other period than this one."""
    if found.match.groupdict().get("unit") in _SEASON_STARTS:
        return False
    if resolve is _resolve_weekday and _LIST_OF_WEEKDAYS.search(found.match.string):  # mostly a weekly routine
        return False
    if (
        found.tense != "past"
        or period.first != period.last
        or resolve not in (_resolve_calendar, _resolve_day_of_month)
    ):
        return True
    # The past tense may be about making a booking, while the day itself is still ahead. So if the next such day is far
    # nearer than the last one, the date is uncertain.
    coming = resolve(found._replace(tense=None))
    return coming == period or 5 * coming.distance(found.today) > period.distance(found.today)
