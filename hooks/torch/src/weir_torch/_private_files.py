"""Creates the files and folders of a run directory, which only their owner can read."""

from __future__ import annotations

import os
from pathlib import Path


def create_folders(folder: Path) -> None:
    if not folder.is_dir():
        create_folders(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def create_rank_folder(run: str | os.PathLike[str], rank: int) -> Path:
    """Creates a rank's folder in a run directory. The folder must not exist yet."""
    folder = Path(run).absolute() / f"rank{rank}"
    create_folders(folder.parent)
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        raise FileExistsError(
            f"{folder}: holds another run, which Weir never overwrites; remove it or choose another"
        ) from None
    return folder


def create_file(file: Path) -> int:
    """Creates a file that must not exist yet, and returns its descriptor."""
    return os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def write_all(descriptor: int, data: bytes | memoryview) -> None:
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[os.write(descriptor, remaining) :]
