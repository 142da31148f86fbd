"""Weir names the same culprit as `fr_trace` in gloo's Flight Recorder dumps."""

import sys

import pytest
import torch

from commands import run
from flight_recorder_dumps import KINDS, PROGRAM, assert_same_culprits


@pytest.mark.slow
@pytest.mark.skipif(torch.__version__ < (2, 10), reason="it needs gloo's dumps, and `fr_trace`")
def test_the_culprits_are_those_of_fr_trace(tmp_path):
    done = run(sys.executable, PROGRAM, "gloo", tmp_path, *KINDS)

    assert_same_culprits(tmp_path, KINDS, done.stdout)
