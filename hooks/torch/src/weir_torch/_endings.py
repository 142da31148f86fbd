"""Notices each way in which a process ends normally, so that the rest can be taken for kills."""

from __future__ import annotations

import contextlib
import multiprocessing.connection
import multiprocessing.util
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from weir_torch import _process
from weir_torch._patching import never_compiled, surround

_PATIENCE_SECONDS = 5
_ACCOUNTED_FOR = "_weir_accounted_for"


def at_normal_end(stop: Callable[[], None]) -> None:
    """Covers the ends that pass `atexit` by. `stop` may be called more than once."""

    @never_compiled
    def before_exit(status: object = None) -> None:
        # A watchdog or a signal handler may be leaving because a thread is stuck with a lock.
        if status == 0:
            with contextlib.suppress(RuntimeError):  # the interpreter is going, and has stopped it
                stopping = threading.Thread(target=stop, daemon=True)
                stopping.start()
                stopping.join(_PATIENCE_SECONDS)

    surround(os, "_exit", before=before_exit)
    # A forked child of multiprocessing leaves past atexit, even when an exception ends it.
    multiprocessing.util.register_after_fork(stop, _finalize_with)
    if multiprocessing.parent_process() is not None:
        _finalize_with(stop)


def when_worker_delivers(action: Callable[[], None]) -> None:
    """A pool or a DataLoader ends its workers by SIGTERM, at any time after a result."""

    @never_compiled
    def sending(*_: object, **__: object) -> None:
        target = vars(multiprocessing.current_process()).get("_target")
        if getattr(target, "__module__", None) == "multiprocessing.pool" or _process.loads_data():
            action()

    surround(multiprocessing.connection.Connection, "send_bytes", before=sending)


def when_daemon_is_killed(action: Callable[[int, int], None]) -> None:
    """Gives a child's id and the signal. A pool's workers are daemons, whose traces cannot tell."""

    @never_compiled
    def accounted_for(child: BaseProcess) -> None:
        vars(child)[_ACCOUNTED_FOR] = True

    @never_compiled
    def joined(_: None, child: BaseProcess, *__: object, **___: object) -> None:
        number = -(child.exitcode or 0)
        if child.daemon and 0 < number != signal.SIGTERM and _ACCOUNTED_FOR not in vars(child):
            accounted_for(child)
            action(child.pid or 0, number)

    surround(BaseProcess, "kill", before=accounted_for)
    surround(BaseProcess, "join", after=joined)


def _finalize_with(stop: Callable[[], None]) -> None:
    multiprocessing.util.Finalize(None, stop, exitpriority=-100)
