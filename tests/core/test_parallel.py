import threading

import pytest

from app.core.parallel import CORES, LONG_SIGNAL, on_all_cores


def test_results_keep_their_order_and_calls_nest():
    def row(number):
        return on_all_cores(lambda other: number * other, range(5), LONG_SIGNAL)

    assert on_all_cores(row, range(40), LONG_SIGNAL) == [[one * other for other in range(5)] for one in range(40)]


def test_two_items_are_worked_on_at_once():
    both = threading.Barrier(2, timeout=30)
    assert sorted(on_all_cores(lambda _: both.wait(), "ab", LONG_SIGNAL)) == [0, 1]


def test_short_signals_stay_in_the_callers_thread():
    assert set(on_all_cores(lambda _: threading.get_ident(), range(50), LONG_SIGNAL - 1)) == {threading.get_ident()}


def test_the_first_items_error_is_raised_though_a_later_one_fails_sooner():
    begun, failed = threading.Event(), threading.Event()

    def work(number):
        if number == 0:
            assert begun.wait(30)
            return
        if number == 1:
            begun.set()
            assert failed.wait(30)
        failed.set()
        raise ValueError(number)

    with pytest.raises(ValueError, match="1"):
        on_all_cores(work, range(4), LONG_SIGNAL)


def test_a_caller_does_not_wait_for_busy_helpers():
    begun, over = threading.Semaphore(0), threading.Event()

    def hold(_):
        begun.release()
        over.wait(30)

    other = threading.Thread(target=on_all_cores, args=(hold, range(16), LONG_SIGNAL))
    other.start()
    assert all(begun.acquire(timeout=30) for _ in range(2))
    assert on_all_cores(lambda _: over.is_set(), range(3), LONG_SIGNAL) == [False] * 3
    over.set()
    other.join()


def test_no_helper_is_called_while_other_callers_fill_the_cores():
    inside, over = threading.Barrier(CORES, timeout=30), threading.Event()

    def hold(_):
        inside.wait()
        over.wait(30)

    def thread_of(_):
        over.wait(0.01)  # A helper would have time to begin.
        return threading.get_ident()

    others = [threading.Thread(target=on_all_cores, args=(hold, "a", LONG_SIGNAL)) for _ in range(CORES - 1)]
    for other in others:
        other.start()
    inside.wait()
    threads = set(on_all_cores(thread_of, range(4), LONG_SIGNAL))
    over.set()
    for other in others:
        other.join()
    assert threads == {threading.get_ident()}
