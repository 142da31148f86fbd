"""Computes the bytes that a launch accesses, from its grid and its integer arguments.

This runs the kernel's address arithmetic and nothing else. It gives up on whatever depends on the
contents of memory, and does a bounded amount of work, so it may find only some of the bytes.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from weir_torch._trace.triton_kernels import directions, integer_operations, ttir
from weir_torch._trace.triton_kernels.directions import MemoryOperation
from weir_torch._trace.triton_kernels.integer_operations import Value, with_rank
from weir_torch._trace.triton_kernels.repeats import Repeats
from weir_torch._trace.triton_kernels.ttir import Kernel, Operation, Region

_MAX_LANES = 1 << 18
"""The number of programs that are evaluated, times the size of the kernel's largest block."""

_MAX_WORK = 1 << 23
"""Loops stop once this many elements have been computed."""

_WORK_PER_OPERATION = 1 << 11

# Each pointer parameter is given the middle of its own address range, so an address names it.
_RANGE_BITS = 48
_RANGE_MIDDLE = 1 << (_RANGE_BITS - 1)

_MASK_POSITIONS = {"tt.load": 1, "tt.store": 2, "tt.atomic_rmw": 2, "tt.atomic_cas": 3}


@dataclass
class Addresses:
    """What one evaluation found. Its keys are a parameter's position and whether it is written."""

    accessed: defaultdict[tuple[int, bool], list[tuple[Value, Value]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """Arrays of the starts and ends of byte ranges, from the pointer, that are surely accessed."""
    incomplete: set[tuple[int, bool]] = field(default_factory=set)
    """Where other bytes may be accessed too."""

    def ranges(
        self, key: tuple[int, bool], limit: int
    ) -> tuple[list[range], range | None, Repeats | None]:
        """The `known`, `bounds` and `repeats` of a `Footprint`, with at most `limit` ranges."""
        if key not in self.accessed:
            return [], None, None
        starts, ends = _merge(*map(np.concatenate, zip(*self.accessed[key], strict=True)))
        if len(starts) > limit and (repeats := _repeats_of(starts, ends)):
            return [range(int(starts[0]), int(ends[0]))], None, repeats
        largest = np.sort(np.argsort(starts - ends, kind="stable")[:limit])
        hull = range(int(starts[0]), int(ends[-1])) if len(starts) > limit else None
        return [range(int(starts[i]), int(ends[i])) for i in largest], hull, None


def _repeats_of(starts: Value, ends: Value) -> Repeats | None:
    """How the first of these sorted ranges repeats, if they are all its evenly spaced copies."""
    if np.ptp(ends - starts):
        return None
    counts: list[int] = []
    strides: list[int] = []
    while len(starts) > 1:
        steps = np.diff(starts)
        count = int(np.argmax(steps != steps[0]) or len(steps)) + 1
        if len(starts) % count or np.ptp(np.diff(starts.reshape(-1, count))):
            return None
        counts.insert(0, count)
        strides.insert(0, int(steps[0]))
        starts = starts[::count]
    return Repeats(counts, strides)


class AddressProgram:
    """The operations of a kernel on which its addresses, masks and control flow depend."""

    def __init__(self, kernel: Kernel, accesses: Sequence[MemoryOperation]) -> None:
        self.kernel = kernel
        self.accesses = {each.operation: each for each in accesses}
        needed = _needed_values(kernel, accesses)
        self.evaluators = {
            operation: integer_operations.evaluator(operation)
            for operation in kernel.body.walk()
            if needed.intersection(operation.results)
        }
        self.integer_parameters = [
            position
            for position, value in enumerate(kernel.body.arguments)
            if value in needed and kernel.parameter_types[position].startswith("i")
        ]
        """The positions of the only arguments on which the addresses depend."""
        blocks = (integer_operations.block_shape(each.text) for each in self.accesses)
        self.max_programs = max(2, _MAX_LANES // max(map(math.prod, blocks), default=1))

    def evaluate(self, grid: Sequence[int], integers: Mapping[int, int]) -> Addresses:
        """`integers` holds arguments by position. Any that it lacks is treated as unknown."""
        with np.errstate(all="ignore"):
            return _Evaluation(self, grid, integers).run()


class _Evaluation:
    """Runs all selected programs together. `active` says which of them reach an operation."""

    def __init__(
        self, program: AddressProgram, grid: Sequence[int], integers: Mapping[int, int]
    ) -> None:
        self._program = program
        self._grid = grid
        self._found = Addresses()
        self._work = 0
        self._values: dict[int, Value] = {}
        kernel = program.kernel
        for position, kind in enumerate(kernel.parameter_types):
            value = None
            if kind.startswith("!tt.ptr"):
                value = np.array([(position << _RANGE_BITS) + _RANGE_MIDDLE], np.int64)
            elif position in integers:
                value = integer_operations.scalar(integers[position], kind)
            self._values[kernel.body.arguments[position]] = value
        total, half = math.prod(grid), program.max_programs // 2
        if total <= program.max_programs:
            selected = np.arange(total)
        else:
            selected = np.concatenate([np.arange(half), np.arange(total - half, total)])
            self._give_up(kernel.body)
        self._program_ids = np.unravel_index(selected, grid, order="F")

    def run(self) -> Addresses:
        self._run_region(self._program.kernel.body, np.array([True]))
        return self._found

    def _run_region(self, region: Region, active: Value) -> None:
        entering: dict[str, Value] = {}
        for operation in region.operations:
            operands = [self._values.get(value) for value in operation.operands]
            results: Sequence[Value] = ()
            if operation in self._program.accesses:
                self._record(self._program.accesses[operation], operands, active)
            elif operation.name == "scf.for":
                results = self._run_loop(operation.regions[0], operands, active)
            elif operation.name == "scf.if":
                results = self._run_branches(operation.regions, operands[0], active)
            elif operation.name.startswith("cf."):
                _add_branch(entering, operation, operands, active)
            elif operation.name == ttir.LABEL:
                active, entering[operation.text] = entering.get(operation.text), None
            elif operation.regions:
                self._give_up(*operation.regions)
            elif operation in self._program.evaluators:
                results = [self._compute(operation, operands)]
            self._assign(operation.results, results)

    def _assign(self, names: Sequence[int], values: Sequence[Value]) -> None:
        for position, name in enumerate(names):
            self._values[name] = values[position] if position < len(values) else None

    def _compute(self, operation: Operation, operands: Sequence[Value]) -> Value:
        if operation.name == "tt.get_program_id":
            return self._program_ids["xyz".index(operation.text[0])].astype(np.int32)
        if operation.name == "tt.get_num_programs":
            return np.array([self._grid["xyz".index(operation.text[0])]], np.int32)
        evaluate = self._program.evaluators[operation]
        if evaluate is None or any(operand is None for operand in operands):
            return None
        result = evaluate(*operands)
        self._work += _WORK_PER_OPERATION + np.size(result)
        return result

    def _run_loop(self, body: Region, operands: Sequence[Value], active: Value) -> Sequence[Value]:
        counter, end, step, *carried = operands
        if any(value is None for value in (counter, end, step, active)):
            self._give_up(body)
            return ()
        while (running := active & (counter < end)).any():
            self._assign(body.arguments, [counter, *carried])
            self._run_region(body, running)
            yielded = map(self._values.get, body.yielded())
            carried = [_select(running, *pair) for pair in zip(yielded, carried, strict=True)]
            counter = counter + step
            self._work += _WORK_PER_OPERATION
            if self._work > _MAX_WORK and (active & (counter < end)).any():
                self._give_up(body)
                return ()
        return carried

    def _run_branches(
        self, regions: Sequence[Region], condition: Value, active: Value
    ) -> Sequence[Value]:
        if condition is None or active is None:
            self._give_up(*regions)
            return ()
        yielded = []
        for region, taken in zip(regions, (condition, ~condition), strict=False):
            self._run_region(region, active & taken)
            yielded.append([self._values.get(value) for value in region.yielded()])
        return [_select(condition, *pair) for pair in zip(yielded[0], yielded[-1], strict=True)]

    def _record(self, access: MemoryOperation, operands: Sequence[Value], active: Value) -> None:
        if active is not None and not active.any():
            return
        position = _MASK_POSITIONS.get(access.operation.name)
        size = integer_operations.pointee_size(access.operation.text)
        pointers = operands[0]
        mask = operands[position] if position and position < len(operands) else np.array([True])
        if position is None or not size or any(each is None for each in (pointers, mask, active)):
            self._found.incomplete.update((each, access.write) for each in access.parameters)
            return
        rank = pointers.ndim - 1
        mask = with_rank(mask, rank) & with_rank(active, rank)
        pointers, mask = np.broadcast_arrays(pointers, mask)
        self._work += pointers.size
        addresses = pointers[mask]
        for parameter in access.parameters:
            own = addresses[addresses >> _RANGE_BITS == parameter]
            if own.size:
                starts = own - ((parameter << _RANGE_BITS) + _RANGE_MIDDLE)
                self._found.accessed[parameter, access.write].append(_merge(starts, starts + size))

    def _give_up(self, *regions: Region) -> None:
        for region in regions:
            for access in filter(None, map(self._program.accesses.get, region.walk())):
                self._found.incomplete.update((each, access.write) for each in access.parameters)


def _add_branch(
    entering: dict[str, Value], branch: Operation, operands: Sequence[Value], active: Value
) -> None:
    """Notes which programs enter a branch's target blocks. Triton branches only to return early."""
    conditional = branch.name == "cf.cond_br"
    for index, block in enumerate(re.findall(r"\^\w+", branch.text)):
        before = entering.get(block, np.array([False]))
        condition = operands[0] if conditional else np.array([True])
        known = not any(each is None for each in (before, condition, active))
        entering[block] = before | (active & (condition ^ bool(index))) if known else None


def _select(condition: Value, if_true: Value, if_false: Value) -> Value:
    if condition.all() or not condition.any():
        return if_true if condition.all() else if_false
    if if_true is None or if_false is None:
        return None
    return np.where(with_rank(condition, if_true.ndim - 1), if_true, if_false)


def _merge(starts: Value, ends: Value) -> tuple[Value, Value]:
    """Merges the ranges that overlap or touch. The starts and the ends can be sorted apart."""
    starts, ends = np.sort(starts, kind="stable"), np.sort(ends, kind="stable")
    gaps = starts[1:] > ends[:-1]
    return starts[np.append(True, gaps)], ends[np.append(gaps, True)]


def _needed_values(kernel: Kernel, accesses: Sequence[MemoryOperation]) -> set[int]:
    pending = []
    for access in accesses:
        position = _MASK_POSITIONS.get(access.operation.name)
        if position is not None:
            operands = access.operation.operands
            pending += [operands[0], *operands[position : position + 1]]
    for operation in kernel.body.walk():
        if operation.name in ("scf.for", "scf.if", "cf.cond_br"):
            pending += operation.operands[: 3 if operation.name == "scf.for" else 1]
    predecessors = defaultdict(list)
    for source, target in directions.data_flows(kernel):
        predecessors[target].append(source)
    needed: set[int] = set()
    while pending:
        value = pending.pop()
        if value not in needed:
            needed.add(value)
            pending += predecessors[value]
    return needed
