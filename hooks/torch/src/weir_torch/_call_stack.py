"""Captures the call stack of the user's own code, which a trace event carries as its `site`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from itertools import islice
from types import CodeType, FrameType

import torch

_MAX_FRAMES = 6
_ROOT = os.path.join(os.environ.get("WEIR_TORCH_ROOT") or os.path.abspath(os.curdir), "")
_STDLIB_FOLDER = os.path.join(os.path.dirname(os.__file__), "")
_HOOK_FOLDER = os.path.join(os.path.dirname(__file__), "")
_TORCH_FOLDER = os.path.join(os.path.dirname(torch.__file__), "")
_HOOK_STARTER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "sitecustomize.py")
_HIDDEN_PREFIXES = (_TORCH_FOLDER, _HOOK_FOLDER, _HOOK_STARTER, "<frozen ", "<eval_with_key>")
_INDUCTOR_FILE = re.compile(r"/([a-z2-7]{2})/c\1[a-z2-7]{49}\.py$")
_HIDDEN_PACKAGES = ("torch_npu", "triton", "pytest", "_pytest", "pluggy")


class _DisplayPaths(dict[str, str]):
    """Caches `_display_path`. A lookup is faster than a call, and each frame needs one."""

    def __missing__(self, file: str) -> str:
        path = self[file] = _display_path(file)
        return path


_display_paths = _DisplayPaths()

last_backward_stack: list[str] = []
"""The call stack of the last `backward`, for autograd's own threads, which have no user frames."""


def user_frames(skip: int = 1) -> list[str]:
    """The user's frames on this thread, innermost first, as `file:line`.

    Inspecting a frame is slow, so a caller may `skip` the nearest ones if they are the hook's.
    """
    frames: list[str] = []
    frame: FrameType | None = sys._getframe(skip)
    while frame is not None:
        code = frame.f_code
        path = _display_paths[code.co_filename]
        if path:
            line = frame.f_lineno
            if (line != code.co_firstlineno and path != "<string>") or not _is_generated(code):
                frames.append(f"{path}:{line}")
                if len(frames) == _MAX_FRAMES:
                    break
        frame = frame.f_back
    return frames or (last_backward_stack if in_backward() else _pytorch_frames())


def has_user_frames() -> bool:
    return any(_display_paths[frame.f_code.co_filename] for frame in caller_frames())


def _pytorch_frames() -> list[str]:
    """The call stack of a thread that runs only PyTorch's code, as checkpointing's threads do."""
    frames = (each for each in caller_frames() if each.f_code.co_filename.startswith(_TORCH_FOLDER))
    return [f"{each.f_code.co_filename}:{each.f_lineno}" for each in islice(frames, _MAX_FRAMES)]


def caller_frames() -> Iterator[FrameType]:
    """This thread's frames outside the hook, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if not frame.f_code.co_filename.startswith(_HOOK_FOLDER):
            yield frame
        frame = frame.f_back


def in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


def _is_generated(code: CodeType) -> bool:
    """Whether it is a launcher that Inductor wrote, or a function that Dynamo rewrote.

    Such a function calls its compiled graph from the line of its `def`, where no wait could go.
    """
    is_launcher = code.co_filename == "<string>" and code.co_name == "launcher"
    return is_launcher or any(name.startswith("__compiled_fn") for name in code.co_names)


def _display_path(file: str) -> str:
    """A file's path as a finding shows it, or "" if the file's frames are hidden."""
    in_stdlib = file.startswith(_STDLIB_FOLDER) and "-packages" not in file[len(_STDLIB_FOLDER) :]
    packages = [
        os.path.join(folder, "")
        for name in _HIDDEN_PACKAGES
        for folder in getattr(sys.modules.get(name), "__path__", ())
    ]
    if in_stdlib or file.startswith((*_HIDDEN_PREFIXES, *packages)) or _INDUCTOR_FILE.search(file):
        return ""
    path = file if file.startswith("<") else os.path.abspath(file).removeprefix(_ROOT)
    return path.encode(errors="replace").decode()
