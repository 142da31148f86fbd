"""The oldest releases that the hook supports. An older Python must be able to import this."""

from __future__ import annotations

import re
import sys

import torch

_OLDEST = {"Python": (3, 10), "PyTorch": (2, 4), "torch_npu": (2, 4)}


def release(version: str) -> tuple[int, ...]:
    """The first two numbers of a version such as `2.4.0a0+git1234`."""
    return tuple(map(int, re.findall(r"[0-9]+", version)[:2]))


def too_old(name: str, version: str) -> str | None:
    """Says so, if it is."""
    if not () < release(version) < _OLDEST[name]:
        return None
    oldest = ".".join(map(str, _OLDEST[name]))
    return f"{name} {version} is older than {oldest}, the oldest that Weir supports"


PYTHON_REFUSAL = too_old("Python", sys.version.split()[0])

REFUSAL = PYTHON_REFUSAL or too_old("PyTorch", str(torch.__version__))
"""Why nothing more of the hook may be imported, if that is so."""
