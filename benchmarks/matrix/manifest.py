"""The list of a matrix's pairs and their right answers, as a file of tab-separated values."""

import csv
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path

FILE_NAME = "manifest.tsv"

ROUND_OFF = "round-off"
FAULT = "fault"
NO_EFFECT = "no-effect"
"""A planted change that altered no bit of the results, and so is not a fault."""
SWEEP = "sweep"
"""A fault of the magnitude that ends its label, which may be too small to see."""

MODEL = "<model>"
"""The outermost module, whose path is empty."""
LOSS = "<loss>"
"""The code of the loss, outside any module."""
UPDATE = "<update>"
"""Clipping and the optimizer's step, for any parameter."""
NOWHERE = "-"


@dataclass(frozen=True)
class Entry:
    expected: str
    actual: str
    answer: str
    module: str
    phase: str
    label: str
    """MODEL/SIZE/PRECISION/vs-PRECISION/CHANGES, where `+` joins the changes."""


def write(folder: Path, entries: Iterable[Entry]) -> None:
    """Writes each entry as it arrives, so that an interrupted matrix can still be scored."""
    with open(folder / FILE_NAME, "w", newline="", buffering=1) as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(field.name for field in fields(Entry))
        writer.writerows(map(astuple, entries))


def read(folder: Path) -> list[Entry]:
    with open(folder / FILE_NAME, newline="") as file:
        return [Entry(**row) for row in csv.DictReader(file, delimiter="\t")]
