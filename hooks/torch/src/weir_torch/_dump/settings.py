"""Parses the dump options: which steps and tensors to dump, in what form, and up to what size."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

_MAX_STEP_COUNT = 1_000_000
_LAST_STEP = 100_000_000


@dataclass(frozen=True)
class DumpSettings:
    steps: frozenset[int]
    statistics: bool
    only: re.Pattern[str] | None
    excluded: re.Pattern[str] | None
    limit: int
    operators: bool = False

    @staticmethod
    def parse(
        steps: str,
        statistics: bool,
        only: Sequence[str],
        exclude: Sequence[str],
        limit: int,
        operators: bool = False,
    ) -> DumpSettings:
        if limit < 0:
            raise ValueError(f"a dump's limit cannot be {limit} bytes")
        return DumpSettings(
            _parse_steps(steps),
            statistics,
            _compile_globs(only),
            _compile_globs(exclude),
            limit,
            operators,
        )

    @staticmethod
    def from_environment() -> DumpSettings | None:
        environment = os.environ
        if not environment.get("WEIR_DUMP"):
            return None
        return DumpSettings.parse(
            environment["WEIR_DUMP"],
            environment.get("WEIR_DUMP_STATISTICS") == "1",
            [line for line in environment.get("WEIR_DUMP_ONLY", "").split("\n") if line],
            [line for line in environment.get("WEIR_DUMP_EXCLUDE", "").split("\n") if line],
            int(environment.get("WEIR_DUMP_LIMIT", 16 << 30)),
            environment.get("WEIR_DUMP_OPERATORS") == "1",
        )

    def selects(self, name: str) -> bool:
        included = self.only is None or self.only.match(name)
        return bool(included and not (self.excluded and self.excluded.match(name)))


def _parse_steps(text: str) -> frozenset[int]:
    if not isinstance(text, str):
        raise TypeError(f'the steps to dump are text, such as "1,2" or "10-12", and not {text!r}')
    steps: set[int] = set()
    for part in text.split(","):
        bounds = re.fullmatch(r"\s*([0-9]{1,10})\s*(?:-\s*([0-9]{1,10})\s*)?", part)
        first, last = (int(bounds[1]), int(bounds[2] or bounds[1])) if bounds else (0, 0)
        if not 1 <= first <= last <= _LAST_STEP:
            raise ValueError(
                f"{part.strip()!r} in {text!r} is not a step or range of steps; "
                f'they are counted from 1, up to {_LAST_STEP:,}, as in "1,2" or "10-12"'
            )
        steps.update(range(first, min(last, first + _MAX_STEP_COUNT) + 1))
        if len(steps) > _MAX_STEP_COUNT:
            raise ValueError(f"{text!r} is more than {_MAX_STEP_COUNT:,} steps")
    return frozenset(steps)


def _compile_globs(patterns: Sequence[str]) -> re.Pattern[str] | None:
    """One expression that matches any of the patterns, in which only `*` is special."""
    listed = [patterns] if isinstance(patterns, str) else patterns
    escaped = [re.sub(r"[?\[]", r"[\g<0>]", pattern) for pattern in listed]
    return re.compile("|".join(map(fnmatch.translate, escaped))) if escaped else None
