"""Starts the hook where it is supported, and otherwise warns and leaves PyTorch untouched."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection, Iterator

from weir_torch import _private_files, _process, _rank, _versions, _warnings
from weir_torch._channel import FileChannel
from weir_torch._dump.settings import DumpSettings

_NOT_WATCHED = "so this process is neither checked nor dumped"


def from_environment() -> None:
    """Watches the rest of this process, if it was started by `weir run`."""
    if os.environ.get("WEIR_TRACE_SOCKET") and os.environ.get("WEIR_RUN_DIR"):
        _start_session()
    if os.environ.get("WEIR_VIRTUAL_GPUS"):
        from weir_torch._virtual import support

        support.start()


def _start_session() -> None:
    unsupported = _versions.UNSUPPORTED_REASON
    if unsupported is not None:
        _warnings.warn(f"{unsupported}, {_NOT_WATCHED}")
        return
    try:
        from weir_torch import _session

        _session.start_from_environment()
    except Exception as failure:
        _warnings.warn(_warnings.format_failure(failure, _NOT_WATCHED))


@contextlib.contextmanager
def watch(
    out: str | os.PathLike[str], trace: bool, dump: DumpSettings | None, checks: Collection[str]
) -> Iterator[None]:
    unsupported = _versions.UNSUPPORTED_REASON
    if unsupported is None:
        from weir_torch import _session

        with _session.watch(out, trace, dump, checks):
            yield
        return
    folder = _private_files.create_rank_folder(out, _rank.current().rank)
    _process.print_message(f"{unsupported}, {_NOT_WATCHED}")
    _warnings.send_as_trace(
        f"{unsupported}, {_NOT_WATCHED}", FileChannel(folder / "process-1.jsonl")
    )
    yield
