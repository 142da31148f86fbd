"""Starts Weir's hook when PyTorch is imported. `weir run` puts this folder first in PYTHONPATH.

Every Python that the command starts runs this file, however old it is, so the syntax stays old.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def _start_hook() -> None:
    from weir_torch import _startup

    _startup.from_environment()


def _stop_hook() -> None:
    tasks = sys.modules.get("weir_torch._virtual.tasks")
    if tasks is not None:
        tasks.finish()
    session = sys.modules.get("weir_torch._session")
    if session is not None:
        session.end_of_process()


def _register_at_exit(action: "Callable[[], None]") -> None:
    """Registers an exit handler. It is the first, so it runs after all of the program's."""
    imported = "atexit" in sys.modules
    __import__("atexit").register(action)
    if not imported and sys.hexversion >= 0x030A0000:  # since 3.10, handlers outlive the module
        del sys.modules["atexit"]


def _configure_npu() -> None:
    if os.environ.get("WEIR_TRACE_SOCKET") and os.environ.get("WEIR_TORCH_NO_TRACE") != "1":
        from weir_torch import _npu_environment

        _npu_environment.apply()


def _warn_unsupported_python() -> None:
    """Sends a trace of one warning directly, since the package may not compile on this Python."""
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
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(path)
            connection.sendall("".join(json.dumps(event) + "\n" for event in events).encode())
    except OSError:
        print("weir:", message, file=sys.stderr)


def _import_user_sitecustomize() -> None:
    """Imports the sitecustomize that this one shadows, which then replaces it in `sys.modules`."""
    here = os.path.dirname(os.path.abspath(__file__))
    our_entries = [(index, entry) for index, entry in enumerate(sys.path) if entry == here]
    this_module = sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this_module)
        for index, entry in our_entries:
            sys.path.insert(index, entry)


if sys.hexversion >= 0x030A0000:
    from weir_torch._import_hooks import after_import, before_import

    before_import("torch_npu", _configure_npu)
    after_import("torch", _start_hook)
    _register_at_exit(_stop_hook)
else:
    _register_at_exit(_warn_unsupported_python)
_import_user_sitecustomize()
