"""Captures the call stack of the user's code, which events and dumps carry as their `site`."""

from __future__ import annotations

import functools
import os
import re
import sys
import weakref
from collections.abc import Iterator
from itertools import islice
from types import CodeType, FrameType

import torch

_MAX_FRAMES = 6
_MAX_LIBRARY_FRAMES = 3
_ROOT = os.path.join(os.environ.get("WEIR_TORCH_ROOT") or os.path.abspath(os.curdir), "")
_STDLIB_FOLDER = os.path.join(os.path.dirname(os.__file__), "")
_HOOK_FOLDER = os.path.join(os.path.dirname(__file__), "")
_TORCH_FOLDER = os.path.join(os.path.dirname(torch.__file__), "")
_HOOK_STARTER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "sitecustomize.py")
_HIDDEN_PREFIXES = (_TORCH_FOLDER, _HOOK_FOLDER, _HOOK_STARTER, "<frozen ", "<eval_with_key>")
_INDUCTOR_FILE = re.compile(r"/([a-z2-7]{2})/c\1[a-z2-7]{49}\.py$")
_HIDDEN_PACKAGES = ("torch_npu", "triton", "pytest", "_pytest", "pluggy")
_LIBRARY_FILE = re.compile(
    r"/(site|dist)-packages/|/transformers_modules/|/diffusers_modules/|/torch/hub/"
    rf"|^{re.escape(os.path.dirname(sys.executable or '?'))}/[^/.]+$"
)
"""Installed packages, the model code that libraries download, and commands such as `accelerate`."""


class _DisplayPaths(dict[str, str]):
    """Caches `_display_path`. A lookup is faster than a call, and each frame needs one."""

    def __missing__(self, file: str) -> str:
        path = self[file] = _display_path(file)
        return path


class _LibraryFiles(dict[str, bool]):
    """Caches whether a file belongs to a library."""

    def __missing__(self, file: str) -> bool:
        found = self[file] = _LIBRARY_FILE.search(file) is not None
        return found


class _CodeLines(dict[int, str]):
    """The `file:line` of each instruction of one function, or "" if its frame is left out.

    Python finds a frame's line by scanning a table, so that is done once for each instruction.
    """

    __slots__ = ("code",)
    code: weakref.ref[CodeType]


_lines_by_code: dict[int, _CodeLines] = {}
"""Keyed by id, since a code object's hash is slow. An entry goes when its code object does."""

_display_paths = _DisplayPaths()
_is_library = _LibraryFiles()

last_backward_stack: list[str] = []
"""The call stack of the last `backward`, for autograd's own threads, which have no user frames."""

_last_backward_frames: tuple[list[str], list[str]] = [], []
"""The same call stack, as `_own_and_library_frames` gives it."""


def note_backward() -> None:
    """Remembers where the program calls `backward`."""
    global last_backward_stack, _last_backward_frames
    last_backward_stack, _last_backward_frames = user_frames(), _own_and_library_frames(1)


def user_frames(skip: int = 1) -> list[str]:
    """The user's frames on this thread, innermost first, as `file:line`.

    Inspecting a frame is slow, so a caller may `skip` the nearest ones if they are the hook's.
    """
    frames: list[str] = []
    frame: FrameType | None = sys._getframe(skip)
    while frame is not None:
        code = frame.f_code
        if _display_paths[code.co_filename]:
            try:
                line = _lines_by_code[id(code)][frame.f_lasti]
            except KeyError:
                line = _cache_line(frame)
            if line:
                frames.append(line)
                if len(frames) == _MAX_FRAMES:
                    break
        frame = frame.f_back
    return frames or (last_backward_stack if in_backward() else _pytorch_frames())


def _cache_line(frame: FrameType) -> str:
    code, line = frame.f_code, frame.f_lineno
    lines = _lines_by_code.get(id(code))
    if lines is None:
        lines = _CodeLines()
        # The callback is all C, since a signal handler's exception would be lost in a Python one.
        lines.code = weakref.ref(code, functools.partial(_lines_by_code.pop, id(code)))
        _lines_by_code[id(code)] = lines
    path = _display_paths[code.co_filename]
    shown = (line != code.co_firstlineno and path != "<string>") or not _is_generated(code)
    text = lines[frame.f_lasti] = f"{path}:{line}" if shown else ""
    return text


def user_first_frames(skip: int = 1, hidden_library: str | None = None) -> list[str]:
    """The program's own frames, innermost first, and then the innermost of the library it called.

    A library's model is so deep that `user_frames` ends before it reaches the program's own code.
    Trace events keep that order even so, since it identifies findings and suppressions match it.
    """
    own, library = _own_and_library_frames(skip + 1)
    if hidden_library is not None:
        library = [frame for frame in library if f"-packages/{hidden_library}/" not in frame]
    if not own and in_backward():
        own, library = _last_backward_frames[0], library or _last_backward_frames[1]
    if not own:
        return library or _pytorch_frames()
    library = library[:_MAX_LIBRARY_FRAMES]
    return own[: _MAX_FRAMES - len(library)] + library


def _own_and_library_frames(skip: int) -> tuple[list[str], list[str]]:
    """The program's own frames, and the libraries' frames that are further in than all of them."""
    return _split_frames(sys._getframe(skip))


def frames_from(top: FrameType | None) -> list[str]:
    """The stack of any thread, given its top frame, in the order of `user_first_frames`."""
    own, library = _split_frames(top)
    library = library[:_MAX_LIBRARY_FRAMES] if own else library
    return own[: _MAX_FRAMES - len(library)] + library


def _split_frames(frame: FrameType | None) -> tuple[list[str], list[str]]:
    own: list[str] = []
    library: list[str] = []
    while frame is not None:
        code = frame.f_code
        file = code.co_filename
        path = _display_paths[file]
        if path:
            # `python -c` has this name, and so does code that a library generates.
            generated = path == "<string>" and frame.f_globals.get("__name__") != "__main__"
            frames = library if generated or _is_library[file] else own
            if frames is own or (not own and len(library) < _MAX_FRAMES):
                line = frame.f_lineno
                if (line != code.co_firstlineno and not generated) or not _is_generated(code):
                    frames.append(f"{path}:{line}")
                    if len(own) == _MAX_FRAMES:
                        break
        frame = frame.f_back
    return own, library


def is_user_frame(frame: FrameType) -> bool:
    """Whether it is the program's or a library's, and not PyTorch's, Python's or the hook's."""
    return bool(_display_paths[frame.f_code.co_filename])


def has_user_frames() -> bool:
    return any(map(is_user_frame, caller_frames()))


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
