"""Weir names the same culprit as `fr_trace` in NCCL's Flight Recorder dumps."""

from flight_recorder_dumps import PROGRAM, assert_same_culprits


def test_the_culprits_are_those_of_fr_trace(virtual_gpus, tmp_path):
    """The virtual NCCL ends a rank at a mismatch, so only gloo's test has those."""
    done = virtual_gpus.run(
        PROGRAM, "nccl", tmp_path, "skip", gpus=3, options=["--no-torch-trace"], exits=(0, 1)
    )

    assert_same_culprits(tmp_path, ["skip"], done.stdout)
