"""Gets the hook's warnings into the run's findings, whether or not this process is traced."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable

from weir_torch import _process
from weir_torch._trace.channel import Channel, SocketChannel, not_modelled

into_trace: Callable[[str], None] | None = None
"""Takes them while there is a trace."""

_sent: set[str] = set()


def warn(message: str) -> None:
    socket = os.environ.get("WEIR_TRACE_SOCKET")
    if into_trace is not None:
        into_trace(message)
    elif not socket:
        _process.say(message)
    elif message not in _sent:
        _sent.add(message)
        send_alone(message, SocketChannel(socket))


def send_alone(message: str, channel: Channel) -> None:
    """Makes a whole trace of one warning."""
    channel.add(not_modelled(message))
    channel.close(even_if_empty=True)


def of_fault(fault: Exception, consequence: str) -> str:
    place = traceback.extract_tb(fault.__traceback__)[-1]
    first_line = str(fault).partition("\n")[0]
    return (
        f"Weir's hook failed at {os.path.basename(place.filename)}:{place.lineno} "
        f"({type(fault).__name__}: {first_line:.200}), {consequence}"
    )
