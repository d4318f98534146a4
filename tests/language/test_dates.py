from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camer_integrations.language.dates import find_period

WEDNESDAY = date(2025, 3, 5)


@pytest.mark.parametrize(
    ("phrase", "days"),
    [
        ("yesterday", "4 March 2025"),
        ("the day after tomorrow", "7 March 2025"),
        ("last week", "24 February to 2 March 2025"),
        ("last weekend", "1 to 2 March 2025"),
        ("last Wednesday", "26 February 2025"),
        ("next Friday", "14 March 2025"),
        ("next month", "April 2025"),
        ("two years ago", "2023"),
        ("3 days ago", "2 March 2025"),
        ("last summer", "1 June to 31 August 2024"),
        ("last May", "May 2024"),
        ("in May", "May 2024"),
        ("on May 3rd, 2021", "3 May 2021"),
        ("on 3 May", "3 May 2024"),
        ("2021-05-03", "3 May 2021"),
        ("in 1999", "1999"),
    ],
)
def test_a_phrase_is_resolved(phrase, days):
    assert str(find_period(f"We met {phrase}.", WEDNESDAY).period) == days


@pytest.mark.parametrize("text", ["I may go.", "This may be so.", "the last week of term", "31 February", "I own 2000"])
def test_other_words_are_no_date(text):
    assert find_period(text, WEDNESDAY) is None


@given(st.dates(date(1000, 1, 1), date(8999, 12, 31)), st.sampled_from(["week", "month", "winter", "monday", "july"]))
def test_last_is_over_and_next_has_not_begun(today, unit):
    assert find_period(f"last {unit}", today).period.last < today < find_period(f"next {unit}", today).period.first


@pytest.mark.parametrize(
    ("text", "today", "note"),
    [
        ("my wedding is on 9 January", date(2025, 12, 10), "9 january = 9 January 2026"),
        ("I went hiking this weekend", date(2025, 3, 3), "this weekend = 1 to 2 March 2025"),
        ("im going hiking this weekend", date(2025, 3, 3), "this weekend = 8 to 9 March 2025"),
        ("ive got the dentist tmrw", WEDNESDAY, "tmrw = 6 March 2025"),
        ("my sister is coming this sat", WEDNESDAY, "this sat = 8 March 2025"),
        ("I moved here two years ago", WEDNESDAY, "two years ago = about 2023"),
        ("I moved here a few years ago", WEDNESDAY, None),
        ("they pushed it to the 21st", WEDNESDAY, "to the 21st = 21 March 2025"),
        ("I swim every Friday", WEDNESDAY, None),
    ],
)
def test_a_date_follows_the_tense_and_is_no_more_exact_than_it_was_said(text, today, note):
    mention = find_period(text, today)
    assert (mention and mention.note(today)) == note
