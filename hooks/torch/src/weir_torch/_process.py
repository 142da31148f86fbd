"""What this process is in its job, and its private files."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path

import torch


def loads_data() -> bool:
    """Whether it is a DataLoader's worker, whose modules are no part of a training step."""
    return torch.utils.data.get_worker_info() is not None


def make_folders(folder: Path) -> None:
    if not folder.is_dir():
        make_folders(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def claim_folder(run: str | os.PathLike[str], rank: int) -> Path:
    """Makes a rank's folder, which must be new."""
    folder = Path(run).absolute() / f"rank{rank}"
    make_folders(folder.parent)
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        raise FileExistsError(
            f"{folder}: holds another run, which Weir never overwrites; remove it or choose another"
        ) from None
    return folder


def create(file: Path) -> int:
    """Opens a file that is new, and that only its owner can read."""
    return os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def write_all(descriptor: int, data: bytes | memoryview) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def say(message: str) -> None:
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in message)
    if sys.stderr is not None:
        with contextlib.suppress(OSError, ValueError):  # the program has closed it
            print(f"weir: {shown}", file=sys.stderr)
