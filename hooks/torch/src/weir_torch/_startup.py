"""Starts the hook where it is supported, and otherwise warns and leaves PyTorch untouched."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from weir_torch import _process, _rank, _versions, _warnings
from weir_torch._dump.settings import Settings
from weir_torch._trace.channel import FileChannel

_UNWATCHED = "so this process is neither checked nor dumped"


def from_environment() -> None:
    """Watches the rest of this process, as `weir run` asks."""
    if not (os.environ.get("WEIR_TRACE_SOCKET") and os.environ.get("WEIR_RUN_DIR")):
        return
    refusal = _versions.REFUSAL
    if refusal is not None:
        _warnings.warn(f"{refusal}, {_UNWATCHED}")
        return
    try:
        from weir_torch import _session

        _session.start_from_environment()
    except Exception as fault:
        _warnings.warn(_warnings.of_fault(fault, _UNWATCHED))


@contextlib.contextmanager
def watch(out: str | os.PathLike[str], trace: bool, dump: Settings | None) -> Iterator[None]:
    refusal = _versions.REFUSAL
    if refusal is None:
        from weir_torch import _session

        with _session.watch(out, trace, dump):
            yield
        return
    folder = _process.claim_folder(out, _rank.place().rank)
    _process.say(f"{refusal}, {_UNWATCHED}")
    _warnings.send_alone(f"{refusal}, {_UNWATCHED}", FileChannel(folder / "process-1.jsonl"))
    yield
