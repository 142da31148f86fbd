"""Tells a rank that leaves because its program ended from one that leaves because it failed."""

from __future__ import annotations

import _sitebuiltins
import os
import sys
from multiprocessing.process import BaseProcess

from weir_torch import _call_stack, _program_errors
from weir_torch._patching import intercept, never_compiled

_has_failed = False

exit_site: list[str] = []
"""Where the program asked to exit. It is empty if the program ran to its end."""


def install() -> None:
    """Python does not tell an exit handler the exit status."""
    intercept(sys, "exit", before=_note_exit)
    intercept(os, "_exit", before=_note_site)
    intercept(_sitebuiltins.Quitter, "__call__", before=_note_quit)
    intercept(BaseProcess, "_bootstrap", after=_note_status)


def reset() -> None:
    global _has_failed, exit_site
    _has_failed, exit_site = False, []


def of_destruction() -> str:
    """A `finally` block also destroys the group while an exception is on its way out."""
    return "error" if _is_failing() else "destroyed"


def of_exit() -> str:
    uncaught = getattr(sys, "last_value", None) is not None
    return "error" if _has_failed or uncaught or _is_failing() else "exit"


def _is_failing() -> bool:
    """After Ctrl-C even a tidy exit is a failure, and `mp.spawn` makes one."""
    if _program_errors.was_interrupted:
        return True
    error = sys.exc_info()[1]
    return error.code not in (0, None) if isinstance(error, SystemExit) else error is not None


@never_compiled
def _note_quit(_: object, code: object = None) -> None:
    """The built-in `exit` and `quit` do not call `sys.exit`."""
    _note_exit(code)


@never_compiled
def _note_exit(status: object = None, *_: object, **__: object) -> None:
    _note_status(status)
    _note_site()


@never_compiled
def _note_site(*_: object, **__: object) -> None:
    global exit_site
    caller = next(_call_stack.caller_frames(), None)
    # A forked child inherits its parent's frames, which `multiprocessing`'s own exit would show.
    if caller is not None and _call_stack.is_user_frame(caller):
        exit_site = _call_stack.frames_from(caller)


@never_compiled
def _note_status(status: object = None, *_: object, **__: object) -> None:
    global _has_failed
    _has_failed = status not in (0, None)
