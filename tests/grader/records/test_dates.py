from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from babel.dates import format_date
from hypothesis import given
from hypothesis import strategies as st

from kernellab.errors import KernellabError
from kernellab_grader.records.dates import DateReader, deadline, instant

BERLIN = DateReader(ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize(
    "text",
    [
        "2027-03-16 14:30",
        "2027-03-16T14:30:00",
        "2027-03-16T13:30:00Z",
        "2027-03-16 13:30:00.000000 UTC",
        "2027-03-16 08:30:00 -0500",
        "2027-03-16T19:00+05:30",
        "2027-03-16 14:30 CET",
        "2027/3/16 14:30",
        "3/16/27 2:30 PM",
        "16/03/2027 14:30",
        "16.03.2027 14:30 Uhr",
        "16-Mar-27 14:30",
        "March 16th, 2027 at 2:30\u202fp.m.",
        "46462.6041666667",
        "1805203800",
        "2027-03-16 08:30 America/Chicago",
        "Tuesday, 16 March 2027, 2:30 PM",
        "Dienstag, 16. März 2027, 14:30",
        "mardi 16 mars 2027, 14:30",
        "martes, 16 de marzo de 2027, 14:30",
        "mar, 16 mar 2027, 14:30",
        "terça-feira, 16 mar. 2027, 14:30",
        "wtorek, 16 marca 2027, 14:30",
        "вторник, 16 марта 2027, 14:30",
        "2027年03月16日 星期二 14:30",
        "2027年 03月 16日(火曜日) 14:30",
        "2027년 3월 16일 화요일 오후 2:30",
    ],
)
def test_spellings_of_one_moment(text):
    assert instant(BERLIN.read(text), BERLIN.zone) == datetime(2027, 3, 16, 13, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "language", ["en", "de", "fr", "es", "it", "pt", "nl", "sv", "fi", "pl", "cs", "ru", "tr", "el"]
)
def test_moodles_dates_all_year(language):
    for month in range(1, 13):
        moment = datetime(2027, month, 9, 8, 5, tzinfo=BERLIN.zone)
        assert BERLIN.read(format_date(moment, "EEEE, d MMMM y", language) + ", 08:05") == moment.replace(tzinfo=None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2027 10:00", "--date-order"),
        ("2027-03-16 14:30 CST", "--timezone"),
        ("March 16", "a year"),
        ("27-03-05", "first or last"),
        ("14:30", "a year"),
        ("2027-02-30", "day"),
        ("2027-03-16 25:00", "time of day"),
        ("tomorrow", "Write it like"),
    ],
)
def test_nothing_is_guessed(text, cause):
    with pytest.raises(KernellabError, match=cause):
        BERLIN.read(text)


@given(st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1)), st.sampled_from([None, "dmy", "mdy"]), st.data())
def test_a_date_that_starts_with_its_year_has_one_reading(moment, order, data):
    layout = data.draw(st.sampled_from(["%Y-%m-%d %H:%M:%S", "%Y/%m/%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y.%m.%d %X"]))
    assert DateReader(UTC, order).read(moment.strftime(layout)) == moment.replace(microsecond=0)


def test_one_clear_date_settles_its_column():
    assert BERLIN.for_column(["03/04/2027", "03/25/2027"]).read("03/04/2027 12:00").month == 3
    assert BERLIN.for_column(["03/04/2027", "25/03/2027"]).read("03/04/2027 12:00").month == 4


@pytest.mark.parametrize("text", ["2027-07-01", "2027-07-01 23:59", "July 1, 2027 11:59pm"])
def test_a_deadline_lasts_to_the_end_of_the_day(text):
    assert deadline(BERLIN.read_due(text), BERLIN.zone) == datetime(2027, 7, 1, 21, 59, 59, 999_999, tzinfo=UTC)


@given(st.text("0123456789:/.-+ TZapmMar", max_size=25) | st.text(max_size=20))
def test_any_text_is_a_time_or_a_clear_error(text):
    try:
        assert 1990 <= BERLIN.read(text).year <= 2200
    except KernellabError as error:
        assert "can't read the time" in str(error)
