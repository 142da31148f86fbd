"""Samples the threads of a rank, and writes a `stall` when one has waited for a second."""

from __future__ import annotations

import _thread
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType

from weir_torch import _call_stack
from weir_torch._channel import TraceEvent
from weir_torch._collectives import idle_threads, try_blocks
from weir_torch._collectives.event_writer import EventWriter
from weir_torch._collectives.waits import Wait, WaitTable

_STALL_SECONDS = 1.0
_SAMPLE_SECONDS = 0.25
_MAX_NAME_LENGTH = 100


def thread_name(ident: int) -> str:
    """`threading.current_thread` would add a native thread to `threading.enumerate`."""
    if ident == threading.main_thread().ident:
        return "MainThread"
    thread = threading._active.get(ident)  # type: ignore[attr-defined]
    return str(getattr(thread, "name", ""))[:_MAX_NAME_LENGTH] or f"native-{ident:x}"


class Watchdog:
    """Its thread is unknown to `threading`, so the program neither lists it nor waits for it.

    It never calls into PyTorch: Python ends such a thread at exit by unwinding its stack, which
    aborts the process if that stack has C++ frames.
    """

    def __init__(
        self, writer: EventWriter, waits: WaitTable, on_failure: Callable[[Exception], None]
    ) -> None:
        self._writer = writer
        self._waits = waits
        self._on_failure = on_failure
        self._running: _thread.LockType | None = None
        """Held while the thread is to run. Releasing it ends the thread at once."""
        self._idle_reasons: dict[int, object] = {}
        self._reported: list[TraceEvent] = []

    def start(self) -> None:
        if self._running is None:
            self._running = _thread.allocate_lock()
            self._running.acquire()
            _thread.start_new_thread(self._run, (self._running,))

    def stop(self) -> None:
        running, self._running = self._running, None
        if running is not None:
            running.release()

    def _run(self, running: _thread.LockType) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            while not running.acquire(timeout=_SAMPLE_SECONDS):
                self._sample()
        except Exception as failure:
            self._writer.resume()
            self._on_failure(failure)

    def _sample(self) -> None:
        # Sampling starts early, since a thread is idle only if two samples agree.
        if self._waits.longest_seconds() < _STALL_SECONDS - 2 * _SAMPLE_SECONDS:
            self._idle_reasons = {}
            if self._writer.stalled:
                self._writer.resume()
            return
        version = self._writer.version
        threads = self._describe_threads()
        if self._waits.longest_seconds() < _STALL_SECONDS:
            return
        states = [each | {"site": None} for each in threads]  # a running thread's line is no news
        if states != self._reported or not self._writer.stalled:
            self._reported = states
            self._writer.write_stall(threads, version)

    def _describe_threads(self) -> list[TraceEvent]:
        # A callback leaves this list only once it has frames, so it cannot be missed in between.
        callbacks = self._waits.pending_callbacks()
        frames = sys._current_frames()
        del frames[threading.get_ident()]
        waits = self._waits.current(frames)
        idle = self._find_idle(frames, waits)
        threads = []
        for ident in sorted(frames.keys() | waits.keys()):
            site = _call_stack.frames_from(frames.get(ident))
            if ident in waits and idle_threads.is_native(ident):
                site = site or _call_stack.last_backward_stack
            state: TraceEvent = {"thread": thread_name(ident), "site": site}
            if ident in waits:
                state["waits"] = list(waits[ident].calls)
                state["timed"] = _is_timed(waits[ident], ident, frames.get(ident))
            elif ident in idle:
                state["idle"] = True
            threads.append(state)
        for each in sorted(callbacks, key=lambda callback: list(callback.calls)):
            threads.append({"thread": "callback", "site": each.site, "waits": list(each.calls)})
        if _serves_remote_calls():
            threads.append({"thread": "rpc"})
        return threads

    def _find_idle(self, frames: dict[int, FrameType], waits: dict[int, Wait]) -> set[int]:
        before = self._idle_reasons
        reasons = {ident: idle_threads.idle_reason(frame) for ident, frame in frames.items()}
        self._idle_reasons = {ident: each for ident, each in reasons.items() if each is not None}
        idle = {ident for ident, each in self._idle_reasons.items() if before.get(ident) is each}
        main = threading.main_thread().ident
        if main in idle and idle_threads.may_await_signal(frames[main]):
            idle.remove(main)
        if any(each.in_backward for each in waits.values()):
            caller = idle_threads.caller_of_engine(frames)
            idle |= set() if caller is None else {caller}
        return idle


def _is_timed(wait: Wait, thread: int, top: FrameType | None) -> bool:
    """A short timeout counts only if the process may outlive the error that it raises."""
    if wait.is_timed or not wait.may_time_out:
        return wait.is_timed
    return thread != threading.main_thread().ident or top is None or try_blocks.may_catch(top)


def _serves_remote_calls() -> bool:
    """An RPC agent can run the program's code at any time, on threads that have no frames."""
    return bool(getattr(sys.modules.get("torch.distributed.rpc.api"), "_ALL_WORKER_NAMES", None))
