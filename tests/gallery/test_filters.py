from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inkmatch import Filter, UsageError


@pytest.mark.parametrize(
    ("typed", "stored", "verdict"),
    [
        ("Body Location = left  arm", "LEFT ARM", True),
        ("location=arm", "left arm", False),
        ("location~arm,leg", "TAT L ARM", True),
        ("class=animal,plant", "OBJECT; PLANT", True),
        ("class!=animal,plant", "OBJECT; PLANT", False),
        ("class!=animal", "PLANT", True),
        ("name=Smith, John", "Smith, John", True),
        ('name="Smith, John"', "Jones, John", False),
        ('name="Smith, John"', "smith, john", True),
        ("colour=red", "BLACK, RED", True),
        ("badge=007", "7", False),
        ("id=12345678901234567890", "12345678901234567891", False),
        ("age=20", "20.0", True),
        ("age=20,30", "30", True),
        ("height=1.8", "1,80", True),
        ("age=9..10", "10", True),
        ("age=..10", "11", False),
        ("age!=9..10", "11", True),
        ("age>9", "10", True),
        ("age<10", "10", False),
        ("age>9", "unknown", None),
        ("age>9", "2020-01-01", None),
        ("booked=2024-02-03", "3 Feb 2024", True),
        ("booked=Feb 3, 2024", "2024-02-03", True),
        ("booked<=2024-02-03", "2024-02-03T23:10", True),
        ("booked=2020..2021", "2021-12-31", True),
        ("booked>2021", "2021-12-31", False),
        ("booked>=2024-02-03", "20240203", True),
        ("booked>2024-02-03", "20240203", False),
        ("booked=20240101..20240202", "3 Feb 2024", False),
        ("booked>2024-02-03", "20241303", None),
        ("born>=1980-06-01", "1980", True),
        ("born>=1980-06-01", "1979", False),
        ("booked>=2024-02-01", "01/02/2024", True),
        ("booked<2024-02-01", "01/02/2024", True),
    ],
)
def test_verdicts(typed, stored, verdict):
    assert Filter.parse(typed).admits(stored) is verdict


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("age", "cannot be read"),
        ("=3", "cannot be read"),
        ("age=", "cannot be read"),
        ("age=>3", "cannot be read"),
        ("age>old", "neither a number nor a date"),
        ("age=40..30", "lesser to a greater"),
        ("booked>01/02/2024", "two ways"),
    ],
)
def test_a_faulty_filter_names_its_fault(typed, cause):
    with pytest.raises(UsageError, match=cause):
        Filter.parse(typed)


@given(st.lists(st.integers(-999, 999), min_size=3, max_size=3))
def test_a_range_holds_its_ends_and_what_lies_between(numbers):
    value, *ends = numbers
    low, high = sorted(ends)
    assert Filter.parse(f"n={low}..{high}").admits(str(value)) is (low <= value <= high)


@given(st.text("ab01 .,;-/=<>~!", max_size=12), st.text("ab01 .,;-/", max_size=12))
def test_any_text_is_a_filter_or_is_refused(typed, stored):
    with suppress(UsageError):
        condition = Filter.parse("f" + typed)
        assert Filter.parse(str(condition)) == condition
        assert condition.admits(stored) in (True, False, None)
