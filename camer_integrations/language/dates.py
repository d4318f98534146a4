"""Find the days that an English text refers to. General date parsers take too long, and see dates everywhere."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # northern hemisphere
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_COUNTS = {word: n for n, word in enumerate(_NUMBERS, 1)} | {
    "a": 1,
    "an": 1,
    "a couple of": 2,
    "a couple": 2,
    "a few": 3,
}
_DAYS = {
    "the day before yesterday": -2,
    "the day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "tomorrow": 1,
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
}
_STEPS = {"last": -1, "this past": -1, "this": 0, "next": 1}


class Period(NamedTuple):
    first: date
    last: date

    def __str__(self) -> str:
        first, last = self
        month = f"{MONTHS[first.month - 1].title()} {first.year}"
        if first == last:
            return f"{first.day} {month}"
        if self == _whole("year", first):
            return str(first.year)
        if self == _whole("month", first):
            return month
        return f"{Period(first, first)} to {Period(last, last)}"


class Mention(NamedTuple):
    phrase: str
    period: Period
    relative: bool


def _whole(unit: str, day: date) -> Period:
    """The calendar unit that holds the day."""
    monday = day - timedelta(day.weekday())
    return {
        "day": Period(day, day),
        "week": Period(monday, monday + timedelta(6)),
        "weekend": Period(monday + timedelta(5), monday + timedelta(6)),
        "month": Period(day.replace(day=1), day + relativedelta(day=31)),
        "year": Period(date(day.year, 1, 1), date(day.year, 12, 31)),
    }[unit]


def _shifted(unit: str, steps: int, today: date) -> Period:
    days, months = {"day": (1, 0), "month": (0, 1), "year": (0, 12)}.get(unit, (7, 0))
    return _whole(unit, today + relativedelta(days=days * steps, months=months * steps))


def _yearly(month: int, months: int, step: int, today: date) -> Period:
    """The last one that has ended, the next that has not begun, or the nearest."""
    starts = [date(today.year + offset, month, 1) for offset in (-2, -1, 0, 1)]
    periods = [Period(start, start + relativedelta(months=months, days=-1)) for start in starts]
    if step < 0:
        return max(period for period in periods if period.last < today)
    if step > 0:
        return min(period for period in periods if period.first > today)
    return min(periods, key=lambda period: max(period.first - today, today - period.last))


def _stepped(match: re.Match[str], today: date) -> Period:
    step, unit = _STEPS[match["step"]], match["unit"]
    if unit in WEEKDAYS:
        ahead = (WEEKDAYS.index(unit) - today.weekday()) % 7
        return _shifted("day", {-1: ahead - 7, 0: ahead, 1: ahead or 7}[step], today)
    if unit in _SEASON_STARTS:
        return _yearly(_SEASON_STARTS[unit], 3, step, today)
    if unit in MONTHS:
        return _yearly(MONTHS.index(unit) + 1, 1, step, today)
    return _shifted(unit, step, today)


def _counted(match: re.Match[str], today: date) -> Period:
    count = _COUNTS.get(match["count"]) or int(match["count"])
    return _shifted(match["unit"], -count if match[0].endswith("ago") else count, today)


def _calendar(match: re.Match[str], today: date) -> Period:
    parts = match.groupdict()
    if not (month := parts.get("month")):
        return _whole("year", date(int(parts["year"]), 1, 1))
    number = int(month) if month.isdigit() else [name[:3] for name in MONTHS].index(month[:3]) + 1
    year = int(parts["year"] or today.year)
    return _whole("day" if parts.get("day") else "month", date(year, number, int(parts.get("day") or 1)))


_MONTH = f"(?P<month>{'|'.join(MONTHS)}|jan|feb|apr|jun|jul|aug|sept?|oct|nov|dec)"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,2}}|{'|'.join(_COUNTS)}) (?P<unit>day|weekend|week|month|year)s?"
_UNITS = "|".join(["weekend", "week", "month", "year", *WEEKDAYS, *_SEASON_STARTS, *MONTHS])
_Resolver = Callable[[re.Match[str], date], Period]
_FORMS: list[tuple[re.Pattern[str], _Resolver]] = [
    (re.compile(rf"\b(?:{pattern})\b"), resolve)
    for pattern, resolve in [
        (rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)", _calendar),
        (rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?", _calendar),
        (rf"{_MONTH} (?:the )?{_DAY}(?:,? {_YEAR})?", _calendar),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
        ("|".join(_DAYS), lambda match, today: _shifted("day", _DAYS[match[0]], today)),
        (rf"(?<!the )(?P<step>{'|'.join(_STEPS)}) (?!may (?:be|not|have|sound|seem))(?P<unit>{_UNITS})", _stepped),
        (rf"{_COUNT} ago", _counted),
        (rf"in {_COUNT}(?:'? time| from now)", _counted),
        (rf"(?:in|during|of|early|late|mid) {_MONTH}(?P<year>)", _calendar),
        (rf"(?:in|during|of) {_YEAR}", _calendar),
    ]
]
_ANY_FORM = re.compile(rf"\d|day|night|morrow|last|this|next|ago|time|now|{_MONTH}")


def find_period(text: str, today: date) -> Mention | None:
    """The most exact mention of a time. A day or month with no year falls in the year of `today`."""
    lowered = text.lower()
    if not _ANY_FORM.search(lowered):
        return None
    for pattern, resolve in _FORMS:
        if match := pattern.search(lowered):
            try:
                return Mention(match[0], resolve(match, today), relative=resolve is not _calendar)
            except ValueError:  # "31 February" names no day
                continue
    return None
