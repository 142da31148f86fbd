"""Finds the frames of the user's own code."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from types import FrameType

import torch

_MOST_FRAMES = 6
_ROOT = os.path.join(os.environ.get("WEIR_TORCH_ROOT") or os.path.abspath(os.curdir), "")
_STANDARD = os.path.join(os.path.dirname(os.__file__), "")
_OWN = os.path.join(os.path.dirname(__file__), "")
_NOT_THE_USERS = (
    os.path.join(os.path.dirname(torch.__file__), ""),
    _OWN,
    "<frozen ",
    "<eval_with_key>",
)
_FROM_INDUCTOR = re.compile(r"/([a-z2-7]{2})/c\1[a-z2-7]{49}\.py$")

_shown: dict[str, str] = {}

last_backward: list[str] = []
"""Where `backward` was called, which is all that autograd's own threads have for a site."""


def here(skip: int = 1) -> list[str]:
    """The user's frames on this thread, innermost first, as `file:line`.

    Looking at a frame is slow, so a caller may say how many of the nearest are not the user's.
    """
    frames: list[str] = []
    frame: FrameType | None = sys._getframe(skip)
    while frame is not None:
        file = frame.f_code.co_filename
        shown = _shown.get(file)
        if shown is None:
            shown = _shown[file] = _show(file)
        if shown:
            frames.append(f"{shown}:{frame.f_lineno}")
            if len(frames) == _MOST_FRAMES:
                break
        frame = frame.f_back
    return last_backward if not frames and in_backward() else frames


def callers() -> Iterator[FrameType]:
    """This thread's frames that are not the hook's, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if not frame.f_code.co_filename.startswith(_OWN):
            yield frame
        frame = frame.f_back


def in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


def _show(file: str) -> str:
    standard = file.startswith(_STANDARD) and "-packages" not in file[len(_STANDARD) :]
    torch_npu = [os.path.join(f, "") for f in getattr(sys.modules.get("torch_npu"), "__path__", ())]
    if standard or file.startswith((*_NOT_THE_USERS, *torch_npu)) or _FROM_INDUCTOR.search(file):
        return ""
    path = file if file.startswith("<") else os.path.abspath(file).removeprefix(_ROOT)
    return path.encode(errors="replace").decode()
