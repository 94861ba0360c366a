import threading
from concurrent.futures import ThreadPoolExecutor

from app.core.lazy import Remembering, lazy


def test_two_threads_compute_one_property_of_two_objects_at_once():
    both = threading.Barrier(2, timeout=30)

    class Meeting:
        @lazy
        def place(self):
            return both.wait()

    meetings = [Meeting(), Meeting()]
    with ThreadPoolExecutor(2) as pool:
        places = list(pool.map(lambda one: one.place, meetings))
    assert sorted(places) == [0, 1]
    assert [one.place for one in meetings] == places


def test_a_result_is_computed_once_for_each_object():
    asked, (first, second) = [], (Remembering(), Remembering())
    for one in (first, second, first):
        one.once(asked.append)
    assert asked == [first, second]
