from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inkmatch.media.values import AmbiguousValue, read_value, readings, spell


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-23",
        "2024/2/23",
        "2024:02:23 10:00:00",
        "2024-02-23T23:10:00+05:30",
        "23/02/2024",
        "2/23/2024 4:05 PM",
        "23.2.2024",
        "23 Feb 2024",
        "23-FEB-2024",
        "Friday, February 23rd, 2024",
    ],
)
def test_a_date_in_any_spelling(text):
    assert read_value(text) == date(2024, 2, 23)


@pytest.mark.parametrize(
    "text",
    ["-1234.5", "-1234,5", "-1,234.5", "-1.234,5", "\u22121\xa0234,5", "-1'234.5", "-1.2345e3"],
)
def test_a_number_in_any_spelling(text):
    assert read_value(text) == -1234.5


@pytest.mark.parametrize("text", ["", "NA", "nan", "24/118", "1.2.3", "31/02/2024", "1e999", "-"])
def test_text_is_neither(text):
    assert read_value(text) is None


@pytest.mark.parametrize(
    ("text", "fix"), [("01/02/2024", "2024-01-02 or 2024-02-01"), ("1,234", "1.2340 or 1234")]
)
def test_an_ambiguous_value_is_named_with_its_fix(text, fix):
    with pytest.raises(AmbiguousValue, match=f"'{text}' .* write {fix}"):
        read_value(text)


@settings(derandomize=True)
@given(st.dates() | st.integers(-(10**9), 10**9).map(lambda number: number / 1000))
def test_the_suggested_spelling_has_one_reading(value):
    assert readings(spell(value)) == (value,)


@settings(derandomize=True)
@given(st.text("0123456789.,-/: e²٣", max_size=14))
def test_any_text_has_at_most_two_readings_of_one_type(text):
    assert len(readings(text)) <= 2
    assert len(set(map(type, readings(text)))) <= 1
