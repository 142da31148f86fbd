"""Passes the program's events to the observers, and keeps their failures from the program."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.optim import Optimizer

from weir_torch import _call_stack, _process, _program_errors
from weir_torch._numerics.forward_origins import Origin
from weir_torch._numerics.module_calls import ModuleCall
from weir_torch._numerics.observer import Observer
from weir_torch._numerics.operator_call import OperatorCall
from weir_torch._numerics.operator_kinds import OperatorKind, kind_of
from weir_torch._numerics.steps import StepTracker
from weir_torch._trace import dispatch_mode, thread_modes, tracer
from weir_torch._trace.emitter import thread_state


class Monitor:
    """The observers of one process or `watch` block, and the steps that they share."""

    def __init__(self, observers: Sequence[Observer], steps: StepTracker) -> None:
        self.steps = steps
        self.is_watching = False
        """Whether any observer watches the current step."""
        self._observers = tuple(observers)
        self._working = self._observers
        self._before: Sequence[Observer] = ()
        self._after: Sequence[Observer] = ()
        self._choose_watchers()

    def needs_mode(self) -> bool:
        """Whether any observer looks at operators, in any step."""
        return any(
            _overrides(each, "before") or _overrides(each, "after") for each in self._working
        )

    def on_module_call(
        self, call: ModuleCall, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> None:
        steps = self.steps
        if not call.recomputed and len(steps.modules.thread.calls) == 1:
            if steps.ends_at_top_level_call(call.module):
                self.end_step()
            steps.has_called_module = steps.modules.thread.has_called_module = True
            steps.updating = False
            if self._before or self._after:
                thread_modes.add_to_current_thread()
        if self.is_watching:
            self._record_function_node()
            steps.modules.assign_path(call)
            if call.reported:
                self.notify("before_forward", call, args, kwargs)

    def before_backward(self, losses: object) -> None:
        self.steps.on_backward()
        self.notify("before_backward", losses)

    def after_backward(self) -> None:
        self.steps.updating = True
        self.notify("after_backward")

    def before_optimizer_step(self, optimizer: Optimizer, has_closure: bool) -> None:
        self.steps.updating, self.steps.optimizer = True, optimizer
        self.notify("before_optimizer_step", optimizer, has_closure)

    def after_optimizer_step(self, optimizer: Optimizer) -> None:
        self.steps.optimizer = None
        self.notify("after_optimizer_step", optimizer)
        if self.steps.ends_after_optimizer_step():
            self.end_step()

    def end_step(self) -> None:
        try:
            self.notify("end_step")
        finally:
            self.steps.next_step()
            self._choose_watchers()
        if not self.is_watching:
            self.steps.origins.clear()
        if not _call_stack.in_backward():  # autograd would undo any change to the thread's modes
            self._update_mode()

    def notify(self, event: str, *arguments: object) -> None:
        for observer in self._working:
            try:
                getattr(observer, event)(*arguments)
            except Exception as failure:
                self.handle_failure(failure, [observer])

    def observe(
        self,
        run: Callable[..., Any],
        operator: Any,
        types: Sequence[type],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> Any:
        """Runs an operator for the dispatch mode, between the observers' `before` and `after`."""
        call = self.begin_call(operator, None, args, kwargs)
        result = run(operator, types, args, kwargs)
        if call is not None:
            self.end_call(call, result)
        return result

    def begin_call(
        self,
        operator: Any,
        kind: OperatorKind | None,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> OperatorCall | None:
        """Returns None for an operator that is not part of a step, or that computes nothing."""
        if _process.is_dataloader_worker() or torch._C._get_tracing_state() is not None:
            return None
        try:
            call = OperatorCall(self.steps, operator, kind or kind_of(operator), args, kwargs)
            if self.steps.origins.has_new_node():
                self.steps.origins.record(call.origin, _nodes_to_come(call))
        except Exception as failure:
            self.handle_failure(failure, [*self._before, *self._after])
            return None
        if call.kind.view:
            if call.kind.short_name == "lift_fresh":
                self._call_muted(self._after, lambda observer: observer.on_literal(args[0]))
            return None
        if self._before:
            self._call_muted(self._before, lambda observer: observer.before(call))
        return call

    def end_call(self, call: OperatorCall, result: object) -> None:
        self._call_muted(self._after, lambda observer: observer.after(call, result))

    def close(self) -> None:
        dispatch_mode.observe = None
        self._working = self._observers
        self.notify("close")

    def abandon(self) -> None:
        dispatch_mode.observe = None
        for observer in self._observers:
            observer.abandon()

    def handle_failure(
        self, failure: Exception, affected: Sequence[Observer] | None = None
    ) -> None:
        """Stops the affected observers, by default all. The program's own exception is raised."""
        if _program_errors.belongs_to_program(failure):
            for observer in self._working:
                observer.interrupt(failure)
            raise failure
        failed = [each for each in self._working if affected is None or each in affected]
        self._working = tuple(each for each in self._working if each not in failed)
        self._choose_watchers()
        for observer in failed:
            observer.fail(failure)

    def _record_function_node(self) -> None:
        """A custom function that starts by calling a module belongs to that module's caller."""
        origins, calls = self.steps.origins, self.steps.modules.thread.calls
        if origins.has_new_node():
            caller = calls[-2].path if len(calls) > 1 else None
            origins.record(Origin("apply", caller, tuple(_call_stack.user_first_frames())), 0)

    def _call_muted(self, observers: Sequence[Observer], send: Callable[[Observer], None]) -> None:
        was_muted, thread_state.muted = thread_state.muted, True
        try:
            with torch._C.DisableTorchFunction():
                for observer in observers:
                    try:
                        send(observer)
                    except Exception as failure:
                        self.handle_failure(failure, [observer])
        finally:
            thread_state.muted = was_muted

    def _choose_watchers(self) -> None:
        watchers = [each for each in self._working if each.watches(self.steps.step)]
        self.is_watching = bool(watchers)
        self._before = [each for each in watchers if _overrides(each, "before")]
        self._after = [each for each in watchers if _overrides(each, "after")]
        dispatch_mode.observe = self.observe if self._before or self._after else None

    def _update_mode(self) -> None:
        """Takes the mode off this thread while nothing needs it, since it slows every operator.

        It stays in a compiled program, whose graphs Dynamo would otherwise compile again.
        """
        if self._before or self._after:
            thread_modes.add_to_current_thread()
        elif tracer.current is None and not has_compiled():
            thread_modes.remove_from_current_thread()


def has_compiled() -> bool:
    """Whether the program has used torch.compile."""
    counters = getattr(sys.modules.get("torch._dynamo.utils"), "counters", {})
    return bool(counters.get("stats"))


def _overrides(observer: Observer, event: str) -> bool:
    return getattr(type(observer), event) is not getattr(Observer, event)


def _nodes_to_come(call: OperatorCall) -> int:
    """After a write to a view, autograd wraps the operator's node in a new one."""
    target = call.args[0] if call.kind.written and call.args else None
    with torch._C.DisableTorchFunction():
        return int(
            isinstance(target, torch.Tensor) and target._is_view() and torch.is_grad_enabled()
        )
