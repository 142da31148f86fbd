"""Wakes Weir's hook when PyTorch is imported. `weir run` puts this folder first in PYTHONPATH.

Every Python that the command starts runs this, however old, so it keeps to old syntax.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def _wake() -> None:
    from weir_torch import _startup

    _startup.from_environment()


def _end() -> None:
    session = sys.modules.get("weir_torch._session")
    if session is not None:
        session.end_of_process()


def _at_exit(action: "Callable[[], None]") -> None:
    """The first handler to be registered runs last, after all of the program's."""
    imported = "atexit" in sys.modules
    __import__("atexit").register(action)
    if not imported and sys.hexversion >= 0x030A0000:  # from then on the interpreter keeps them
        del sys.modules["atexit"]


def _configure_npu() -> None:
    if os.environ.get("WEIR_TRACE_SOCKET") and os.environ.get("WEIR_TORCH_NO_TRACE") != "1":
        from weir_torch import _npu_settings

        _npu_settings.apply()


def _warn_of_this_python() -> None:
    """Sends a trace by itself, since the hook's package may not even compile here."""
    path = os.environ.get("WEIR_TRACE_SOCKET")
    if not path or sys.modules.get("torch") is None:
        return
    import json
    import socket

    message = "Python " + sys.version.split()[0] + " is older than 3.10, the oldest that Weir "
    message += "supports, so this process's use of PyTorch is neither checked nor dumped"
    events = [
        {"op": "trace", "version": 1, "source": "weir-torch", "pid": os.getpid()},
        {"op": "report", "kind": "not-modelled", "severity": "warning", "message": message},
        {"op": "exit"},
    ]
    try:
        with socket.socket(socket.AF_UNIX) as weir:
            weir.connect(path)
            weir.sendall("".join(json.dumps(event) + "\n" for event in events).encode())
    except OSError:
        print("weir:", message, file=sys.stderr)


def _run_the_users_own() -> None:
    """Imports the sitecustomize that this one hides, which then takes its place."""
    here = os.path.dirname(os.path.abspath(__file__))
    ours = [(place, entry) for place, entry in enumerate(sys.path) if entry == here]
    myself = sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    try:
        __import__(__name__)
    except ImportError as absent:
        if absent.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, myself)
        for place, entry in ours:
            sys.path.insert(place, entry)


if sys.hexversion >= 0x030A0000:
    from weir_torch._imports import before_import, when_imported

    before_import("torch_npu", _configure_npu)
    when_imported("torch", _wake)
    _at_exit(_end)
else:
    _at_exit(_warn_of_this_python)
_run_the_users_own()
