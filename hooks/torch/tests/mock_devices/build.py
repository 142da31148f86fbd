"""Compiles the mock allocator against this Python's PyTorch, and caches it for that pair."""

import hashlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).with_name("allocator.cpp")


def library():
    torch = Path(importlib.util.find_spec("torch").origin).parent
    key = SOURCE.read_bytes() + os.fsencode(torch) + (torch / "version.py").read_bytes()
    built = SOURCE.parent / "__pycache__" / f"allocator-{hashlib.sha256(key).hexdigest()[:16]}.so"
    if not built.exists():
        built.parent.mkdir(exist_ok=True)
        temporary = built.with_suffix(f".{os.getpid()}")
        command = ["g++", "-std=c++20", "-O1", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
        for root in (torch, Path(sys.prefix)):
            command += ["-isystem", root / "include", "-L", root / "lib"]
        subprocess.run([*command, "-o", temporary, SOURCE, "-lc10"], check=True)
        temporary.replace(built)
    return built
