"""Tells whether this process is a DataLoader's worker, and prints the hook's messages."""

from __future__ import annotations

import contextlib
import sys

import torch


def is_dataloader_worker() -> bool:
    """Whether this is a DataLoader's worker, whose modules are not part of a training step."""
    return torch.utils.data.get_worker_info() is not None


def print_message(message: str) -> None:
    """Prints a line on standard error, with unprintable characters escaped."""
    escaped = "".join(
        c if c.isprintable() else c.encode("unicode_escape").decode() for c in message
    )
    if sys.stderr is not None:
        with contextlib.suppress(OSError, ValueError):  # the program has closed it
            print(f"weir: {escaped}", file=sys.stderr)
