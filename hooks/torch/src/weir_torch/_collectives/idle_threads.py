"""Recognizes the threads that can make no collective until another thread gives them work.

Any other thread might still make the call that a peer is waiting for, and so rules out a certain
deadlock. That includes a thread that sleeps, or that waits with a timeout.
"""

from __future__ import annotations

import linecache
import signal
import threading
import traceback
from collections.abc import Mapping
from types import FrameType

_SERVICE_LOOPS = {
    ("tqdm._monitor", "run"),
    ("multiprocessing.resource_sharer", "_serve"),
    ("multiprocessing.pool", "_handle_workers"),
    ("torch.utils.data._utils.pin_memory", "_pin_memory_loop"),
    ("torch._inductor.compile_worker.timer", "check"),
    ("lightning.fabric.strategies.launchers.subprocess_script", "run"),
    ("lightning_fabric.strategies.launchers.subprocess_script", "run"),
}
"""These never run the program's code, and no thread waits for them without a timeout."""

_WRITER_LOOPS = {
    ("multiprocessing.queues", "_feed"),
    ("tensorboard.summary.writer.event_file_writer", "_run"),
    ("tensorboardX.event_file_writer", "run"),
}
"""These write out a queue. While they write, another thread may be waiting for them to finish."""

_RESULT_LOOPS = {
    ("multiprocessing.pool", "_handle_results"): ("cache", None),
    ("concurrent.futures.process", "run"): ("self", "pending_work_items"),
    ("torch._inductor.compile_worker.subproc_pool", "_read_thread"): ("self", "pending_futures"),
}
"""These deliver the results of other processes. Each has the variable that holds what is due."""

_WORKER_LOOPS = {
    ("concurrent.futures.thread", "_worker"),
    ("multiprocessing.pool", "worker"),
    ("multiprocessing.pool", "_handle_tasks"),
}
"""These take tasks from a native queue, which adds no frame."""

_ALWAYS = object()


def idle_reason(top: FrameType) -> object | None:
    """What the thread is idle on, or None if it may be active.

    Two threads that pass work back and forth can both look idle at one instant. So a thread counts
    as idle only if two samples give the same object.
    """
    if _function_of(top) in _WORKER_LOOPS:
        line = linecache.getline(top.f_code.co_filename, top.f_lineno)
        return _ALWAYS if "get(" in line or ".get," in line else None
    frame: FrameType | None = top
    while frame is not None:
        function = _function_of(frame)
        if function in _SERVICE_LOOPS:
            return _ALWAYS
        if function in _WRITER_LOOPS:
            return _ALWAYS if _function_of(top)[1] in ("wait", "select") else None
        if function in _RESULT_LOOPS:
            return _ALWAYS if _is_reading(top) and not _results_due(frame) else None
        frame = frame.f_back
    return _awaited_in_threading(top) if _function_of(top)[0] == "threading" else None


def may_await_signal(main: FrameType) -> bool:
    """Whether the main thread waits for an `Event`, which a handler of the program's may set."""
    if main.f_back is None or _function_of(main.f_back) != ("threading", "wait"):
        return False
    handlers = map(signal.getsignal, signal.valid_signals())
    return any(callable(each) and each is not signal.default_int_handler for each in handlers)


def caller_of_engine(frames: Mapping[int, FrameType]) -> int | None:
    """The thread whose `backward` sleeps while one of autograd's own threads does the work.

    With several passes under way, it is not known which of them that work belongs to.
    """
    callers = [
        ident
        for ident, top in frames.items()
        if not is_native(ident) and any(_is_in_engine(f) for f, _ in traceback.walk_stack(top))
    ]
    return callers[0] if len(callers) == 1 and _is_in_engine(frames[callers[0]]) else None


def is_native(ident: int) -> bool:
    """Whether `threading` did not start the thread, as with autograd's and gloo's."""
    thread = threading._active.get(ident)  # type: ignore[attr-defined]
    return thread is None or isinstance(thread, threading._DummyThread)


def _is_in_engine(frame: FrameType) -> bool:
    return frame.f_code.co_name == "_engine_run_backward"


def _function_of(frame: FrameType) -> tuple[str, str]:
    return frame.f_globals.get("__name__", ""), frame.f_code.co_name


def _is_reading(top: FrameType) -> bool:
    """Whether a thread that delivers results is waiting for one, and not running a callback."""
    return _function_of(top)[1] in ("_recv", "select", "_recv_msg", "_handle_results")


def _results_due(loop: FrameType) -> bool:
    variable, attribute = _RESULT_LOOPS[_function_of(loop)]
    due = loop.f_locals.get(variable, True)
    return bool(due if attribute is None else getattr(due, attribute, True))


def _awaited_in_threading(top: FrameType) -> object | None:
    """Covers `join`, and the conditions behind events, queues, semaphores and futures."""
    if top.f_code.co_name == "_wait_for_tstate_lock" and top.f_back is not None:
        top = top.f_back
    function = top.f_code.co_name
    if function == "_shutdown":
        return _ALWAYS
    variables = top.f_locals if function in ("join", "wait") else {}
    if variables.get("timeout", 0) is not None:
        return None
    if function == "join":
        return variables.get("self")
    waiter: object = variables.get("waiter")
    not_notified = waiter in list(getattr(variables.get("self"), "_waiters", ()))
    return waiter if not_notified else None
