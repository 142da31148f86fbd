"""Tests of real CUDA PyTorch on virtual GPUs. All are slow, and skip under any other PyTorch."""

import importlib.util
import runpy
from pathlib import Path

import pytest

from commands import ROOT, run
from virtual_gpus import VirtualGpus

OLDEST_PYTORCH = (2, 9)


def reason_to_skip():
    """Reads PyTorch's version file, since importing its CUDA build takes seconds."""
    package = importlib.util.find_spec("torch")
    if package is None:
        return "this Python has no PyTorch"
    build = runpy.run_path(str(Path(package.origin).with_name("version.py")))
    version = build["__version__"]
    if build["cuda"] is None or tuple(map(int, version.split(".")[:2])) < OLDEST_PYTORCH:
        return f"virtual GPUs need a CUDA build of PyTorch 2.9 or later, and this is {version}"
    return None


REASON_TO_SKIP = reason_to_skip()


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.slow)
    if REASON_TO_SKIP:
        item.add_marker(pytest.mark.skip(reason=REASON_TO_SKIP))


@pytest.fixture(scope="session")
def virtual_gpus(tmp_path_factory):
    return VirtualGpus(lambda: tmp_path_factory.mktemp("weir") / "out")


@pytest.fixture(scope="session")
def library_file(tmp_path_factory):
    """The virtual library, for tests that call it without Weir."""
    folder = tmp_path_factory.mktemp("library")
    run(ROOT / "virtual-gpu/build-library", folder)
    return folder / "libcuda.so.1"
