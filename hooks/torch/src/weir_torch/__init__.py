"""Traces and dumps a PyTorch program for Weir.

`weir run -- python train.py` needs none of these functions. They are for a program that is started
in some other way, or that marks its own steps. Outside `weir run` and `watch`, the others do
nothing.
"""

# Every Python under `weir run` imports this file, so it imports nothing until it is used.
from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from contextlib import AbstractContextManager
    from os import PathLike

    from torch import Tensor

__all__ = ["dump", "end_step", "manual_steps", "watch"]


def watch(
    out: str | PathLike[str],
    *,
    trace: bool = True,
    dump: str | None = None,
    operators: bool = False,
    statistics: bool = False,
    only: Sequence[str] = (),
    exclude: Sequence[str] = (),
    limit: int = 16 << 30,
    check_numerics: bool = False,
    check_precision: bool = False,
) -> AbstractContextManager[None]:
    """Writes a block's trace and dumps to the folder `out`, for `weir check` and `weir diff`.

    It covers every thread. `dump` selects the steps, such as "1,2" or "10-12", and the arguments
    after it match the options `weir run --dump-...` and `weir run --check-...`.

    Ranks may share a folder, but one that already holds this rank is refused with FileExistsError.
    Under `weir run`, or inside another `watch` block, the outer session continues and this call
    only prints a message. On a PyTorch that is too old, the folder gets only a warning.
    """
    from weir_torch import _versions

    unsupported = _versions.UNSUPPORTED_PYTHON_REASON
    if unsupported is not None:
        import contextlib
        import sys

        print(f"weir: {unsupported}, so nothing is kept in {out}", file=sys.stderr)
        return contextlib.nullcontext()
    from weir_torch import _startup
    from weir_torch._dump.settings import DumpSettings

    settings = (
        None
        if dump is None
        else DumpSettings.parse(dump, statistics, only, exclude, limit, operators)
    )
    checks = {"numerics": check_numerics, "precision": check_precision}
    return _startup.watch(out, trace, settings, [name for name in checks if checks[name]])


def dump(name: str, tensor: Tensor) -> None:
    """Adds a tensor to the current step's dump, if that step is selected."""
    _call_training_hooks("add", name, tensor)


def end_step() -> None:
    """Ends the current step. After the first call, steps end only here."""
    _call_training_hooks("end_step")


def manual_steps() -> None:
    """Makes `end_step` the only way to end a step, even before its first call."""
    _call_training_hooks("manual_steps")


def _call_training_hooks(function: str, *arguments: object) -> None:
    from weir_torch import _versions

    if _versions.UNSUPPORTED_REASON is None:
        from weir_torch._dump import training_hooks

        getattr(training_hooks, function)(*arguments)
