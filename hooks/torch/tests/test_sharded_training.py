"""`weir diff --common` compares training that is divided among gloo ranks with one device."""

import shutil

import pytest
import torch

from assessments import assert_round_off
from commands import PROGRAMS, diff, python, weir

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(torch.__version__ < "2.6", reason="it needs FSDP2's public interface"),
]

CORRECT = ["ddp-2-accumulate", "fsdp-3", "sequence-2", "mesh-4", "1f1b-2-renumbered"]
# The suspect, its rank, and a part of the explanation.
FAULTY = {
    "ddp-2-bypass": ("head.weight.grad", None, "the gradients were not reduced"),
    "hsdp-4-samedata": ("input", None, "ranks 0-3 got the same data"),
    "allreduce-2-sum": ("head.weight.grad", None, "summed where they should be averaged"),
    "tp-2-gain": ("blocks.1.output", 1, "`blocks.1.gain` is `1` in the expected run"),
}
OTHERS = ["one-1", "one-1-tied-adamw-bfloat16", "gpipe-2-tied-adamw-bfloat16"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    out = tmp_path_factory.mktemp("parallel")
    python(PROGRAMS / "parallel_training.py", out, *OTHERS, *CORRECT, *FAULTY)
    return out


@pytest.mark.parametrize("name", CORRECT)
def test_divided_training_agrees_with_one_device_in_every_tensor(runs, name):
    report = diff(runs / "one-1", runs / name, "--common")

    assert_round_off(report)
    assert report["verdict"] in ("close", "identical")
    compared = {(each["step"], each["name"]) for each in report["tensors"]}
    for tensor in ("up.weight", "up.output", "up.weight.grad", "up.weight.updated"):
        assert (2, f"blocks.1.{tensor}") in compared


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_has_its_tensor_its_rank_and_its_cause(runs, name):
    report = diff(runs / "one-1", runs / name, "--common")

    tensor, rank, cause = FAULTY[name]
    assert (report["verdict"], report["assessment"]) == ("different", "fault")
    assert (report["suspect"]["name"], report["suspect"]["rank"]) == (tensor, rank)
    assert cause in report["suspect"]["explanation"]


def test_two_divided_runs_agree_with_each_other(runs):
    weir("diff", "--common", runs / "1f1b-2-renumbered", runs / "mesh-4")


def test_stages_that_share_a_weight_differ_by_round_off_in_bfloat16(runs):
    options = "tied-adamw-bfloat16"
    assert_round_off(diff(runs / f"gpipe-2-{options}", runs / f"one-1-{options}", "--common"))


def test_a_run_that_lacks_a_rank_does_not_pass(runs, tmp_path):
    shutil.copytree(runs / "mesh-4", tmp_path / "run", ignore=shutil.ignore_patterns("rank3"))

    options = "--common", "--allow-round-off"
    done = weir("diff", *options, runs / "one-1", tmp_path / "run", exits=(1, 2))

    assert "has 4 ranks, and no dump of step 1 from rank 3" in done.stdout
