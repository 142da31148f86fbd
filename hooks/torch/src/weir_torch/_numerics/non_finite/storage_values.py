"""Knows the value that each tensor holds, through the views and partial writes of its storage."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor, UntypedStorage
from torch._C import _has_storage

from weir_torch._numerics.non_finite.backlog import Backlog
from weir_torch._numerics.non_finite.meter import Meter, is_on_host
from weir_torch._numerics.non_finite.operator_rules import PART_OF_STORAGE, OperatorRule
from weir_torch._numerics.non_finite.propagation import Derivation
from weir_torch._numerics.non_finite.values import UNMEASURED, Kind, Operand, Place, Value
from weir_torch._trace.byte_ranges import byte_span

_ATTRIBUTE = "_weir_values"
_MAX_PARTS = 1024

_Part = tuple[int, int, int, object]
"""A view's first byte, the end of its last, its own bytes, and what else identifies it."""


class UnmeasuredWrite(NamedTuple):
    """Work whose result could not be measured when it was enqueued, such as a collective."""

    kind: Kind
    place: Place
    rule: OperatorRule = PART_OF_STORAGE
    inputs: Sequence[Operand] = ()


class _Contents:
    """What is known of one storage. It is an attribute of that storage, and so ends with it."""

    __slots__ = ("current", "external", "history", "owner", "replays", "size", "unwritten", "write")

    def __init__(self, owner: object, size: int) -> None:
        self.owner = owner
        self.size = size
        self.current: dict[_Part, Value] = {}
        """The views that have been measured since the last write."""
        self.history: dict[_Part, Value] = {}
        """The values that may still be in it, other than some that are known to be clean."""
        self.unwritten = 0
        """About how many of its bytes have never been written."""
        self.external = False
        """Whether it holds data that no operator wrote, and which may change unseen on the host."""
        self.write: UnmeasuredWrite | None = None
        self.replays: int | None = None
        """If a graph writes it, how many replays there had been when it was last read."""


