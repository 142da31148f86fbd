"""Chooses the calls to recompute. The choice depends only on the program's own calls."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

_MAX_SITES = 16_384
_MAX_SHAPES_AT_A_SITE = 32


@dataclass(slots=True)
class _Backoff:
    """Chooses calls 1, 2, 3, 4, 6, 8, 11, 14, 18 and so on: about 10 for each factor of 10."""

    calls: int = 0
    chosen: int = 0
    next_call: int = 1

    def choose(self) -> int | None:
        self.calls += 1
        if self.calls < self.next_call:
            return None
        self.next_call = self.calls + 1 + self.calls // 4
        self.chosen += 1
        return self.chosen - 1


@dataclass(slots=True)
class _Site:
    by_shapes: dict[int, _Backoff] = field(default_factory=dict)
    other_shapes: _Backoff = field(default_factory=_Backoff)
    """Shared by all later shapes, since a growing cache has a new one at every call."""


class Sampler:
    """Counts the calls of each operator, by call site and by the types and shapes of its inputs."""

    def __init__(self) -> None:
        self._sites: dict[Hashable, _Site] = {}

    def choose(self, operator: Hashable, site: Hashable, shapes: Hashable) -> int | None:
        """None to pass over this call, or else how many calls like it were chosen before."""
        key: Hashable = operator, site
        if key not in self._sites and len(self._sites) >= _MAX_SITES:
            key = operator
        counts = self._sites.get(key) or self._sites.setdefault(key, _Site())
        digest = hash(shapes)  # the shapes of a list of tensors would take much memory
        if digest not in counts.by_shapes and len(counts.by_shapes) < _MAX_SHAPES_AT_A_SITE:
            counts.by_shapes[digest] = _Backoff()
        return counts.by_shapes.get(digest, counts.other_shapes).choose()
