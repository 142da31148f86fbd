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
    the outer one goes on and this one only says so.
    """
    from weir_torch import _session
    from weir_torch._dump.settings import Settings

    wanted = None if dump is None else Settings.of(dump, statistics, only, exclude, limit)
    return _session.watch(out, trace, wanted)


def dump(name: str, tensor: Tensor) -> None:
    """Adds a tensor to this step's dump, if the step is kept."""
    from weir_torch._dump import training

    training.add(name, tensor)


def end_step() -> None:
    """Ends a step. From the first call on, nothing else does."""
    from weir_torch._dump import training

    training.end_step()


def manual_steps() -> None:
    """Leaves the ends of steps to `end_step`, even before its first call."""
    from weir_torch._dump import training

    training.manual_steps()
