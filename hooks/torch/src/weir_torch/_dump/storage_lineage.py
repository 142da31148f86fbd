"""Keeps the lineage of tensors on their storages, which views share and writes change."""

from __future__ import annotations

from collections.abc import Callable

from torch import Tensor, UntypedStorage
from torch._C import _has_storage

from weir_torch._dump.lineage import CONSTANT, EXTERNAL, UNSEEN, Lineage, merge
from weir_torch._trace.byte_ranges import byte_span

_ATTRIBUTE = "_weir_lineage"
_MAX_REGIONS = 512

_Region = tuple[int, int, int]
"""A tensor's first byte, the end of its last, and how many of the bytes between are its own."""


class _Record:
    """The lineage of one storage. `whole` is None until something has written to it."""

    __slots__ = ("has_gaps", "period", "regions", "whole")

    def __init__(self, period: object, whole: Lineage | None) -> None:
        self.period = period
        self.whole = whole
        self.has_gaps = whole is None
        """Whether some of its elements may never have been written."""
        self.regions: dict[_Region, Lineage] | None = None
        """The parts that were last dumped or written by themselves, as in a flat buffer."""

    def set_region(self, region: _Region, lineage: Lineage) -> None:
        regions = self.regions = self.regions or {}
        regions.pop(region, None)
        regions[region] = lineage
        if len(regions) > _MAX_REGIONS:
            regions.pop(next(iter(regions)), None)


class StorageLineage:
    """Maps strided tensors to their lineage.

    A record is an attribute of its storage, so it ends with that storage and keeps nothing alive.
    """

    def __init__(self) -> None:
        self._period = object()

    def forget_all(self) -> None:
        """Makes every tensor external, since operators are about to go unseen."""
        self._period = object()

    def of(self, tensor: Tensor) -> Lineage:
        if not tensor.numel():
            return CONSTANT
        record = self._find(tensor)
        if record is None:
            return EXTERNAL
        whole = record.whole or UNSEEN
        regions = record.regions
        if not regions:
            return whole
        region = _region_of(tensor)
        exact = regions.get(region)
        if exact is not None:
            return exact
        overlapping = [each for each in list(regions.items()) if _overlap(each[0], region)]
        for each, lineage in reversed(overlapping):
            if _contains(each, region):
                return lineage
        return merge([whole, *(each for _, each in overlapping)]) if whole.external else whole

    def is_unwritten(self, tensor: Tensor) -> bool:
        record = self._find(tensor)
        return record is not None and record.whole is None

    def has_gaps(self, tensor: Tensor) -> bool:
        record = self._find(tensor)
        return record is not None and record.has_gaps

    def set_new(self, tensor: Tensor, lineage: Lineage | None, has_gaps: bool = False) -> None:
        """Sets the lineage of a new storage. None means that nothing has written to it."""
        if _has_storage(tensor):
            self._attach(tensor.untyped_storage(), lineage).has_gaps |= has_gaps

    def write(self, tensor: Tensor, lineage: Lineage, has_gaps: bool = False) -> None:
        """Replaces the lineage of a storage, or adds to it if the tensor is only a part of it."""
        found = self._part_of_storage(tensor, lineage, has_gaps)
        if found is None:
            return
        record, region = found
        record.whole = lineage if record.whole is None else merge([record.whole, lineage])
        regions = record.regions or {}
        for each, old in list(regions.items()):
            if _overlap(each, region):
                regions[each] = merge([old, lineage])
        record.set_region(region, lineage)

    def rename(self, tensor: Tensor, lineage: Lineage) -> None:
        """Gives a tensor another lineage, and leaves the rest of its storage as it is."""
        found = self._part_of_storage(tensor, lineage, self.has_gaps(tensor))
        if found is not None:
            record, region = found
            record.set_region(region, lineage)

    def transform(self, tensor: Tensor, change: Callable[[Lineage], Lineage]) -> None:
        """Follows an element-wise update, which keeps the regions of a flat buffer apart."""
        record, updated = self._find(tensor), _region_of(tensor)
        inside = {
            region: change(lineage)
            for region, lineage in list((record and record.regions or {}).items())
            if _contains(updated, region)
        }
        self.write(tensor, change(self.of(tensor)))
        record = self._find(tensor)
        if record is not None:
            for region, lineage in inside.items():
                record.set_region(region, lineage)

    def _part_of_storage(
        self, tensor: Tensor, lineage: Lineage, has_gaps: bool
    ) -> tuple[_Record, _Region] | None:
        """The record and region of a partial view. Any other tensor gets the lineage at once."""
        if not _has_storage(tensor) or not tensor.numel():
            return None
        storage = tensor.untyped_storage()
        own_bytes = tensor.nbytes if tensor.is_contiguous() else _region_of(tensor)[2]
        if own_bytes >= storage.nbytes():
            self._attach(storage, lineage).has_gaps = has_gaps
            return None
        return self._find(tensor) or self._attach(storage, EXTERNAL), _region_of(tensor)

    def _find(self, tensor: Tensor) -> _Record | None:
        if not _has_storage(tensor):
            return None
        record: _Record | None = getattr(tensor.untyped_storage(), _ATTRIBUTE, None)
        return record if record is not None and record.period is self._period else None

    def _attach(self, storage: UntypedStorage, lineage: Lineage | None) -> _Record:
        record = _Record(self._period, lineage)
        setattr(storage, _ATTRIBUTE, record)
        return record


def _region_of(tensor: Tensor) -> _Region:
    start = tensor.storage_offset() * tensor.element_size()
    span, dense = byte_span(tensor)
    return start, start + span, span if dense else min(tensor.nbytes, span - 1)


def _overlap(first: _Region, second: _Region) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def _contains(outer: _Region, inner: _Region) -> bool:
    start, end, own_bytes = outer
    return own_bytes == end - start and start <= inner[0] and inner[1] <= end
