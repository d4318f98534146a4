"""Parse a message's time in any common format. An ambiguous time is refused, never guessed."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

from dateutil import parser

DATE_ORDERS = {"dmy": {"dayfirst": True}, "mdy": {}, "ymd": {"yearfirst": True}}

_YEARS = range(1900, 3000)
# The Unix times that are accepted, from 1989 to 2103. The range is narrow enough that a number's size shows its unit,
# and that 202403011000 falls outside it and is read as a date.
_FIRST_SECOND, _LAST_SECOND = 6e8, 4.2e9
_PER_SECOND = (1, 1e3, 1e6, 1e9)  # seconds, milliseconds, microseconds and nanoseconds
_MAX_LENGTH = 100
# Zone names to strip from around an offset: dateutil reads "GMT+2" as two hours behind UTC, and refuses a zone's name
# after its offset.
_AROUND_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|(?<=[+-]\d{4}) (?:\(.*\)|[A-Z]{3,5})$", re.IGNORECASE)
# dateutil takes the missing parts of a date from a default. If these two defaults give different results, a part was
# missing.
_DIFFERING_DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
_ADVICE = "Write it like 2024-03-01T14:30:00+01:00."


def read_time(value: object, order: str | None) -> datetime | None:
    """Parse a time, taking it as UTC if it has no zone.

    The message of a ValueError is written to follow "the time X", as in "the time X could be ...".
    """
    text = "" if value is None or value == 0 else str(value).strip()
    if not text:
        return None
    moment = _from_unix_time(text) or _from_iso(text) or _from_words(text, order)
    if moment.year not in _YEARS:
        raise ValueError(f"is not in the years {_YEARS[0]} to {_YEARS[-1]}.")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _from_unix_time(text: str) -> datetime | None:
    with suppress(ValueError):
        for unit in _PER_SECOND:
            if _FIRST_SECOND <= (seconds := float(text) / unit) < _LAST_SECOND:
                return datetime.fromtimestamp(seconds, UTC)
    return None


def _from_iso(text: str) -> datetime | None:
    with suppress(ValueError):
        return None if text.isdigit() else datetime.fromisoformat(text)
    return None


def _from_words(text: str, order: str | None) -> datetime:
    plain = _AROUND_OFFSET.sub("", text[:_MAX_LENGTH])
    # In a date such as 01/02/2024 the year is last, so "ymd" does not say which number is the day.
    if order == "ymd" and re.match(r"\d+\D\d+\D\d{4}", plain):
        order = None
    orders = ["ymd"] if re.match(r"\d{4}\D|\d{8}", plain) else [order] if order else DATE_ORDERS
    readings = {reading for name in orders if (reading := _parse_in_order(plain, name))}
    if not readings or len(text) > _MAX_LENGTH:
        raise ValueError(f"is not a whole date with a known zone. {_ADVICE}")
    if len(readings) > 1:
        days = " or ".join(sorted(str(reading.date()) for reading in readings))
        raise ValueError(f"could be {days}. Pass --date-order dmy, mdy or ymd.")
    return readings.pop()


def _parse_in_order(text: str, order: str) -> datetime | None:
    """None if dateutil would have to fill in the year, month or day."""
    with suppress(ValueError, ArithmeticError):
        first, second = (
            parser.parse(text, parser.parserinfo(**DATE_ORDERS[order]), default=default, tzinfos=_zone)
            for default in _DIFFERING_DEFAULTS
        )
        return first if first == second else None
    return None


def _zone(name: str | None, offset: int | None) -> timezone:
    if name and offset is None:
        raise ValueError(f"{name} can stand for several zones")
    return timezone(timedelta(seconds=offset or 0))
