import threading

import pytest

from stream_app.graph import cores


def stretches_by_thread(count):
    calls = {}
    cores.in_stretches(
        count, lambda part: calls.update({part.indices(count): threading.get_ident()})
    )
    return calls


@pytest.mark.parametrize("count", [0, 1, cores.STRETCH, cores.FEWEST_SHARED + 1])
@pytest.mark.parametrize("usable", [1, 3])
def test_each_item_is_in_one_stretch(monkeypatch, count, usable):
    monkeypatch.setattr(cores, "usable", lambda: usable)
    stretches = sorted(stretches_by_thread(count))
    assert [item for stretch in stretches for item in range(*stretch)] == list(range(count))


def test_a_small_batch_stays_on_the_calling_thread(monkeypatch):
    monkeypatch.setattr(cores, "usable", lambda: 3)
    assert set(stretches_by_thread(cores.FEWEST_SHARED - 1).values()) == {threading.get_ident()}


def test_every_core_works_at_once_and_no_thread_is_left(monkeypatch):
    monkeypatch.setattr(cores, "usable", lambda: 4)
    before = set(threading.enumerate())
    all_working = threading.Barrier(4, timeout=60)
    cores.in_stretches(8 * cores.STRETCH, lambda _: all_working.wait())
    assert set(threading.enumerate()) <= before


def test_a_failure_on_another_thread_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(cores, "usable", lambda: 2)
    with pytest.raises(ZeroDivisionError):
        cores.in_stretches(cores.FEWEST_SHARED, lambda stretch: 1 / stretch.start)
