"""Works out which part of a DTensor this rank holds, without communicating."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from typing import Any

import torch

from weir_torch._dump.parallel.fallback import or_none
from weir_torch._dump.parallel.layout import Layout, Mesh, Range, dimension_names
from weir_torch._dump.unobserved import unobserved

_members: weakref.WeakKeyDictionary[Any, tuple[int, ...]] = weakref.WeakKeyDictionary()


def spec_of(tensor: torch.Tensor) -> Any:
    """A DTensor's mesh, placements and shape, or None for any other tensor."""
    return getattr(tensor, "_spec", None) if hasattr(tensor, "_local_tensor") else None


def is_elsewhere(tensor: torch.Tensor) -> bool:
    """Whether it is a DTensor on a mesh that leaves this rank out."""
    spec = spec_of(tensor)
    return spec is not None and spec.mesh.get_coordinate() is None


def mesh_of(device_mesh: Any) -> Mesh | None:
    """None if this rank is not in it."""
    coordinates = device_mesh.get_coordinate()
    if coordinates is None:
        return None
    if device_mesh not in _members:
        with unobserved():
            _members[device_mesh] = tuple(device_mesh.mesh.flatten().tolist())
    members, sizes = _members[device_mesh], tuple(device_mesh.shape)
    device = sum(at * math.prod(sizes[each + 1 :]) for each, at in enumerate(coordinates))
    names = device_mesh.mesh_dim_names or [f"dim{each}" for each in range(len(sizes))]
    return Mesh(dimension_names(names), sizes, members, members[device])


@or_none
def layout_of(spec: Any, split_last: int = 0) -> Layout | None:
    """`split_last` counts the leading dimensions of the mesh that split what the others left.

    That is what FSDP does to a tensor-parallel weight. PyTorch 2.4's placements do not say so.
    """
    mesh = None if spec is None else mesh_of(spec.mesh)
    if mesh is None:
        return None
    shape = tuple(spec.shape)
    sharded, partial = {}, {}
    for dimension, placement in enumerate(spec.placements):
        if placement.is_partial():
            partial[dimension] = _reduction_of(placement)
        elif type(placement).__name__ in ("Shard", "_StridedShard") and shape:
            sharded[dimension] = placement.dim % len(shape)
        elif not placement.is_replicate():
            partial[dimension] = type(placement).__name__
    ranges = {}
    for axis in sorted(set(sharded.values())):
        held: list[Range] = [(0, shape[axis])]
        dimensions = [each for each in sharded if sharded[each] == axis]
        for dimension, blocks in _splits(spec, mesh, axis, dimensions, split_last):
            count, index = mesh.sizes[dimension], mesh.coordinate(dimension)
            held = [
                piece
                for block in range(blocks)
                for piece in _chunk(_chunk(held, blocks, block), count, index)
            ]
        ranges[axis] = held
    return Layout(mesh, shape, sharded, ranges, partial)


def _reduction_of(placement: Any) -> str:
    """A subclass has rules of its own, as an embedding's result, which must be masked first."""
    kind = type(placement).__name__.lstrip("_")
    if kind == "NormPartial":
        order = float(placement.norm_type)
        return {math.inf: "max", -math.inf: "min", 0: "sum"}.get(order, f"norm{order:g}")
    return str(placement.reduce_op) if kind == "Partial" else kind


def _splits(
    spec: Any, mesh: Mesh, axis: int, dimensions: Sequence[int], split_last: int
) -> list[tuple[int, int]]:
    """The dimensions that split an axis, in the order in which they do.

    With each comes the number of blocks that it splits separately. A strided shard usually only
    stands for a later split, and must be taken as one, since the two differ for uneven sizes.
    """
    factors = {each: int(getattr(spec.placements[each], "split_factor", 1)) for each in dimensions}
    if max(factors.values()) == 1:
        stated = getattr(spec, "shard_order", None) or ()
        order = next((each.mesh_dims for each in stated if each.tensor_dim == axis), dimensions)
        return [(each, 1) for each in sorted(order, key=lambda each: each < split_last)]
    order = []
    for dimension in reversed(dimensions):
        blocks = [
            math.prod(mesh.sizes[each] for each in order[:at]) for at in range(len(order) + 1)
        ]
        if factors[dimension] not in blocks:
            return list(factors.items())
        order.insert(blocks.index(factors[dimension]), dimension)
    return [(each, 1) for each in order]


def _chunk(ranges: Sequence[Range], count: int, index: int) -> list[Range]:
    """One of `count` chunks of some indices, as `torch.chunk` cuts them. The last may be empty."""
    size = -(-sum(length for _, length in ranges) // count)
    first, end = index * size, (index + 1) * size
    chunk = []
    for start, length in ranges:
        if max(first, 0) < min(end, length):
            chunk.append((start + max(first, 0), min(end, length) - max(first, 0)))
        first, end = first - length, end - length
    return chunk
