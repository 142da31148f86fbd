"""One step's folder and index."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Mapping
from pathlib import Path

from weir_torch import _private_files
from weir_torch._dump.tensor_files import TensorFiles

VERSION = 1

_encode_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class StepFolder:
    """A tensor's line is appended only after its elements, so the index is valid after a kill."""

    def __init__(self, folder: Path, files: TensorFiles) -> None:
        folder.mkdir(mode=0o700)
        self.name = folder.name
        self.files = files
        self.count = self.index_bytes = 0
        self.orders = itertools.count()
        self.incomplete_reason: str | None = None
        """Why a tensor is missing from this step, if one is."""
        self.index = _private_files.create_file(folder / "index.jsonl")
        self._name_counts: dict[str, int] = {}
        self._torn = False
        self.append({"version": VERSION, "pid": os.getpid()})

    def unique_name(self, name: str) -> str:
        candidate = name
        while candidate in self._name_counts:
            self._name_counts[name] += 1
            candidate = f"{name}#{self._name_counts[name]}"
        self._name_counts[candidate] = 1
        return candidate

    def append(self, line: Mapping[str, object]) -> None:
        if not self._torn:
            self._torn = True
            text = to_json(line) + b"\n"
            _private_files.write_all(self.index, text)
            self.index_bytes += len(text)
            self._torn = False


def to_json(value: object) -> bytes:
    return _encode_json(value).encode()
