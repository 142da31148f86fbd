"""Prints what Python's safetensors finds in a step's files, and zlib's checksum of each."""

import json
import sys
import zlib
from pathlib import Path

from safetensors.numpy import load_file

step = Path(sys.argv[1])
for line in (step / "index.jsonl").read_text().splitlines():
    entry = json.loads(line)
    if "file" in entry:
        for name, array in sorted(load_file(step / entry["file"]).items()):
            print(name, array.dtype, array.tolist(), f"crc32:{zlib.crc32(array.tobytes()):08x}")
