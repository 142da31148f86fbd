"""Only a thread that needs another thread of its process to wake it counts as idle."""

import multiprocessing
import sys
import threading
import time

import pytest

from weir_torch._collectives.idle_threads import idle_reason


@pytest.mark.parametrize(("timeout", "is_idle"), [(None, True), (600, False)])
def test_a_waiting_thread_is_idle_only_without_a_timeout_and_until_it_is_notified(timeout, is_idle):
    condition = threading.Condition()

    def wait():
        with condition:
            condition.wait(timeout)

    thread = threading.Thread(target=wait, daemon=True)
    thread.start()
    while not condition._waiters:
        time.sleep(0.01)
    with condition:
        while (top := sys._current_frames()[thread.ident]).f_code.co_name != "wait":
            time.sleep(0.01)
        assert (idle_reason(top) is not None) == is_idle
        condition.notify()
        assert idle_reason(top) is None
    thread.join()


def test_the_feeder_of_a_queue_is_not_idle_while_it_waits_for_another_process():
    """It may then wake a thread that is in `join_thread`."""
    items = multiprocessing.Queue()

    def feeder_in(function):
        while (top := sys._current_frames()[items._thread.ident]).f_code.co_name != function:
            time.sleep(0.01)
        return top

    items.put(bytes(1 << 22))  # more than a pipe holds
    assert idle_reason(feeder_in("_send")) is None
    items.get()
    assert idle_reason(feeder_in("wait")) is not None
    items.close()
    items.join_thread()
