"""Mismatches and deadlocks of NCCL ranks, and the correct programs that must give neither."""

import pytest

from rank_findings import (
    FAULTY,
    MISMATCHES,
    RANKS,
    assert_each_fault_is_one_error,
    coverage_of,
    status_of,
)


@pytest.mark.parametrize(
    "arguments", [["correct.py"], ["lifetimes.py", "two_backends", "eager_split"]]
)
def test_correct_programs_have_every_call_matched_and_no_finding(virtual_gpus, arguments):
    run = virtual_gpus.run(RANKS / arguments[0], *arguments[1:], BACKEND="nccl")

    assert all(f"{name} [0, 0]" in run.stdout for name in arguments[1:])
    assert run.findings == []
    assert coverage_of(run.directory)["unmatched"] == 0


def test_a_call_that_is_skipped_or_differs_is_shown_with_each_ranks_line(virtual_gpus):
    run = virtual_gpus.run(FAULTY, *MISMATCHES, BACKEND="nccl", exits=(1,))
    assert_each_fault_is_one_error(run.directory, "collective-mismatch", MISMATCHES)


def test_a_deadlock_that_the_library_aborts_is_shown_with_its_lines(virtual_gpus):
    run = virtual_gpus.run(FAULTY, "both_send", "exited", BACKEND="nccl", exits=(1,))
    assert_each_fault_is_one_error(run.directory, "deadlock", ["both_send", "exited"])


@pytest.mark.parametrize(("name", "backend"), [("across_groups", "nccl"), ("ddp_backward", "gloo")])
def test_a_deadlock_across_groups_is_stopped_without_a_timeout(virtual_gpus, name, backend):
    run = virtual_gpus.run(FAULTY, name, BACKEND=backend, exits=(1,))

    assert status_of(run.directory) == "deadlocked"
    assert_each_fault_is_one_error(run.directory, "deadlock", [name])
