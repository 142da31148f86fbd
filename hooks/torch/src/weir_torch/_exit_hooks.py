"""Detects each way in which a process exits normally, so that any other exit counts as a kill."""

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
from weir_torch._patching import intercept, never_compiled

_STOP_TIMEOUT_SECONDS = 5
_KILL_HANDLED = "_weir_kill_handled"


def on_normal_exit(stop: Callable[[], None]) -> None:
    """Calls `stop` at the normal exits that bypass `atexit`. It may be called more than once."""

    @never_compiled
    def before_exit(status: object = None) -> None:
        # `stop` gets a thread and a timeout: a watchdog or a signal handler may be exiting because
        # another thread is stuck while it holds a lock.
        if status == 0:
            with contextlib.suppress(RuntimeError):  # at shutdown, when `stop` has run already
                stopper = threading.Thread(target=stop, daemon=True)
                stopper.start()
                stopper.join(_STOP_TIMEOUT_SECONDS)

    intercept(os, "_exit", before=before_exit)
    # A forked child of multiprocessing bypasses atexit, even when an exception ends it.
    multiprocessing.util.register_after_fork(stop, _register_finalizer)
    if multiprocessing.parent_process() is not None:
        _register_finalizer(stop)


def on_worker_result(action: Callable[[], None]) -> None:
    """Calls `action` whenever a worker of a pool or a DataLoader sends a result.

    The parent may end such a worker with SIGTERM at any time after that.
    """

    @never_compiled
    def before_send(*_: object, **__: object) -> None:
        target = vars(multiprocessing.current_process()).get("_target")
        in_pool = getattr(target, "__module__", None) == "multiprocessing.pool"
        if in_pool or _process.is_dataloader_worker():
            action()

    intercept(multiprocessing.connection.Connection, "send_bytes", before=before_send)


def on_daemon_killed(action: Callable[[int, int], None]) -> None:
    """Calls `action` with the pid and the signal of a daemon child that was killed unexpectedly.

    A daemon, such as a pool's worker, marks its trace complete early, so only its parent can tell.
    """

    @never_compiled
    def mark_kill_handled(child: BaseProcess) -> None:
        vars(child)[_KILL_HANDLED] = True

    @never_compiled
    def after_join(_: None, child: BaseProcess, *__: object, **___: object) -> None:
        signal_number = -(child.exitcode or 0)
        killed = 0 < signal_number != signal.SIGTERM
        if child.daemon and killed and _KILL_HANDLED not in vars(child):
            mark_kill_handled(child)
            action(child.pid or 0, signal_number)

    intercept(BaseProcess, "kill", before=mark_kill_handled)
    intercept(BaseProcess, "join", after=after_join)


def _register_finalizer(stop: Callable[[], None]) -> None:
    multiprocessing.util.Finalize(None, stop, exitpriority=-100)
