from datetime import UTC, datetime

import pytest

import replygraph
from replygraph.times import elapsed_seconds


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("2024-07-01T12:00:00Z", "2024-07-01T12:00:00Z"),
        ("2024-07-01T12:00:00+02:00", "2024-07-01T12:00:00+02:00"),
        ("2024-07-01 12:00", "2024-07-01T12:00:00"),
        ("9:05", "09:05:00"),
        (50.42, 50.42),
        (0, 0),
        (1719835200, "2024-07-01T12:00:00Z"),
        (1719835200000, "2024-07-01T12:00:00Z"),
        ("1719835200.5", "2024-07-01T12:00:00.500000Z"),
        (datetime(2024, 7, 1, 12, tzinfo=UTC), "2024-07-01T12:00:00Z"),
        (datetime(2024, 7, 1, 12), "2024-07-01T12:00:00"),
    ],
)
def test_a_time_has_one_written_form(given, written):
    messages = replygraph.read([{"text": "", "time": given}, {"text": "", "time": written}])
    assert [message.time for message in messages] == [written, written]


@pytest.mark.parametrize("given", ["yesterday", "01/02/2024", "25:00", True, 1e30, [1], -1e300])
def test_what_is_not_a_time_is_refused(given):
    with pytest.raises(replygraph.ReplyGraphError, match="is not a time"):
        replygraph.read([], since=given)


@pytest.mark.parametrize(
    ("before", "after", "seconds"),
    [
        ("23:59:00", "00:01:00", 120),
        ("12:59:00", "01:00:00", 60),
        ("10:00:30", "10:00:00", -30),
        ("22:00:00", "08:00:00", 36000),
        ("2024-07-01T12:00:00Z", "2024-07-01T14:00:10+02:00", 10),
    ],
)
def test_seconds_pass_across_midnight_twelve_hour_clocks_and_zones(before, after, seconds):
    assert elapsed_seconds([before, None, after])[::2] == [0, seconds]
