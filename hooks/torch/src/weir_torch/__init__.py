"""Traces and dumps a PyTorch program for Weir.

`weir run -- python train.py` needs none of this. These are for a program that is started in some
other way, or that marks its own steps. With nothing watching, all but `watch` do nothing.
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
    statistics: bool = False,
    only: Sequence[str] = (),
    exclude: Sequence[str] = (),
    limit: int = 16 << 30,
) -> AbstractContextManager[None]:
    """Keeps a block's trace and dumps in the folder `out`, for `weir check` and `weir diff`.

    It covers every thread. `dump` gives the steps, such as "1,2" or "10-12", and the arguments
    after it are those of `weir run --dump-...`. Ranks may share a folder, but one that holds this
    rank already is refused with FileExistsError. Under `weir run`, or inside another such block,
    the outer one goes on and this one only says so. On a PyTorch that is too old, the folder gets
    only a warning.
    """
    from weir_torch import _versions

    refusal = _versions.PYTHON_REFUSAL
    if refusal is not None:
        import contextlib
        import sys

        print(f"weir: {refusal}, so nothing is kept in {out}", file=sys.stderr)
        return contextlib.nullcontext()
    from weir_torch import _startup
    from weir_torch._dump.settings import Settings

    wanted = None if dump is None else Settings.of(dump, statistics, only, exclude, limit)
    return _startup.watch(out, trace, wanted)


def dump(name: str, tensor: Tensor) -> None:
    """Adds a tensor to this step's dump, if the step is kept."""
    _tell_training("add", name, tensor)


def end_step() -> None:
    """Ends a step. From the first call on, nothing else does."""
    _tell_training("end_step")


def manual_steps() -> None:
    """Leaves the ends of steps to `end_step`, even before its first call."""
    _tell_training("manual_steps")


def _tell_training(function: str, *arguments: object) -> None:
    from weir_torch import _versions

    if _versions.REFUSAL is None:
        from weir_torch._dump import training

        getattr(training, function)(*arguments)