class StorageValues:
    """Maps strided tensors to their values, and measures those that no operator has measured."""

    def __init__(self, meter: Meter, backlog: Backlog) -> None:
        self._meter = meter
        self._backlog = backlog
        self._owner = object()
        self._replays = 0
        self._last_replay: UnmeasuredWrite | None = None

    def read(self, tensor: Tensor, reader: Callable[[], Place], needs_bounds: bool) -> Value:
        """The tensor's value. Without `needs_bounds`, a finite host tensor may be unmeasured."""
        if not _has_storage(tensor):
            return UNMEASURED
        contents = self._contents(tensor)
        if contents.replays is not None and contents.replays != self._replays:
            contents.replays, contents.write = self._replays, self._last_replay
            contents.current, contents.unwritten = {}, 0
        part = _part_of(tensor, contents.size)
        value = contents.current.get(part)
        if value is None:
            value = self._derive(tensor, contents, part, reader)
            # Only a host tensor can be changed through an array that shares its memory.
            if not (contents.external and is_on_host(tensor)):
                _remember(contents.current, part, value)
        if value is UNMEASURED and needs_bounds:
            value = contents.current[part] = self.bounds_of(tensor)
        return value

    def bounds_of(self, tensor: Tensor) -> Value:
        """Measures a host tensor that is known to be finite."""
        return self._meter.measure(tensor).mark_clean() if is_on_host(tensor) else UNMEASURED

    def last_written(self, tensor: Tensor) -> Sequence[Value]:
        """The values that operators have left in a tensor. This never reads its memory."""
        if not _has_storage(tensor):
            return ()
        contents = self._contents(tensor)
        value = contents.history.get(_part_of(tensor, contents.size))
        return () if value is None else (value,)

    def is_never_written(self, tensor: Tensor) -> bool:
        contents = self._contents(tensor) if _has_storage(tensor) else None
        return contents is not None and contents.unwritten == contents.size

    def allocate(self, tensor: Tensor) -> None:
        if _has_storage(tensor):
            contents = self._reset(tensor.untyped_storage())
            contents.unwritten = contents.size

    def write(self, tensor: Tensor, value: Value, is_new: bool) -> None:
        if _has_storage(tensor):
            contents, part = self._overwrite(tensor, is_new)
            contents.current[part] = value
            _remember(contents.history, part, value)

    def write_unmeasured(self, tensor: Tensor, write: UnmeasuredWrite | None, is_new: bool) -> None:
        """Leaves the tensor to be measured when it is next read. None is a write of integers."""
        if _has_storage(tensor):
            contents, part = self._overwrite(tensor, is_new)
            contents.history.pop(part, None)
            contents.write = write or contents.write
            contents.external |= write is None

    def capture_write(self, tensor: Tensor) -> None:
        """Notes that each later replay of a graph may write the tensor."""
        if _has_storage(tensor):
            self._contents(tensor).replays = self._replays

    def replay(self, place: Place) -> None:
        self._replays += 1
        self._last_replay = UnmeasuredWrite("opaque", place)

    def share(self, tensor: Tensor) -> None:
        """Notes that the program can now change the tensor through an array."""
        if _has_storage(tensor):
            contents = self._contents(tensor)
            contents.external, contents.current, contents.unwritten = True, {}, 0

    def _derive(
        self, tensor: Tensor, contents: _Contents, part: _Part, reader: Callable[[], Place]
    ) -> Value:
        history, write = contents.history, contents.write
        for each in [each for each, value in history.items() if value.clean]:
            del history[each]
        sources = [value for each, value in history.items() if _overlap(each, part)]
        accounted_for = not (sources or write or contents.unwritten)
        if accounted_for and not contents.external and is_on_host(tensor):
            return UNMEASURED
        value = self._meter.measure(tensor)
        if accounted_for and value.bounds is not None and value.is_finite:
            return value.mark_clean()
        if write is None:
            write = UnmeasuredWrite("uninitialized" if contents.unwritten else "external", reader())
        self._backlog.add(
            Derivation(
                *write,
                sources=[*sources, *(each.value for each in write.inputs)],
                outputs=[Operand(value, tensor.dtype, tensor.shape)],
                never_written=contents.unwritten == contents.size,
            )
        )
        if write.kind != "uninitialized":
            _remember(history, part, value)
        return value

    def _overwrite(self, tensor: Tensor, is_new: bool) -> tuple[_Contents, _Part]:
        storage = tensor.untyped_storage()
        size = storage.nbytes()
        part = _part_of(tensor, size)
        if is_new and not hasattr(storage, _ATTRIBUTE):
            return self._reset(storage), part
        contents = self._contents(tensor)
        contents.current = {}
        if part[2] >= size:
            contents.history, contents.write, contents.unwritten = {}, None, 0
        elif part not in contents.history:
            contents.unwritten = max(contents.unwritten - part[2], 0)
        return contents, part

    def _contents(self, tensor: Tensor) -> _Contents:
        storage = tensor.untyped_storage()
        contents: _Contents | None = getattr(storage, _ATTRIBUTE, None)
        if contents is None or contents.owner is not self._owner:
            contents = self._reset(storage)
            contents.external = True
        elif (size := storage.nbytes()) != contents.size:
            contents.unwritten = min(contents.unwritten + max(size - contents.size, 0), size)
            contents.size, contents.current = size, {}
        return contents

    def _reset(self, storage: UntypedStorage) -> _Contents:
        contents = _Contents(self._owner, storage.nbytes())
        setattr(storage, _ATTRIBUTE, contents)
        return contents


def _part_of(tensor: Tensor, storage_bytes: int) -> _Part:
    """Views that have the same elements, such as a matrix and its transpose, are the same part."""
    span, dense = byte_span(tensor)
    if dense and span == storage_bytes:
        return 0, span, span, tensor.dtype
    start = tensor.storage_offset() * tensor.element_size()
    if dense:
        return start, start + span, span, tensor.dtype
    layout = tensor.dtype, tensor.shape, tensor.stride()
    return start, start + span, min(tensor.nbytes, span - 1), layout


def _overlap(first: _Part, second: _Part) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def _remember(parts: dict[_Part, Value], part: _Part, value: Value) -> None:
    parts[part] = value
    if len(parts) > _MAX_PARTS:
        del parts[next((each for each in parts if parts[each].clean), next(iter(parts)))]
