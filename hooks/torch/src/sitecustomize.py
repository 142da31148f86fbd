"""Wakes Weir's hook when PyTorch is imported. `weir run` puts this folder first in PYTHONPATH.

Every Python that the command starts runs this, however old, so it keeps to old syntax.
"""

import os
import sys


def _wake() -> None:
    from weir_torch import _session

    _session.start_from_environment()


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
    from weir_torch._imports import expect, when_imported

    expect("torch_npu")  # it imports torch, and so may be only begun when the hook wakes
    when_imported("torch", _wake)
_run_the_users_own()
