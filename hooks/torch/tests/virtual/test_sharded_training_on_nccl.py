"""`weir diff --common` compares training that is divided among NCCL ranks with one GPU."""

import sys

import pytest

from assessments import assert_round_off
from commands import PROGRAMS, diff, weir

CORRECT = ["ddp-2-cuda", "fsdp-2-cuda", "tp-2-cuda"]
FAULTY = {"ddp-2-bypass-cuda": "were not reduced", "fsdp-2-samedata-cuda": "got the same data"}


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    out = tmp_path_factory.mktemp("parallel")
    # Outside Weir's own session, each rank can dump to the folder of its run.
    unwatched = "env", "-u", "WEIR_TRACE_SOCKET", sys.executable
    program = PROGRAMS / "parallel_training.py", out, "one-1-cuda", *CORRECT, *FAULTY
    weir("run", "--virtual-gpus", 2, "--out", out / "run", "--", *unwatched, *program)
    return lambda name: diff(out / "one-1-cuda", out / name, "--common")


@pytest.mark.parametrize("name", CORRECT)
def test_divided_training_agrees_with_one_gpu(compare, name):
    report = compare(name)

    assert_round_off(report)
    assert report["verdict"] in ("close", "identical")


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_has_its_cause(compare, name):
    report = compare(name)

    assert report["assessment"] == "fault"
    assert FAULTY[name] in report["suspect"]["explanation"]
