"""The oldest releases that the hook supports. An older Python must be able to import this."""

from __future__ import annotations

import re
import sys

import torch

_OLDEST = {"Python": (3, 10), "PyTorch": (2, 4), "torch_npu": (2, 4)}


def major_minor(version: str) -> tuple[int, ...]:
    """The first two numbers of a version such as `2.4.0a0+git1234`."""
    return tuple(map(int, re.findall(r"[0-9]+", version)[:2]))


def too_old_reason(name: str, version: str) -> str | None:
    """A message if the version is older than the oldest supported one, and otherwise None."""
    if not () < major_minor(version) < _OLDEST[name]:
        return None
    oldest = ".".join(map(str, _OLDEST[name]))
    return f"{name} {version} is older than {oldest}, the oldest that Weir supports"


UNSUPPORTED_PYTHON_REASON = too_old_reason("Python", sys.version.split()[0])

UNSUPPORTED_REASON = UNSUPPORTED_PYTHON_REASON or too_old_reason("PyTorch", str(torch.__version__))
"""Why the rest of the hook must not be imported, or None if it may be."""
