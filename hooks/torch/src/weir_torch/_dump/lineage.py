"""Describes how a tensor was computed from the dumped tensors before it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from weir_torch._numerics.float_types import coarser
from weir_torch._numerics.forward_origins import Origin

_MAX_SOURCES = 64
_MAX_MODULES = 64


class Source(NamedTuple):
    """A dumped tensor. Sources sort in the order in which they were dumped."""

    order: int
    step: int
    name: str
    external: bool = False
    """Whether it would be external if operators' results were not dumped."""
    constant: bool = False
    """Whether it would have no source if operators' results were not dumped."""

    def to_json(self) -> dict[str, object]:
        return {"step": self.step, "name": self.name}


class Lineage(NamedTuple):
    """The fields are those of `lineage` in docs/reference/formats/dump.md."""

    sources: tuple[Source, ...] = ()
    operators: tuple[str, ...] = ()
    precision: str | None = None
    modules: tuple[str | None, ...] = ()
    site: tuple[str, ...] = ()
    external: bool = False
    partial: bool = False

    def as_source(self) -> Source | None:
        """The dumped tensor that this is, or is a view of."""
        is_source = len(self.sources) == 1 and not (self.operators or self.external or self.partial)
        return self.sources[0] if is_source else None

    def reads_external(self) -> bool:
        return self.external or any(each.external for each in self.sources)

    def is_constant(self) -> bool:
        return not self.partial and all(each.constant for each in self.sources)

    def to_json(self) -> dict[str, object]:
        fields = self._asdict() | {"sources": [each.to_json() for each in sorted(self.sources)]}
        return {name: value for name, value in fields.items() if value}


CONSTANT = Lineage()
EXTERNAL = Lineage(external=True)
UNSEEN = Lineage(partial=True)


def merge(lineages: Sequence[Lineage]) -> Lineage:
    """The lineage of something that is made of all of these. The last one's site is kept."""
    if len(lineages) == 1:
        return lineages[0]
    if not lineages:
        return CONSTANT
    sources, operators, precisions, modules, sites, external, partial = zip(*lineages, strict=True)
    merged = tuple(dict.fromkeys([source for each in sources for source in each]))
    is_cut = len(merged) > _MAX_SOURCES
    return Lineage(
        _cut(sources) if is_cut else merged,
        tuple(dict.fromkeys([name for each in operators for name in each])),
        reduce(coarser, precisions),
        _distinct_last([path for each in modules for path in each]),
        next(filter(None, reversed(sites)), ()),
        True in external,
        is_cut or True in partial,
    )


def derive(
    inputs: Sequence[Lineage], operator: str, precision: str | None, origin: Origin
) -> Lineage:
    """The lineage of what an operator computes from these inputs."""
    sources, operators, coarsest, modules, _, external, partial = merge(inputs)
    if not modules or modules[-1] != origin.module:
        modules = _distinct_last([*modules, origin.module])
    if operator not in operators:
        operators += (operator,)
    coarsest = coarser(coarsest, precision)
    return Lineage(sources, operators, coarsest, modules, origin.site, external, partial)


def _distinct_last(paths: list[str | None]) -> tuple[str | None, ...]:
    """Keeps the last occurrence of each path."""
    return tuple(dict.fromkeys(reversed(paths)))[_MAX_MODULES - 1 :: -1]


def _cut(sources: Sequence[tuple[Source, ...]]) -> tuple[Source, ...]:
    """Keeps the latest sources, after those of the inputs that have the fewest.

    So a clipped gradient keeps the gradient itself, although its factor depends on all the others.
    """
    ranked = sorted(
        ((len(each), -source.order, source) for each in sources for source in each),
    )
    return tuple(dict.fromkeys(source for _, _, source in ranked))[:_MAX_SOURCES]
