"""Follows the lineage of every tensor through the operators of the dumped steps."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from weir_torch._dump import host_copy
from weir_torch._dump.lineage import (
    CONSTANT,
    EXTERNAL,
    UNSEEN,
    Lineage,
    ModuleWork,
    Source,
    derive,
    merge,
)
from weir_torch._dump.operator_signatures import signature_of
from weir_torch._dump.storage_lineage import StorageLineage
from weir_torch._dump.writer import DumpWriter
from weir_torch._numerics.float_types import coarsest_type
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.operator_call import OperatorCall
from weir_torch._numerics.operator_kinds import GRAPH_REPLAY, TRITON_KERNEL
from weir_torch._numerics.steps import StepTracker

_WRITES_SOME_ELEMENTS = re.compile(
    r"_?(unsafe_)?index_(put(_impl)?|copy|fill|add|reduce)|put|masked_(fill|scatter)"
    r"|scatter(_add|_reduce)?|(slice|select|diagonal|as_strided)_scatter"
)


class TracedFlow(NamedTuple):
    """Some tensors that a call read, their lineage before it, and what it computed from them."""

    reads: list[Tensor]
    inputs: list[Lineage]
    writes: list[Tensor]


class LineageTracker(Observer):
    """Knows which dumped tensors each tensor was computed from."""

    unchecked = "so the dump does not say how its later tensors were computed"

    def __init__(self, writer: DumpWriter, steps: StepTracker, enabled: bool) -> None:
        self.storages = StorageLineage()
        self._writer = writer
        self._steps = steps
        self._order = itertools.count()
        self._replayed_graph = False
        self._enabled = enabled

    def describe(self, tensor: Tensor) -> Lineage | None:
        """A readable tensor's lineage, unless it is not being followed."""
        parts = host_copy.plain_parts(tensor) if self._enabled else ()
        if not parts:
            return None
        lineage = merge([self.storages.of(part) for part in parts])
        # A replay writes tensors that cannot be told from the others.
        return lineage._replace(partial=True) if self._replayed_graph else lineage

    def make_source(self, tensor: Tensor, name: str, as_operator: Lineage | None) -> None:
        """Notes that a tensor is dumped. For an operator's result, pass the lineage that it had."""
        external = as_operator is not None and as_operator.reads_external()
        constant = as_operator is not None and as_operator.is_constant()
        source = Source(next(self._order), self._writer.step, name, external, constant)
        for part in host_copy.plain_parts(tensor) if self._enabled else ():
            self.storages.rename(part, Lineage((source,)))

    def set_reduced(self, tensor: Tensor, local: Sequence[Lineage], precision: str) -> None:
        """Notes that a tensor is this rank's shard of the sum of all ranks' `local` tensors."""
        reduced = merge([*local, Lineage((), ("reduce_scatter",), precision, partial=True)])
        for part in host_copy.plain_parts(tensor) if self._enabled else ():
            self.storages.rename(part, reduced)

    def flows_of(self, call: OperatorCall) -> list[TracedFlow]:
        """What a call that has just returned computed from what."""
        flows: list[TracedFlow] = call.notes.get(self, [])
        return flows

    def may_have_gaps(self, call: OperatorCall, target: Tensor) -> bool:
        """Whether a call writes only some elements of a tensor that was uninitialized."""
        return _writes_some_elements(call.kind.short_name) and self.storages.has_gaps(target)

    def watches(self, step: int) -> bool:
        return self._writer.step_selected

    def on_literal(self, tensor: Tensor) -> None:
        """One number is a constant of the program, like a scalar argument. More are its data."""
        if tensor.numel() == 1 and self._steps.has_called_module:
            self.storages.set_new(tensor, CONSTANT)

    def after(self, call: OperatorCall, result: object) -> None:
        if call.kind is GRAPH_REPLAY:
            self._replayed_graph = True
        elif call.kind is TRITON_KERNEL:
            self._after_kernel(call)
        elif call.kind.uninitialized:
            for tensor in call.new_results(result):
                self.storages.set_new(tensor, None)
        elif call.kind.name.startswith("c10d.allreduce"):
            self._after_all_reduce(call)
        else:
            self._after_operator(call, result)

    def end_step(self) -> None:
        self._replayed_graph = False
        if not self._writer.step_selected:  # the recorder has moved it to the next step
            self.storages.forget_all()

    def fail(self, failure: Exception) -> None:
        self._enabled = False
        if self._writer.settings.operators and self._writer.has_steps_left():
            self._writer.stop(f"dumping stopped, since Weir's hook failed: {failure!r:.300}")
        else:
            super().fail(failure)

    def _after_operator(self, call: OperatorCall, result: object) -> None:
        kind, storages = call.kind, self.storages
        name = kind.short_name
        changed = set(map(id, call.written_arguments())) if kind.written else ()
        work = _work_of(call)
        traced = call.notes[self] = []
        for reads, writes in call.flows(result):
            inputs = [storages.of(each) for each in reads]
            traced.append(TracedFlow(reads, inputs, writes))
            if not writes:
                continue
            if kind.opaque or kind.collective:
                inputs = [*inputs, UNSEEN]
            elif not reads and call.between_passes:
                inputs = [EXTERNAL]  # the program is making or loading its data
            elif UNSEEN in inputs:
                inputs = [storages.of(each) for each in reads if not self._only_fills(call, each)]
            has_gaps = bool(reads) and self.may_have_gaps(call, reads[0])
            lineage = derive(inputs, name, coarsest_type(name, reads + writes), work)
            for tensor in writes:
                if id(tensor) in changed:
                    storages.write(tensor, lineage, has_gaps)
                else:
                    storages.set_new(tensor, lineage, has_gaps)

    def _after_all_reduce(self, call: OperatorCall) -> None:
        """Each gradient in one of DDP's buckets keeps its own sources."""
        name, work = call.kind.short_name, _work_of(call)
        for tensor in call.written_arguments():
            precision = coarsest_type(name, [tensor])
            self.storages.transform(tensor, functools.partial(_reduced, name, precision, work))

    def _only_fills(self, call: OperatorCall, tensor: Tensor) -> bool:
        """Whether an input is uninitialized memory that the operator needs only as its target."""
        if not self.storages.is_unwritten(tensor):
            return False
        ignored = _writes_some_elements(call.kind.short_name) or call.kwargs.get("beta") == 0
        targets = [*call.written_arguments(), *call.args[: int(ignored)]]
        return any(tensor is each for each in targets)

    def _after_kernel(self, call: OperatorCall) -> None:
        """A kernel is taken to fill its uninitialized arguments, and may have changed the rest."""
        storages, name, tensors = self.storages, call.kind.short_name, call.reads()
        writes = [each for each in tensors if storages.is_unwritten(each)]
        reads = [each for each in tensors if not storages.is_unwritten(each)]
        inputs = [storages.of(each) for each in reads]
        call.notes[self] = [TracedFlow(reads, inputs, writes)]
        lineage = derive([*inputs, UNSEEN], name, coarsest_type(name, tensors), _work_of(call))
        for tensor in writes:
            storages.write(tensor, lineage)
        for tensor, old in zip(reads, inputs, strict=True):
            if not (tensor.is_leaf and tensor.requires_grad):
                storages.rename(tensor, old._replace(partial=True))


def _reduced(operator: str, precision: str | None, work: ModuleWork, local: Lineage) -> Lineage:
    return derive([local, UNSEEN], operator, precision, work)


def _work_of(call: OperatorCall) -> ModuleWork:
    origin = call.origin
    return ModuleWork(origin.module, signature_of(call), origin.site)


@functools.cache
def _writes_some_elements(operator: str) -> bool:
    return _WRITES_SOME_ELEMENTS.fullmatch(operator) is not None
