"""Finds which of a kernel's pointer parameters each of its operations reads or writes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from weir_torch._trace.triton_kernels import ttir
from weir_torch._trace.triton_kernels.ttir import Kernel, Operation


def _triton_names(names: str) -> frozenset[str]:
    return frozenset(f"tt.{name}" for name in names.split())


_READS = _triton_names("load descriptor_load descriptor_gather experimental_descriptor_load")
_WRITES = _triton_names(
    "store atomic_rmw atomic_cas descriptor_store descriptor_scatter descriptor_reduce "
    "experimental_descriptor_store"
)
_OFFSETS_FIRST_OPERAND = _triton_names("addptr advance make_tensor_ptr make_tensor_descriptor")
_FORWARDS_OPERANDS = _triton_names(
    "splat unsplat broadcast expand_dims reshape trans join split cat gather bitcast int_to_ptr "
    "ptr_to_int reinterpret_tensor_descriptor reduce reduce.return scan scan.return print assert"
)
_DIALECTS_WITHOUT_ACCESSES = ("arith.", "math.", "scf.", "cf.", "llvm.intr.")


@dataclass(frozen=True)
class MemoryOperation:
    """An operation that accesses memory. A write may read too, which changes no finding."""

    operation: Operation
    parameters: frozenset[int]
    """The positions of the parameters that its pointer may derive from.

    It is empty for a pointer that the kernel loaded from memory or made from an integer.
    """
    write: bool


def memory_operations(kernel: Kernel) -> list[MemoryOperation]:
    origins = _pointer_origins(kernel)
    found = []
    for operation in kernel.body.walk():
        if operation.name in _READS or operation.name in _WRITES:
            parameters = frozenset(origins[operation.operands[0]])
            found.append(MemoryOperation(operation, parameters, operation.name in _WRITES))
        elif not _only_computes(operation):
            # A call, inline assembly or an unknown operation may do anything with a pointer.
            parameters = frozenset().union(*(origins[value] for value in operation.operands))
            if parameters:
                found.append(MemoryOperation(operation, parameters, write=True))
    return found


def is_pointer(parameter_type: str) -> bool:
    return parameter_type.startswith(("!tt.ptr", "!tt.tensordesc"))


def data_flows(kernel: Kernel) -> Iterator[tuple[int, int]]:
    """Each pair of a value and a value that is computed from it, other than through memory."""
    for operation in kernel.body.walk():
        if operation.name in ("scf.for", "scf.while", "scf.if"):
            yield from _control_flows(operation)
        elif operation.name == ttir.LABEL:
            for branch in kernel.body.walk():
                if branch.name.startswith("cf.") and operation.text in branch.text:
                    yield from ((a, b) for a in branch.operands for b in operation.results)
        elif operation.name not in _READS and operation.name not in _WRITES:
            yield from ((a, b) for a in operation.operands for b in operation.results)


def _control_flows(operation: Operation) -> Iterator[tuple[int, int]]:
    first, last = operation.regions[0], operation.regions[-1]
    if operation.name == "scf.for":
        initial, carried = operation.operands[3:], first.arguments[1:]
        sources, targets = [initial, first.yielded()], [carried, operation.results]
    elif operation.name == "scf.while":
        for values in (operation.operands, last.yielded()):
            yield from zip(values, first.arguments, strict=True)
        sources, targets = [first.yielded()], [last.arguments, operation.results]
    else:
        sources, targets = [first.yielded(), last.yielded()], [operation.results]
    for source in sources:
        for target in targets:
            yield from zip(source, target, strict=True)


def _only_computes(operation: Operation) -> bool:
    return (
        operation.name in _FORWARDS_OPERANDS
        or operation.name in _OFFSETS_FIRST_OPERAND
        or operation.name.startswith(_DIALECTS_WITHOUT_ACCESSES)
    )


def _pointer_origins(kernel: Kernel) -> defaultdict[int, set[int]]:
    """Maps each value to the pointer parameters that it may derive from."""
    bases = {
        operation.results[0]: operation.operands[0]
        for operation in kernel.body.walk()
        if operation.name in _OFFSETS_FIRST_OPERAND
    }
    successors = defaultdict(list)
    for source, target in data_flows(kernel):
        if bases.get(target, source) == source:
            successors[source].append(target)
    origins: defaultdict[int, set[int]] = defaultdict(set)
    for position, parameter in enumerate(kernel.body.arguments):
        pending = [parameter] if is_pointer(kernel.parameter_types[position]) else []
        while pending:
            value = pending.pop()
            if position not in origins[value]:
                origins[value].add(position)
                pending += successors[value]
    return origins
