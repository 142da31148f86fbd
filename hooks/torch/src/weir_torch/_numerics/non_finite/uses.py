"""Reports what becomes of each NaN and infinity, once for each distinct cause and use."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from weir_torch import _warnings
from weir_torch._channel import TraceEvent
from weir_torch._numerics import events
from weir_torch._numerics.non_finite.values import Cause, Place, Value, earliest

_MAX_EVENTS_PER_USE = 1000
_MAX_UNUSED_PER_CAUSE = 16
_LONG_STREAK = 32


@dataclass(slots=True)
class Use:
    """Values that the program has put to one of the uses that the trace format lists."""

    kind: str
    values: Sequence[Value]
    site: Sequence[str] = ()
    name: str | Callable[[int], str | None] | None = None
    """The values' name, or a slow function that names the value at an index."""
    scale: Value | None = None
    """A loss scaler's scale."""

    def is_ready(self) -> bool:
        scale_arrived = self.scale is None or self.scale.bounds is not None
        return scale_arrived and all(each.resolved for each in self.values)

    def run(self, uses: UseReporter) -> None:
        found = [index for index, each in enumerate(self.values) if not each.is_finite]
        causes = [cause for index in found for cause in _causes_of(self.values[index])]
        if self.kind == "scaler":
            uses.end_scaled_step(causes, None if self.scale is None else self.scale.low)
        elif causes:
            name = partial(self.name, found[0]) if callable(self.name) else self.name
            uses.report(self.kind, causes, self.site, name)
            if self.kind == "host" and self.values[found[0]].nan_causes:
                uses.nans_on_host = self.values[found[0]].nan_causes


class UseReporter:
    """Sends `non_finite` events. A repeat is only counted, and its count is sent at the end."""

    def __init__(self) -> None:
        self.nans_on_host: Sequence[Cause] = ()
        """The causes of the last NaN that the program read."""
        self._sent: dict[object, TraceEvent] = {}
        self._counts: Counter[object] = Counter()
        self._events_of_use: Counter[str] = Counter()
        self._unused: dict[object, list[Cause]] = {}
        self._comparisons: dict[object, Place] = {}
        """The first comparison that met each cause's NaN."""
        self._streak_causes: Sequence[Cause] = ()
        self._streak: TraceEvent | None = None
        """The event for the steps in a row, up to the last, that a loss scaler had to skip."""

    def expect_use(self, cause: Cause) -> None:
        waiting = self._unused.setdefault(cause.key, [])
        if len(waiting) < _MAX_UNUSED_PER_CAUSE:
            waiting.append(cause)

    def discard(self, causes: Iterable[Cause]) -> None:
        """Notes that the program has dealt with these values, or that their use is known."""
        for cause in causes:
            waiting = self._unused.get(cause.key)
            if waiting:
                # Of several occurrences that met in one value, only the first was kept.
                waiting[:] = [each for each in waiting if each.serial < cause.serial]
            self.discard(cause.sources)

    def compare(self, causes: Iterable[Cause], comparison: Place) -> None:
        """A NaN compares as false. That may be how the program finds it, or may hide it."""
        for cause in causes:
            if self._unused.get(cause.key):
                self._comparisons.setdefault(cause.key, comparison)
            self.compare(cause.sources, comparison)

    def report(
        self,
        use: str,
        causes: Iterable[Cause],
        site: Sequence[str] = (),
        name: str | Callable[[], str | None] | None = None,
    ) -> None:
        causes = list(causes)
        self.discard(causes)
        where = use, *site
        new = [cause for cause in causes if where not in cause.uses]
        if not new:
            return
        for cause in new:
            cause.uses.add(where)
        causes = list(earliest(causes))
        key = where, *(cause.key for cause in causes)
        if key not in self._sent and self._has_room(use):
            self._sent[key] = _event(use, causes, site, name() if callable(name) else name)
            events.send(self._sent[key])
        if key in self._sent:
            self._counts[key] += 1

    def end_scaled_step(self, causes: Sequence[Cause], scale: float | None) -> None:
        """Takes the causes of the non-finite gradients that a loss scaler was given in one step."""
        previous, self._streak = self._streak, None
        if not causes:
            return
        self.report("scaler", causes)
        current = {cause.key for cause in causes}
        earlier = [each for each in self._streak_causes if previous and each.key in current]
        self._streak_causes = earliest([*earlier, *causes])
        count = previous["count"] + 1 if previous else 1
        self._streak = _event("scaler", self._streak_causes, (), None) | {"count": count}
        if scale is not None:
            self._streak["scale"] = events.real(scale)
        if count >= _LONG_STREAK and count.bit_count() == 1:
            events.send(self._streak)

    def close(self, complete: bool) -> None:
        """Without `complete`, an operator that was not followed may have discarded any value."""
        if self._streak is not None:
            events.send(self._streak)
        unused = [cause for waiting in self._unused.values() for cause in waiting]
        for cause in sorted(unused, key=lambda each: each.serial) if complete else ():
            if comparison := self._comparisons.get(cause.key):
                self.report("compared", [cause], comparison.site, comparison.name)
            else:
                self.report("unused", [cause])
        for key, event in self._sent.items():
            if self._counts[key] > 1 and event["kind"] != "scaler":
                events.send(event | {"count": self._counts[key]})

    def _has_room(self, use: str) -> bool:
        self._events_of_use[use] += 1
        if self._events_of_use[use] == _MAX_EVENTS_PER_USE + 1:
            _warnings.warn(
                f"more than {_MAX_EVENTS_PER_USE:,} kinds of NaN or infinity had the use `{use}`; "
                "the rest are not checked"
            )
        return self._events_of_use[use] <= _MAX_EVENTS_PER_USE


def _causes_of(value: Value) -> Sequence[Cause]:
    """A NaN's causes come with any overflow of scaled gradients, which may be the real reason."""
    if value.nan_causes:
        return [*value.nan_causes, *(each for each in value.infinity_causes if each.place.scaled)]
    if value.infinity_causes:
        return value.infinity_causes
    return () if value.garbage is None else (value.garbage,)


def _event(use: str, causes: Sequence[Cause], site: Sequence[str], name: str | None) -> TraceEvent:
    event: TraceEvent = {"op": "non_finite", "kind": use}
    if name:
        event["name"] = name
    if site:
        event["site"] = list(site)
    return event | {"causes": [cause.to_json() for cause in causes]}
