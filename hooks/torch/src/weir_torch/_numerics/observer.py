"""The interface of whatever watches a program's steps and operators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from torch import Tensor
from torch.optim import Optimizer

from weir_torch import _warnings
from weir_torch._numerics.module_calls import ModuleCall
from weir_torch._numerics.operator_call import OperatorCall


class Observer:
    """Receives a program's events, on the threads that cause them. Override the ones needed.

    `before` and `after` run with the trace muted, and below autograd, autocast and every dispatch
    mode. The other methods run as the program does, so they must mute their own tensor operations.
    """

    unchecked = "so some operators are not checked"
    """Ends the warning that follows a failure of this observer."""

    def watches(self, step: int) -> bool:
        """Whether this step's operators and module paths are needed. It is asked once a step."""
        return True

    def before(self, call: OperatorCall) -> None:
        """An operator is about to run."""

    def after(self, call: OperatorCall, result: object) -> None:
        """An operator has returned. On a device, its work is enqueued on the current stream."""

    def on_literal(self, tensor: Tensor) -> None:
        """A tensor has been made from Python's or numpy's numbers, by no operator."""

    def before_forward(
        self, call: ModuleCall, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> None:
        """A module is called in a watched step, other than by a wrapper or a recomputation."""

    def after_forward(self, call: ModuleCall, result: object) -> None:
        """A call that was passed to `before_forward` has returned."""

    def before_backward(self, losses: object) -> None:
        """The program has called `backward`, outside any backward pass."""

    def after_backward(self) -> None:
        """That call has returned."""

    def before_optimizer_step(self, optimizer: Optimizer, has_closure: bool) -> None:
        """An optimizer is about to step. One that another optimizer steps is left out."""

    def after_optimizer_step(self, optimizer: Optimizer) -> None:
        """That optimizer has stepped."""

    def end_step(self) -> None:
        """The current step is ending."""

    def close(self) -> None:
        """The process or the `watch` block is ending."""

    def abandon(self) -> None:
        """This is a forked child, which must drop its parent's state and write nothing."""

    def interrupt(self, error: Exception) -> None:
        """The program's own exception is passing through this observer, which missed an event."""

    def fail(self, failure: Exception) -> None:
        """This observer, or the tracking of steps, has failed. No event follows but `close`."""
        _warnings.warn(_warnings.format_failure(failure, self.unchecked))
