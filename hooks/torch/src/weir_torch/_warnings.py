"""Delivers the hook's warnings to the run's findings, whether or not this process is traced."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable

from weir_torch import _process
from weir_torch._channel import Channel, SocketChannel, not_modelled

trace_sink: Callable[[str], None] | None = None
"""Receives the warnings while a trace is open."""

trace_channel: Channel | None = None
"""Receives the warnings that bring their own call stack, while a trace is open."""

_MAX_SITED_WARNINGS = 1000

_sent: set[str] = set()
_sent_at: set[tuple[str, ...]] = set()


def reaches_run() -> bool:
    """Whether a warning becomes a finding, and is not just printed."""
    return trace_sink is not None or bool(os.environ.get("WEIR_TRACE_SOCKET"))


def warn(message: str) -> None:
    socket = os.environ.get("WEIR_TRACE_SOCKET")
    if trace_sink is not None:
        trace_sink(message)
    elif not socket:
        _process.print_message(message)
    elif message not in _sent:
        _sent.add(message)
        send_as_trace(message, SocketChannel(socket))


def warn_at(message: str, site: list[str]) -> None:
    """Warns of the work of a call that may have returned long ago, once for each line."""
    key = (message, *site[:1])
    if key in _sent_at:
        return
    if len(_sent_at) >= _MAX_SITED_WARNINGS:
        warn(f"more than {_MAX_SITED_WARNINGS:,} things are not modelled; the rest are not listed")
        return
    _sent_at.add(key)
    event, channel = not_modelled(message) | {"site": site}, trace_channel
    if channel is not None:
        channel.add(event)
        channel.flush()
    elif socket := os.environ.get("WEIR_TRACE_SOCKET"):
        channel = SocketChannel(socket)
        channel.add(event)
        channel.close(even_if_empty=True)
    else:
        _process.print_message(": ".join([*site[:1], message]))


def send_as_trace(message: str, channel: Channel) -> None:
    """Sends a complete trace that holds only this warning."""
    channel.add(not_modelled(message))
    channel.close(even_if_empty=True)


def format_failure(failure: Exception, consequence: str) -> str:
    """The warning for an exception in the hook: where it was raised, and what is lost."""
    frame = traceback.extract_tb(failure.__traceback__)[-1]
    first_line = str(failure).partition("\n")[0]
    return (
        f"Weir's hook failed at {os.path.basename(frame.filename)}:{frame.lineno} "
        f"({type(failure).__name__}: {first_line:.200}), {consequence}"
    )
