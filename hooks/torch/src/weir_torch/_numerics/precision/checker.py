"""The observer that samples calls, has them recomputed, and sends the measurements."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from weir_torch import _program_errors, _warnings
from weir_torch._channel import TraceEvent
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.operator_call import OperatorCall
from weir_torch._numerics.precision import families, snapshots
from weir_torch._numerics.precision.arguments import (
    Arguments,
    NotRecomputableError,
    bind,
    tensors_in,
)
from weir_torch._numerics.precision.recomputation import Recomputation
from weir_torch._numerics.precision.sampling import Sampler
from weir_torch._virtual.host_views import unobserved

_is_computation = functools.cache(families.is_computation)


class PrecisionChecker(Observer):
    unchecked = "so the precision of later operators is not checked"

    def __init__(self, send: Callable[[TraceEvent], None]) -> None:
        self._send = send
        self._sampler = Sampler()
        self._declined: set[tuple[str, str]] = set()

    def before(self, call: OperatorCall) -> None:
        kind = call.kind
        if kind.opaque:
            self._decline(call, "the operators inside are not seen")
        elif not kind.collective and _is_computation(call.operator):
            shapes = tuple([(each.dtype, each.shape) for each in call.reads()])
            turn = self._sampler.choose(kind.name, call.site, shapes)
            if turn is not None:
                self._guarded(self._take_snapshots, call, turn)

    def after(self, call: OperatorCall, result: object) -> None:
        if self in call.notes:
            self._guarded(self._recompute, call, result)

    def _take_snapshots(self, call: OperatorCall, turn: int) -> None:
        live = bind(call.operator, call.args, call.kwargs)
        if not _only_transfers(call, live):
            model = families.model_of(call.operator, live)
            call.notes[self] = model, snapshots.take(call.kind, model, live, turn)

    def _recompute(self, call: OperatorCall, result: object) -> None:
        model, taken = call.notes.pop(self)
        furthest, fields = -1.0, None
        omits_items = call.kind.per_item and len(taken) < call.item_count()
        while taken:  # one at a time, to bound the memory
            each = Recomputation(call.operator, model, taken.pop(), result)
            if not each.is_empty and (distance := each.distance()) > furthest:
                furthest, fields = distance, each.fields()
        if fields is not None:
            fields["partial"] |= omits_items
            place = {"module": call.module, "step": call.step, "phase": call.phase}
            name = call.kind.name.removeprefix("aten.").rpartition(".")[0]
            self._send({"op": "recomputed", "name": name, "site": call.site} | place | fields)

    def _guarded(self, work: Callable[..., None], call: OperatorCall, argument: Any) -> None:
        """A failure on one operator leaves the others checked."""
        try:
            unobserved(work, call, argument)
        except NotRecomputableError as declined:
            self._decline(call, str(declined))
        except Exception as failure:
            if _program_errors.belongs_to_program(failure):
                raise
            self._decline(call, _warnings.format_failure(failure, "so it is passed over"))

    def _decline(self, call: OperatorCall, reason: str) -> None:
        name = call.kind.name.removeprefix("aten.")
        name = name if call.kind.opaque else name.rpartition(".")[0]
        if (name, reason) not in self._declined:
            self._declined.add((name, reason))
            self._send({"op": "not_recomputed", "name": name, "message": reason})


def _only_transfers(call: OperatorCall, live: Arguments) -> bool:
    """Whether it has no values, or moves them between devices and so may not be done yet."""
    devices = {each.device.type for _, each in tensors_in(live)}
    if live.get("device") is not None:
        devices.add(live["device"].type)
    is_copy = call.kind.short_name in ("_to_copy", "to", "copy", "_foreach_copy")
    return "meta" in devices or (is_copy and len(devices) > 1)
