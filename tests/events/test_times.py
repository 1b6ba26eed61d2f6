import numpy as np
import pytest

from stream_app.errors import EventError, InputError
from stream_app.events import seconds
from stream_app.events.migrations import event_from_0_2
from stream_app.inputs.files.arrow import from_texts
from stream_app.inputs.files.rows import Rows
from stream_app.inputs.files.times import read_times
from stream_app.inputs.records.fields import read_time

EVENING = 1710365400  # 2024-03-13T21:30Z


def column(*texts):
    return read_times(Rows(str, np.arange(len(texts)), {0: from_texts(texts)}), 0).tolist()


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-13 21:30:00 UTC",
        "2024-03-13 22:30:00 +0100 CET",
        "13/03/2024 21:30",
        "13.03.2024 21.30.00",
        "13-MAR-24 09.30.00.000000 PM",
        "13-MAR-24 10.30.00.000000000 PM +01:00",
        "13MAR2024:21:30:00",
        "13/Mar/2024:22:30:00 +0100",
        "2024-03-13-21.30.00.000000",
        "Mar 13 2024  9:30:00:000PM",
        "Wed Mar 13 2024 22:30:00 GMT+0100 (Central European Standard Time)",
        "20240313213000",
        "202403132130.0",
        20240313213000,
        EVENING * 1000,
    ],
)
def test_a_time_means_the_same_in_an_event_a_record_and_a_column(time):
    assert [seconds(time), read_time(time), *column(str(time))] == [EVENING] * 3


def test_a_time_that_was_read_is_not_read_again_as_a_date():
    assert [seconds(time) for time in column("5", "20240301")] == [5, 20240301]


def test_units_may_mix_among_recent_times_but_not_in_a_count_from_some_start():
    assert column(str(EVENING), f"{EVENING}000", "20240313") == [EVENING] * 2 + [
        seconds("2024-03-13")
    ]
    assert column("5000", "200000000000") == [5, 2e8]


def test_a_time_with_two_readings_is_refused():
    with pytest.raises(EventError, match="one way only"):
        seconds("01/03/2024")
    with pytest.raises(InputError, match="day number"):
        column("45356", "2024-03-22")


@pytest.mark.parametrize("time", ["20260301", 20260301])
def test_a_time_that_0_2_stored_keeps_its_meaning(time):
    assert seconds(event_from_0_2({"time": time})["time"]) == 20260301
    assert event_from_0_2({"time": "1 March 2026"}) == {}
