"""Spans of days, and the calendar's units."""

from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Period(NamedTuple):
    first: date
    last: date

    def __str__(self) -> str:
        first, last = self
        month = f"{MONTHS[first.month - 1].title()} {first.year}"
        if first == last:
            return f"{first.day} {month}"
        if self == whole("year", first):
            return str(first.year)
        if self == whole("month", first):
            return month
        if whole("month", first) == whole("month", last):
            return f"{first.day} to {last.day} {month}"
        start = str(Period(first, first))
        return f"{start.removesuffix(f' {last.year}')} to {Period(last, last)}"

    def distance(self, day: date) -> timedelta:
        return max(self.first - day, day - self.last, timedelta(0))


def whole(unit: str, day: date) -> Period:
    """The "day", "week", "month" or "year" that contains the day, or the "weekend" of its week."""
    monday = day - timedelta(day.weekday())
    if unit == "month":
        return Period(day.replace(day=1), day + relativedelta(day=31))
    if unit == "year":
        return Period(date(day.year, 1, 1), date(day.year, 12, 31))
    return (
        Period(day, day)
        if unit == "day"
        else Period(monday + timedelta(5 * (unit == "weekend")), monday + timedelta(6))
    )


def shifted(unit: str, steps: int, today: date) -> Period:
    """The calendar unit that is `steps` units from today's: ("month", -1) gives the whole of last month."""
    days, months = {"day": (1, 0), "month": (0, 1), "year": (0, 12)}.get(unit, (7, 0))
    return whole(unit, today + relativedelta(days=days * steps, months=months * steps))
