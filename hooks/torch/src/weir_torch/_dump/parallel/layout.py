"""What `layout` holds in docs/reference/formats/dump.md."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch

Range = tuple[int, int]
"""The start and the length of some consecutive indices."""


class Mesh(NamedTuple):
    """A grid of global ranks, which are listed with the last dimension varying fastest."""

    names: tuple[str, ...]
    sizes: tuple[int, ...]
    members: tuple[int, ...]
    rank: int
    """This process, which is one of the members."""

    @classmethod
    def of_group(cls, name: str, group: Any) -> Mesh:
        members = tuple(torch.distributed.get_process_group_ranks(group))
        return cls((name,), (len(members),), members, torch.distributed.get_rank())

    def coordinate(self, dimension: int) -> int:
        return self.members.index(self.rank) // self._stride(dimension) % self.sizes[dimension]

    def peers(self, dimension: int) -> tuple[int, ...]:
        """The ranks whose coordinates differ from this rank's in only one dimension."""
        stride = self._stride(dimension)
        first = self.members.index(self.rank) - self.coordinate(dimension) * stride
        return self.members[first::stride][: self.sizes[dimension]]

    def times(self, inner: Mesh) -> Mesh:
        """The grid that two meshes through this rank span, if its ranks are evenly spaced.

        No rank knows the others' meshes. If they are irregular, the ranks' layouts disagree.
        """
        members = tuple(row + each - self.rank for row in self.members for each in inner.members)
        names = dimension_names((*self.names, *inner.names))
        return Mesh(names, self.sizes + inner.sizes, members, self.rank)

    def is_valid(self) -> bool:
        return min(self.members) >= 0 and len(set(self.members)) == len(self.members)

    def _stride(self, dimension: int) -> int:
        return math.prod(self.sizes[dimension + 1 :])


def dimension_names(wanted: Sequence[str]) -> tuple[str, ...]:
    """Distinct names of the characters that the format allows."""
    names: list[str] = []
    for each in wanted:
        name = re.sub(r"\W", "_", each, flags=re.ASCII)
        while not name or name in names:
            name += "_"
        names.append(name)
    return tuple(names)


@dataclass(frozen=True)
class Layout:
    """Which part of a tensor this rank holds. Along any other dimension, ranks hold replicas."""

    mesh: Mesh
    shape: tuple[int, ...]
    """That of the whole tensor."""
    sharded: Mapping[int, int] = field(default_factory=dict)
    """The axis that each of these dimensions of the mesh splits."""
    ranges: Mapping[int, Sequence[Range]] = field(default_factory=dict)
    """The indices that this rank holds of each such axis."""
    partial: Mapping[int, str] = field(default_factory=dict)
    """The operation that combines the ranks' values along each of these dimensions."""
    flat: bool = False
    """Whether axis 0 stands for all the elements, in row-major order."""

    def across(self, outer: Mesh, reduce: str | None = None) -> Layout:
        """This layout on each rank of another mesh, as replicas or as values to be reduced."""
        shift = len(outer.sizes)
        partial = dict.fromkeys(range(shift), reduce) if reduce else {}
        return replace(
            self,
            mesh=outer.times(self.mesh),
            sharded={shift + each: axis for each, axis in self.sharded.items()},
            partial=partial | {shift + each: how for each, how in self.partial.items()},
        )

    def has_replicas(self) -> bool:
        return any(self.mesh.sizes[each] > 1 for each in self._replicated())

    def to_json(self) -> dict[str, object]:
        names, sizes, members, rank = self.mesh
        outermost_last = sorted(self.sharded.items(), reverse=True)
        optional = {
            "members": members if members != tuple(range(len(members))) else None,
            "ranges": {str(axis): ranges for axis, ranges in self.ranges.items()},
            "flat": self.flat,
            "replicated": [names[each] for each in self._replicated()],
            "reduce": {names[each]: how for each, how in self.partial.items() if how != "sum"},
        }
        return {
            "mesh": ",".join(f"{name}={size}" for name, size in zip(names, sizes, strict=True)),
            "sharded": {str(axis): names[each] for each, axis in outermost_last},
            "partial": [names[each] for each in self.partial],
            "device": members.index(rank),
            "ranks": len(members),
            "shape": self.shape,
            **{name: value for name, value in optional.items() if value},
        }

    def _replicated(self) -> list[int]:
        used = {*self.sharded, *self.partial}
        return [each for each in range(len(self.mesh.sizes)) if each not in used]


def whole(shape: Sequence[int]) -> Layout:
    """The layout of a tensor that only this rank holds, to be spread with `across`."""
    rank = torch.distributed.get_rank()
    return Layout(Mesh((), (), (rank,), rank), tuple(shape))
