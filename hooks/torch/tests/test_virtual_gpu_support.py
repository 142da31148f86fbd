"""A PyTorch that cannot use a virtual GPU must not pass as clean."""

import sys

import pytest
import torch

from commands import findings_of, weir


@pytest.mark.slow
@pytest.mark.skipif(torch.version.cuda is not None, reason="this needs a CPU build of PyTorch")
def test_a_cpu_build_is_told_what_to_install(tmp_path):
    options = ["--virtual-gpus", 1, "--strict", "--out", tmp_path]
    weir("run", *options, "--", sys.executable, "-c", "import torch", exits=(1,))
    [finding] = findings_of(tmp_path)
    assert finding["kind"] == "not-modelled"
    assert "built without CUDA" in finding["message"]
    assert "install a CUDA build of PyTorch 2.9 or later" in finding["message"]
