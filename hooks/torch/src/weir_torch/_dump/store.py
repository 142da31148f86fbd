"""Writes a process's dumps into a run directory."""

from __future__ import annotations

import contextlib
import json
import os
import re
import struct
import threading
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch

from weir_torch import _process, _program_errors, _rank, _warnings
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
        self.lacks: str | None = None
        """Why a tensor is not in it, if one is not."""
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
        self._described: int | None = None
        """The count of ranks with which it has described the run."""
        self._charged = 0
        self._stopped = False

    def add(self, name: str, tensor: torch.Tensor, details: Mapping[str, object]) -> str | None:
        """Returns its name with any counter, or None if it was not kept."""
        with self._lock, self._stopping_on_failure():
            if not self.keeps_step:
                return None
            step = self._open_step()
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

    def has_steps_left(self) -> bool:
        return not self._stopped and self.step <= max(self.settings.steps)

    def mark_incomplete(self, reason: str) -> None:
        with self._lock, self._stopping_on_failure():
            if self.keeps_step:
                step = self._open_step()
                step.lacks = step.lacks or reason

    def refile(self) -> None:
        """Moves its folder to the first free place under its rank, which may have changed."""
        with self._lock, self._stopping_on_failure():
            if self._folder is None:
                return
            old, self._folder = self._folder, self._claim_folder()
            if self._folder != old:
                old.rename(self._folder)
            if self._open is not None:
                self._open.folder = self._folder / self._open.folder.name
            if self._described not in (None, _rank.place().ranks):
                self._describe()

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
        """Keeps no more, and marks the open step as unfinished, or else the next that is chosen."""
        with self._lock:
            later = [] if self._stopped else [s for s in self.settings.steps if s >= self.step]
            self._stopped, self.keeps_step = True, False
            _process.say(reason)
            if self._open is None and not later:
                return
            try:
                self.step = min(later, default=self.step)
                self._open_step().lacks = reason
                self._finish({})
            except OSError:
                _warnings.warn(reason)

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
            if _program_errors.is_programs(failure):
                raise
            self.stop(f"dumping stopped, since {self._run} cannot be written ({failure.strerror})")

    def _open_step(self) -> _Step:
        if self._open is None:
            self._folder = self._folder or self._claim_folder()
            self._open = _Step(self._folder / f"step{self.step}")
        return self._open

    def _claim_folder(self) -> Path:
        """The first of its rank's that is its own, or that no other process has."""
        rank = self._run / f"rank{_rank.place().rank}"
        _process.make_folders(rank)
        number = 1
        while (wanted := rank / ("dump" if number == 1 else f"dump{number}")) != self._folder:
            with contextlib.suppress(FileExistsError):
                wanted.mkdir(mode=0o700)
                break
            number += 1
        return wanted

    def _finish(self, ending: Mapping[str, object]) -> None:
        step, self._open = self._open, None
        if step is not None:
            if step.lacks is not None:
                ending = {"end": "cut", "reason": step.lacks}
            try:
                step.append({**ending, "tensors": step.count})
            finally:
                os.close(step.index)
            if self._described is None:
                self._describe()

    def _describe(self) -> None:
        """The first rank's link makes the file. Only a corrected count of ranks replaces it."""
        corrects, self._described = self._described is not None, _rank.place().ranks
        info = {"version": _VERSION, "steps": sorted(self.settings.steps)}
        info |= {"ranks": self._described, "device": self._device}
        info |= {"statistics": self.settings.statistics, "items": {}}
        draft = self._run / f".dump_info-{uuid.uuid4().hex}"
        try:
            with open(_process.create(draft), "wb") as out:
                out.write(_json(info) + b"\n")
            with contextlib.suppress(FileExistsError):
                (os.replace if corrects else os.link)(draft, self._run / "dump_info.json")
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
