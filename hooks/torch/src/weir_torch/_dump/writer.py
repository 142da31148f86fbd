"""Writes a process's dumps into a run directory."""

from __future__ import annotations

import contextlib
import os
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from weir_torch import _private_files, _process, _program_errors, _rank, _shake, _warnings
from weir_torch._dump import host_copy
from weir_torch._dump.checksum import Checksum
from weir_torch._dump.parallel.layout import Layout
from weir_torch._dump.parallel.whole_sums import share_of
from weir_torch._dump.settings import DumpSettings
from weir_torch._dump.size_budget import SizeBudget
from weir_torch._dump.snapshots import Backlog, Snapshot
from weir_torch._dump.step_folder import VERSION, StepFolder, to_json
from weir_torch._dump.tensor_files import TensorFiles
from weir_torch._dump.tensor_statistics import Summarizer, Widener
from weir_torch._dump.unobserved import unobserved

_MAX_INDEX_BYTES = 1000 << 20
"""Weir reads an index of up to 1 GiB. The margin is for lines that are still to be written."""


class _Entry(NamedTuple):
    """A tensor's place in its step, and what is known of it before its values are read."""

    order: int
    name: str
    details: Mapping[str, object]
    layout: Layout | None
    summarize: bool


class DumpWriter:
    """Writes the selected steps. It is thread-safe, and creates its folder at first use."""

    def __init__(self, run: Path, settings: DumpSettings) -> None:
        self.settings = settings
        self.step = 1
        self.step_selected = 1 in settings.steps
        self.describe_step: Callable[[], Mapping[str, object] | None] = lambda: None
        """Gives the set-up of the step that is ending."""
        self._run = run
        self._lock = threading.RLock()
        self._widener = Widener()
        self._summarizer = Summarizer(self._widener)
        self._backlog = Backlog()
        self._folder: Path | None = None
        self._current_step: StepFolder | None = None
        self._device = "cpu"
        self._written_world_size: int | None = None
        """The world size that this writer put in dump_info.json, once it has written that."""
        self._budget = SizeBudget(settings)
        self._stopped = False

    def add(
        self,
        name: str,
        tensor: torch.Tensor,
        details: Mapping[str, object],
        layout: Layout | None = None,
        postpone: Callable[[Callable[[], None]], None] | None = None,
    ) -> str | None:
        """Writes a tensor. Returns its name with any `#n` suffix, or None if it was left out.

        Call it inside `unobserved`. If the values are not ready, `postpone` is given the function
        that reads them, to call before the step ends.
        """
        with self._lock, self._stopping_on_failure():
            if not self.step_selected:
                return None
            step = self._open_step()
            if step.index_bytes > _MAX_INDEX_BYTES:
                self.stop(
                    f"dumping stopped at `{name}`, since {step.count:,} tensors have filled the "
                    "step's index; choose fewer with --dump-only or --dump-exclude"
                )
                return None
            summarize = self.settings.statistics
            size = 0 if summarize else tensor.numel() * tensor.element_size()
            if details.get("role") == "state":
                if not self._budget.take_for_state(size):
                    if not self._budget.take_for_state(0):
                        return None
                    summarize = True
            elif not self._budget.take(size):
                self.stop(
                    f"dumping stopped at `{name}`, which would pass the limit of "
                    f"{self.settings.limit} bytes; raise --dump-limit, or use --dump-statistics"
                )
                return None
            if not tensor.is_cpu:
                self._device = tensor.device.type
            entry = _Entry(next(step.orders), step.unique_name(name), details, layout, summarize)
            if postpone is None:
                self._read(step, entry, tensor)
            else:
                postpone(partial(self._read_later, step, entry, tensor))
            return entry.name
        return None

    def _read(self, step: StepFolder, entry: _Entry, tensor: torch.Tensor) -> None:
        if _shake.ACTIVE:
            snapshot = Snapshot(tensor)
            self._backlog.add(partial(self._write, step, entry, snapshot.values), snapshot)
        else:
            self._write(step, entry, tensor)

    def _read_later(self, step: StepFolder, entry: _Entry, tensor: torch.Tensor) -> None:
        with self._lock, self._stopping_on_failure(), unobserved():
            if step is self._current_step:
                self._read(step, entry, tensor)

    def _write(self, step: StepFolder, entry: _Entry, tensor: torch.Tensor) -> None:
        order, name, details, layout, summarize = entry
        line: dict[str, object] = {"order": order, "name": name}
        line["dtype"], line["shape"] = host_copy.type_name(tensor), list(tensor.shape)
        measured: dict[str, object] = {}
        if summarize:
            line["statistics"] = self._summarizer.summarize(tensor)
            if layout is not None and layout.ranges:
                measured = share_of(tensor, layout, self._widener, self._summarizer.signs)
        else:
            checksum = Checksum() if layout is not None and layout.has_replicas() else None
            line |= step.files.store(self._path_of(step), order, name, tensor, checksum)
            measured = {} if checksum is None else {"checksum": str(checksum)}
        if layout is not None:
            line["layout"] = layout.to_json() | measured
        step.append({**line, **details})
        step.count += 1

    def has_steps_left(self) -> bool:
        return not self._stopped and self.step <= max(self.settings.steps)

    def mark_incomplete(self, reason: str) -> None:
        with self._lock, self._stopping_on_failure():
            if self.step_selected:
                step = self._open_step()
                step.incomplete_reason = step.incomplete_reason or reason

    def move_to_rank(self) -> None:
        """Moves the dump to the first free folder of the process's rank, which may have changed."""
        with self._lock, self._stopping_on_failure():
            if self._folder is None:
                return
            old, self._folder = self._folder, self._claim_folder()
            if self._folder != old:
                old.rename(self._folder)
            if self._written_world_size not in (None, _rank.current().world_size):
                self._write_dump_info()

    def end_step(self) -> None:
        with self._lock:
            with self._stopping_on_failure():
                self._finish_step({"end": "step"})
            self.step += 1
            self.step_selected = not self._stopped and self.step in self.settings.steps

    def close(self) -> None:
        with self._lock, self._stopping_on_failure():
            self._stopped, self.step_selected = True, False
            self._finish_step({"end": "exit"})

    def stop(self, reason: str) -> None:
        """Stops dumping. Marks the open step as incomplete, or else the next selected step."""
        with self._lock:
            remaining_steps = (
                [] if self._stopped else [s for s in self.settings.steps if s >= self.step]
            )
            self._stopped, self.step_selected = True, False
            _process.print_message(reason)
            if self._current_step is None and not remaining_steps:
                return
            try:
                self.step = min(remaining_steps, default=self.step)
                self._open_step().incomplete_reason = reason
                self._finish_step({})
            except OSError:
                _warnings.warn(reason)

    def abandon(self) -> None:
        """Drops the open step in a forked child, where the lock may be held for ever."""
        self._lock = threading.RLock()
        self._backlog = Backlog()
        self._stopped, self.step_selected = True, False
        if self._current_step is not None:
            os.close(self._current_step.index)
            self._current_step.files.abandon()
            self._current_step = None

    @contextlib.contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as failure:
            if _program_errors.belongs_to_program(failure):
                raise
            self.stop(f"dumping stopped, since {self._run} cannot be written ({failure.strerror})")

    def _open_step(self) -> StepFolder:
        if self._current_step is None:
            self._folder = self._folder or self._claim_folder()
            self._current_step = StepFolder(
                self._folder / f"step{self.step}", TensorFiles(self._widener)
            )
        return self._current_step

    def _path_of(self, step: StepFolder) -> Path:
        """A step's folder, which moves if the process's rank changes."""
        assert self._folder is not None
        return self._folder / step.name

    def _claim_folder(self) -> Path:
        """The first of the rank's `dump`, `dump2`, ... that is this writer's or is still free."""
        rank = self._run / f"rank{_rank.current().rank}"
        _private_files.create_folders(rank)
        number = 1
        while (candidate := rank / ("dump" if number == 1 else f"dump{number}")) != self._folder:
            with contextlib.suppress(FileExistsError):
                candidate.mkdir(mode=0o700)
                break
            number += 1
        return candidate

    def _finish_step(self, last_line: Mapping[str, object]) -> None:
        step, self._current_step = self._current_step, None
        if step is not None:
            self._budget.end_step()
            self._write_setup(step)
            self._backlog.add(partial(self._write_last_line, step, last_line))
        self._backlog.run_ready()

    def _write_setup(self, step: StepFolder) -> None:
        """A step is complete without this file, so a full disk only leaves it out."""
        setup = self.describe_step()
        if setup is not None and self._folder is not None:
            file = self._folder / step.name / "setup.json"
            try:
                with open(_private_files.create_file(file), "wb") as out:
                    out.write(to_json(setup) + b"\n")
            except OSError:
                file.unlink(missing_ok=True)

    def _write_last_line(self, step: StepFolder, last_line: Mapping[str, object]) -> None:
        if step.incomplete_reason is not None:
            last_line = {"end": "cut", "reason": step.incomplete_reason}
        try:
            step.files.close(self._path_of(step))
            step.append({**last_line, "tensors": step.count})
        finally:
            os.close(step.index)
        if self._written_world_size is None:
            self._write_dump_info()

    def _write_dump_info(self) -> None:
        """Writes dump_info.json. The first rank wins; only a corrected world size replaces it."""
        is_correction = self._written_world_size is not None
        self._written_world_size = _rank.current().world_size
        info = {"version": VERSION, "steps": sorted(self.settings.steps)}
        info |= {"ranks": self._written_world_size, "device": self._device}
        info |= {"statistics": self.settings.statistics, "items": {}}
        temporary = self._run / f".dump_info-{uuid.uuid4().hex}"
        try:
            with open(_private_files.create_file(temporary), "wb") as out:
                out.write(to_json(info) + b"\n")
            with contextlib.suppress(FileExistsError):
                (os.replace if is_correction else os.link)(temporary, self._run / "dump_info.json")
        finally:
            temporary.unlink(missing_ok=True)
