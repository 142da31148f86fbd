"""The example in the guide to collectives does what the guide shows."""

import re
import sys

import pytest
import torch

from commands import ROOT, weir

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(torch.__version__ < "2.13", reason="one PyTorch shows that the guide holds"),
]

GUIDE = (ROOT / "docs/guides/collectives.md").read_text()


def run_example(folder, *arguments, exits):
    command = sys.executable, "examples/skipped_step.py", *arguments
    return weir("run", "-n", 4, "--out", folder, "--", *command, cwd=ROOT, exits=exits).stderr


def test_the_hang_is_stopped_with_the_finding_that_the_guide_quotes(tmp_path):
    quoted = re.search(r"error\[collective-mismatch\].*?(?=```)", GUIDE, re.DOTALL)[0]

    assert quoted in run_example(tmp_path, exits=(1,))
    assert quoted in weir("check", tmp_path, exits=(1,)).stdout


def test_the_fixed_example_is_clean(tmp_path):
    quoted = re.search(r"\d+ collective calls matched across 4 ranks", GUIDE)[0]

    assert re.search(f"no findings .*; {quoted}\n", run_example(tmp_path, "fixed", exits=(0,)))
