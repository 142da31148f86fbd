"""What a dump keeps."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

_MOST_STEPS = 1_000_000
_LAST_STEP = 100_000_000


@dataclass(frozen=True)
class Settings:
    steps: frozenset[int]
    statistics: bool
    only: re.Pattern[str] | None
    excluded: re.Pattern[str] | None
    limit: int

    @staticmethod
    def of(
        steps: str, statistics: bool, only: Sequence[str], exclude: Sequence[str], limit: int
    ) -> Settings:
        if limit < 0:
            raise ValueError(f"a dump's limit cannot be {limit} bytes")
        return Settings(_steps(steps), statistics, _any_of(only), _any_of(exclude), limit)

    @staticmethod
    def from_environment() -> Settings | None:
        given = os.environ
        if not given.get("WEIR_DUMP"):
            return None
        return Settings.of(
            given["WEIR_DUMP"],
            given.get("WEIR_DUMP_STATISTICS") == "1",
            [line for line in given.get("WEIR_DUMP_ONLY", "").split("\n") if line],
            [line for line in given.get("WEIR_DUMP_EXCLUDE", "").split("\n") if line],
            int(given.get("WEIR_DUMP_LIMIT", 16 << 30)),
        )

    def takes(self, name: str) -> bool:
        chosen = self.only is None or self.only.match(name)
        return bool(chosen and not (self.excluded and self.excluded.match(name)))


def _steps(text: str) -> frozenset[int]:
    if not isinstance(text, str):
        raise TypeError(f'the steps to dump are text, such as "1,2" or "10-12", and not {text!r}')
    steps: set[int] = set()
    for part in text.split(","):
        ends = re.fullmatch(r"\s*([0-9]{1,10})\s*(?:-\s*([0-9]{1,10})\s*)?", part)
        first, last = (int(ends[1]), int(ends[2] or ends[1])) if ends else (0, 0)
        if not 1 <= first <= last <= _LAST_STEP:
            raise ValueError(
                f"{part.strip()!r} in {text!r} is no step or range of steps; "
                f'they are counted from 1, up to {_LAST_STEP:,}, as in "1,2" or "10-12"'
            )
        steps.update(range(first, min(last, first + _MOST_STEPS) + 1))
        if len(steps) > _MOST_STEPS:
            raise ValueError(f"{text!r} is more than {_MOST_STEPS:,} steps")
    return frozenset(steps)


def _any_of(patterns: Sequence[str]) -> re.Pattern[str] | None:
    """Only `*` is special."""
    listed = [patterns] if isinstance(patterns, str) else patterns
    plain = [re.sub(r"[?\[]", r"[\g<0>]", pattern) for pattern in listed]
    return re.compile("|".join(map(fnmatch.translate, plain))) if plain else None
