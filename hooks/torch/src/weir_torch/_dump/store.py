"""Writes a process's dumps into a run directory."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
import struct
import threading
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch

from weir_torch import _process
from weir_torch._dump import elements
from weir_torch._dump.settings import Settings
from weir_torch._dump.summary import Summarizer

_VERSION = 1
_OVERHEAD_BYTES = 1024
"""What is charged for a tensor's header and its line in the index."""


class _Step:
    """A line is added only once its file is whole, so the index is true at any kill."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700)
        self.folder = folder
        self.count = 0
        self.index = _process.create(folder / "index.jsonl")
        self._uses: dict[str, int] = {}
        self._torn = False
        self.append({"version": _VERSION, "pid": os.getpid()})

    def unique(self, name: str) -> str:
        candidate = name
        while candidate in self._uses:
            self._uses[name] += 1
            candidate = f"{name}#{self._uses[name]}"
        self._uses[candidate] = 1
        return candidate

    def append(self, line: Mapping[str, object]) -> None:
        if not self._torn:
            self._torn = True
            _process.write_all(self.index, _json(line) + b"\n")
            self._torn = False


class Store:
    """Safe for many threads. It takes a folder of its rank when it first needs one."""

    def __init__(self, run: Path, settings: Settings) -> None:
        self.settings = settings
        self.step = 1
        self.keeps_step = 1 in settings.steps
        self._run = run
        self._lock = threading.RLock()
        self._summarizer = Summarizer()
        self._folder: Path | None = None
        self._open: _Step | None = None
        self._device = "cpu"
        self._described = False
        self._charged = 0
        self._stopped = False

    def add(self, name: str, tensor: torch.Tensor, details: Mapping[str, object]) -> str | None:
        """Returns its name with any counter, or None if it was not kept."""
        with self._lock, self._stopping_on_failure():
            if not self.keeps_step:
                return None
            step = self._open = self._open or _Step(self._own_folder() / f"step{self.step}")
            size = 0 if self.settings.statistics else tensor.numel() * tensor.element_size()
            self._charged += _OVERHEAD_BYTES + size
            if self._charged > self.settings.limit:
                self.stop(
                    f"dumping stopped at `{name}`, which would pass the limit of "
                    f"{self.settings.limit} bytes; raise --dump-limit, or use --dump-statistics"
                )
                return None
            if tensor.device.type != "cpu":
                self._device = tensor.device.type
            name = step.unique(name)
            line: dict[str, object] = {"order": step.count, "name": name}
            line["dtype"], line["shape"] = elements.type_name(tensor), list(tensor.shape)
            if self.settings.statistics:
                line["statistics"] = self._summarizer.of(tensor)
            else:
                file = f"{step.count:06}-{re.sub(r'[^A-Za-z0-9._-]', '_', name):.100}.safetensors"
                _write_safetensors(step.folder / file, name, tensor, size)
                line["file"] = file
            step.append({**line, **details})
            step.count += 1
            return name
        return None

    def end_step(self) -> None:
        with self._lock:
            with self._stopping_on_failure():
                self._finish({"end": "step"})
            self.step += 1
            self.keeps_step = not self._stopped and self.step in self.settings.steps

    def close(self) -> None:
        with self._lock, self._stopping_on_failure():
            self._stopped, self.keeps_step = True, False
            self._finish({"end": "exit"})

    def stop(self, reason: str) -> None:
        """Marks the open step as unfinished, and keeps no more."""
        with self._lock:
            self._stopped, self.keeps_step = True, False
            _process.say(reason)
            with contextlib.suppress(OSError):
                self._finish({"end": "cut", "reason": reason})

    def abandon(self) -> None:
        """For a forked child, whose lock may be held by a thread that it does not have."""
        self._lock = threading.RLock()
        self._stopped, self.keeps_step = True, False
        if self._open is not None:
            os.close(self._open.index)
            self._open = None

    @contextlib.contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as failure:
            self.stop(f"dumping stopped, since {self._run} cannot be written ({failure.strerror})")

    def _own_folder(self) -> Path:
        rank = self._run / f"rank{_process.place()[0]}"
        numbers = itertools.count(1)
        while self._folder is None:
            number = next(numbers)
            wanted = rank / ("dump" if number == 1 else f"dump{number}")
            _process.make_folders(rank)
            with contextlib.suppress(FileExistsError):
                wanted.mkdir(mode=0o700)
                self._folder = wanted
        return self._folder

    def _finish(self, ending: Mapping[str, object]) -> None:
        step, self._open = self._open, None
        if step is not None:
            try:
                step.append({**ending, "tensors": step.count})
            finally:
                os.close(step.index)
            if not self._described:
                self._described = True
                self._describe()

    def _describe(self) -> None:
        """The first rank's link makes the file; a link never replaces one."""
        info = {"version": _VERSION, "steps": sorted(self.settings.steps)}
        info |= {"ranks": _process.place()[1], "device": self._device}
        info |= {"statistics": self.settings.statistics, "items": {}}
        draft = self._run / f".dump_info-{uuid.uuid4().hex}"
        try:
            with open(_process.create(draft), "wb") as out:
                out.write(_json(info) + b"\n")
            with contextlib.suppress(FileExistsError):
                os.link(draft, self._run / "dump_info.json")
        finally:
            draft.unlink(missing_ok=True)


def _write_safetensors(file: Path, name: str, tensor: torch.Tensor, size: int) -> None:
    kind = elements.type_name(tensor)
    shape = [*tensor.shape, 2] if kind == "complex128" else list(tensor.shape)
    entry = {"dtype": elements.SAFETENSORS_TYPES[kind], "shape": shape, "data_offsets": [0, size]}
    header = _json({name: entry})
    header += b" " * (-len(header) % 8)
    descriptor = _process.create(file)
    try:
        _process.write_all(descriptor, struct.pack("<Q", len(header)) + header)
        for piece in elements.pieces(tensor):
            _process.write_all(descriptor, elements.bytes_of(piece))
    except BaseException:
        file.unlink()
        raise
    finally:
        os.close(descriptor)


def _json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()
