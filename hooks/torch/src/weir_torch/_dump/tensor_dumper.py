"""Passes one tensor to the writer with its description, or says why it is left out."""

from __future__ import annotations

from functools import partial

import torch

from weir_torch import _call_stack, _process, _warnings
from weir_torch._dump import host_copy
from weir_torch._dump.lineage_tracker import LineageTracker
from weir_torch._dump.parallel import async_results, dtensors
from weir_torch._dump.parallel.layout import Layout
from weir_torch._dump.unobserved import unobserved
from weir_torch._dump.writer import DumpWriter

_MAX_NAME_LENGTH = 4000


class TensorDumper:
    """Dumps the tensors that the options select, and makes each a source of later ones' lineage."""

    def __init__(self, writer: DumpWriter, lineage: LineageTracker) -> None:
        self.writer = writer
        self.async_results = async_results.AsyncResults()
        self.lineage = lineage
        self._warned_reasons: set[str] = set()

    def add(
        self,
        name: str,
        tensor: torch.Tensor,
        role: str | None = None,
        module: str | None = None,
        *,
        shape: torch.Size | None = None,
        optional: bool = False,
        layout: Layout | None = None,
        **details: object,
    ) -> str | None:
        """Dumps a tensor, in another `shape` if one is given, and returns its name in the dump.

        The result is None if it was left out. That marks the step, unless it is `optional`.
        A DTensor needs no `layout`.
        """
        if not self.is_selected(name) or not host_copy.has_values(tensor):
            return None
        if dtensors.is_elsewhere(tensor):
            return None
        name = name[:_MAX_NAME_LENGTH]
        with unobserved():
            whole = shape is None and layout is None and dtensors.spec_of(tensor) is None
            try:
                # A part's shape and layout count packed bytes, and would not fit the values.
                values = host_copy.to_strided(tensor, unpack=whole)
            except host_copy.UnreadableTensorError as reason:
                if not optional:
                    self._on_unreadable(name, reason)
                return None
            lineage = self.lineage.describe(tensor)
            described = {"role": role, "module": module}
            line = {key: value for key, value in described.items() if value is not None} | details
            if role in ("input", "output") and tensor.requires_grad:
                line["requires_grad"] = True
            if "site" not in line:
                line["site"] = _call_stack.user_first_frames()
            if lineage is not None:
                line["lineage"] = lineage.to_json()
            unfinished = async_results.unfinished(tensor)
            dumped = self.writer.add(
                name,
                values if shape is None else values.reshape(shape),
                line,
                layout or dtensors.layout_of(dtensors.spec_of(tensor)),
                None if unfinished is None else partial(self.async_results.add, unfinished),
            )
            if dumped is not None:
                self.lineage.make_source(tensor, dumped, lineage if role == "operator" else None)
            return dumped

    def is_selected(self, name: str) -> bool:
        writer = self.writer
        return (
            writer.step_selected
            and writer.settings.selects(name)
            and not _process.is_dataloader_worker()
        )

    def skip(self, name: str, reason: str) -> None:
        """Warns, and marks the step so that two runs that both lack a tensor do not pass a diff."""
        if self.is_selected(name):
            self.writer.mark_incomplete(f"`{name}` is not dumped, since {reason}")
            self._warn_skipped(name, reason)

    def _on_unreadable(self, name: str, reason: host_copy.UnreadableTensorError) -> None:
        if isinstance(reason, host_copy.IntermediateTensorError):
            self._warn_skipped(name, str(reason))
        else:
            self.skip(name, str(reason))

    def _warn_skipped(self, name: str, reason: str) -> None:
        if reason not in self._warned_reasons:
            self._warned_reasons.add(reason)
            _warnings.warn(f"`{name}` and similar tensors are not dumped, since {reason}")
