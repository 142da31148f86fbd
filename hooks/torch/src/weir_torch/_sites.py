"""Finds the frames of the user's own code."""

from __future__ import annotations

import os
import sys
from types import FrameType

import torch

_MOST_FRAMES = 6
_ROOT = os.path.join(os.environ.get("WEIR_TORCH_ROOT") or os.path.abspath(os.curdir), "")
_STANDARD = os.path.join(os.path.dirname(os.__file__), "")
_NOT_THE_USERS = (
    os.path.join(os.path.dirname(torch.__file__), ""),
    os.path.join(os.path.dirname(__file__), ""),
    "<frozen ",
    "<eval_with_key>",
)
_FOREIGN_FOLDERS = ("/torch_npu/", "/torchinductor_")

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


def in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


def _show(file: str) -> str:
    standard = file.startswith(_STANDARD) and "-packages" not in file[len(_STANDARD) :]
    if standard or file.startswith(_NOT_THE_USERS) or any(f in file for f in _FOREIGN_FOLDERS):
        return ""
    path = file if file.startswith("<") else os.path.abspath(file).removeprefix(_ROOT)
    return path.encode(errors="replace").decode()
