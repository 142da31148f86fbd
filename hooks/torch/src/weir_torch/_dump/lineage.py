"""Describes how a tensor was computed from the dumped tensors before it."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from itertools import chain
from typing import NamedTuple

from weir_torch._numerics.float_types import coarser

_MAX_SOURCES = 64
_MAX_MODULES = 64
_MAX_SIGNATURES = 256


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


class ModuleWork(NamedTuple):
    """The part of a lineage's operators that ran in one module, or outside any."""

    path: str | None
    signatures: frozenset[str]
    site: tuple[str, ...]
    """That of the last of them."""


class Lineage(NamedTuple):
    """What `lineage` holds in docs/reference/formats/dump.md."""

    sources: tuple[Source, ...] = ()
    operators: tuple[str, ...] = ()
    precision: str | None = None
    modules: tuple[ModuleWork, ...] = ()
    external: bool = False
    partial: bool = False

    def as_source(self) -> Source | None:
        """The dumped tensor that this is, or is a view or a clone of."""
        is_unchanged = self.operators in ((), ("clone",)) and not (self.external or self.partial)
        is_source = is_unchanged and len(self.sources) == 1
        return self.sources[0] if is_source else None

    def reads_external(self) -> bool:
        return self.external or any(each.external for each in self.sources)

    def is_constant(self) -> bool:
        return not self.partial and all(each.constant for each in self.sources)

    def to_json(self) -> dict[str, object]:
        fields = {
            "sources": [each.to_json() for each in sorted(self.sources)],
            "operators": self.operators,
            "precision": self.precision,
            "modules": [each.path for each in self.modules],
            "digests": [_digest(each.signatures) for each in self.modules],
            "sites": [_leading_frames(each.site) for each in self.modules],
            "site": self.modules and self.modules[-1].site,
            "external": self.external,
            "partial": self.partial,
        }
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
    sources, operators, precisions, modules, external, partial = zip(*lineages, strict=True)
    merged = tuple(dict.fromkeys(chain.from_iterable(sources)))
    is_cut = len(merged) > _MAX_SOURCES
    return Lineage(
        _cut(sources) if is_cut else merged,
        tuple(dict.fromkeys(chain.from_iterable(operators))),
        reduce(coarser, precisions),
        _by_module(chain.from_iterable(modules)) if any(modules) else (),
        True in external,
        is_cut or True in partial,
    )


def derive(
    inputs: Sequence[Lineage], operator: str, precision: str | None, work: ModuleWork
) -> Lineage:
    """The lineage of what an operator computes from these inputs."""
    sources, operators, coarsest, modules, external, partial = merge(inputs)
    if operator not in operators:
        operators += (operator,)
    modules = _by_module((*modules, work)) if modules else (work,)
    return Lineage(sources, operators, coarser(coarsest, precision), modules, external, partial)


def _by_module(parts: Iterable[ModuleWork]) -> tuple[ModuleWork, ...]:
    """Joins the parts that have one path, at the place of the last of them."""
    joined: dict[str | None, ModuleWork] = {}
    for work in parts:
        path, signatures, site = work
        earlier = joined.pop(path, work).signatures
        is_complete = earlier is signatures or earlier <= signatures
        joined[path] = work if is_complete else ModuleWork(path, _union(earlier, signatures), site)
    return tuple(joined.values())[-_MAX_MODULES:]


def _union(first: frozenset[str], second: frozenset[str]) -> frozenset[str]:
    """Keeps only the operators' names once there are many signatures.

    A weight that is never dumped would otherwise gain one at each step, from its learning rate.
    """
    union = first | second
    if len(union) > _MAX_SIGNATURES:
        return frozenset(each.partition(",")[0] for each in union)
    return union


@lru_cache(4096)
def _digest(signatures: frozenset[str]) -> str:
    return f"{zlib.crc32(' '.join(sorted(signatures)).encode(errors='replace')):08x}"


@lru_cache(4096)
def _leading_frames(site: tuple[str, ...]) -> tuple[str, ...]:
    """The program's own line, and the innermost line of a library that it called."""
    in_library = [frame for frame in site if "-packages/" in frame]
    return tuple(dict.fromkeys([*site[:1], *in_library[:1]]))


def _cut(sources: Sequence[tuple[Source, ...]]) -> tuple[Source, ...]:
    """Keeps the latest sources, after those of the inputs that have the fewest.

    So a clipped gradient keeps the gradient itself, although its factor depends on all the others.
    """
    ranked = sorted(
        ((len(each), -source.order, source) for each in sources for source in each),
    )
    return tuple(dict.fromkeys(source for _, _, source in ranked))[:_MAX_SOURCES]
