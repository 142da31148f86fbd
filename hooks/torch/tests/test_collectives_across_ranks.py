"""Mismatches and deadlocks of gloo ranks, and the correct programs that must give neither."""

import json
import sys

import pytest
import torch

from commands import TESTS, expected_findings, findings_of, python, reported_findings, weir
from rank_findings import (
    FAULTY,
    MISMATCHES,
    RANKS,
    assert_each_fault_is_one_error,
    coverage_of,
    errors_of,
    events_of,
    line_in,
    marked_lines,
    status_of,
)

pytestmark = pytest.mark.slow

BLOCKED = RANKS / "blocked.py"
LIFETIMES = RANKS / "lifetimes.py"
CERTAIN_WAITS = (
    "future",
    "functional_result",
    "any_source",
    "group_creation",
    "ddp_constructor",
    "ddp_backward",
    "ddp_comm_hook",
    "idle_threads",
    "joined_thread",
)
UNCERTAIN_WAITS = (
    "sleeping_thread",
    "timeout",
    "awaited_signal",
    "other_backward",
    "caught_group_timeout",
)


def run(out, *arguments, options=(), **settings):
    return weir("run", "--out", out, *options, "--", sys.executable, *arguments, **settings)


def test_correct_programs_have_every_call_matched_and_no_finding(tmp_path):
    run(tmp_path, RANKS / "correct.py")

    assert findings_of(tmp_path) == []
    assert coverage_of(tmp_path)["calls"] > 250
    assert coverage_of(tmp_path)["unmatched"] == 0


def test_a_call_that_is_skipped_or_differs_is_shown_with_each_ranks_line(tmp_path):
    run(tmp_path, FAULTY, *MISMATCHES, exits=(1,))
    assert_each_fault_is_one_error(tmp_path, "collective-mismatch", MISMATCHES)


@pytest.mark.parametrize(
    ("name", "options"), [("across_groups", []), ("both_send", ["--no-torch-trace"])]
)
def test_a_deadlock_is_stopped_without_a_timeout(tmp_path, name, options):
    run(tmp_path, FAULTY, name, options=options, exits=(1,))

    assert status_of(tmp_path) == "deadlocked"
    assert_each_fault_is_one_error(tmp_path, "deadlock", [name])


@pytest.mark.skipif(torch.__version__ < "2.8", reason="FSDP2 needs a device in older releases")
def test_ranks_that_gather_different_modules_of_one_size_get_a_warning(tmp_path):
    run(tmp_path, FAULTY, "other_expert")
    [found] = findings_of(tmp_path)

    assert (found["kind"], found["severity"]) == ("collective-mismatch", "warning")
    assert all(each in found["message"] for each in ("differ in module", "unit 1", "unit 2"))


def test_a_rank_that_exits_early_is_named(tmp_path):
    run(tmp_path, FAULTY, "exited", exits=(1,))

    assert_each_fault_is_one_error(tmp_path, "deadlock", ["exited"])
    [error] = errors_of(tmp_path)
    assert (error["rank"], {line_in(FAULTY, error["site"])}) == (1, marked_lines(FAULTY, "leaves"))


@pytest.fixture(scope="module")
def blocked(tmp_path_factory):
    """A folder with the run of each job that hangs."""
    folder = tmp_path_factory.mktemp("blocked")
    python(BLOCKED, folder, *CERTAIN_WAITS, *UNCERTAIN_WAITS)
    return folder


def stalled_threads(run_directory):
    return events_of(run_directory / "rank0/process-1.jsonl")[-1]["threads"]


@pytest.mark.parametrize("name", CERTAIN_WAITS)
def test_a_stall_shows_the_waiting_line_and_no_thread_that_could_go_on(blocked, name):
    threads = stalled_threads(blocked / name)
    waiting = [each for each in threads if not each.get("idle")]

    assert all(len(each["waits"]) == 1 and not each.get("timed") for each in waiting)
    assert {line_in(BLOCKED, each["site"]) for each in waiting} == marked_lines(BLOCKED, name)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("ddp_backward", "DDP:all_reduce"),
        ("ddp_constructor", "DDP:all_gather"),
        ("future", "all_reduce"),
    ],
)
def test_the_calls_that_ddp_makes_itself_are_named_as_its_own(blocked, name, call):
    events = events_of(blocked / name / "rank0/process-1.jsonl")
    assert [each["name"] for each in events if each["op"] == "collective_enter"][-1] == call


@pytest.mark.parametrize("name", UNCERTAIN_WAITS)
def test_a_stall_shows_a_thread_that_could_go_on(blocked, name):
    active = [each for each in stalled_threads(blocked / name) if not each.get("idle")]
    assert any(each.get("timed") or "waits" not in each for each in active)


def test_the_deadlocks_of_watched_jobs_are_found_after_they_were_killed(blocked):
    traces = [each for name in CERTAIN_WAITS for each in (blocked / name).glob("*/process-1.jsonl")]
    report = json.loads(weir("check", "--format", "json", *traces, exits=(1,)).stdout)
    found = [
        (trace["file"].split("/")[-3], each["kind"])
        for trace in report["traces"]
        for each in trace["findings"]
        if each["severity"] == "error"
    ]

    assert sorted(found) == sorted((name, "deadlock") for name in CERTAIN_WAITS)


def test_no_rank_is_accused_for_a_failure_or_for_a_call_that_was_not_seen(tmp_path):
    names = ["initialized_twice", "backend_called_directly", "crash", "failing_exit", "fake_group"]
    done = run(tmp_path, LIFETIMES, *names, "failing_quit", "bare_backend")
    warnings = [each for each in findings_of(tmp_path) if each.get("site")]

    assert "initialized_twice [0, 0]\nbackend_called_directly [0, 0]\n" in done.stdout
    assert "fake_group [0, 0]" in done.stdout
    assert "bare_backend [0, 0]" in done.stdout
    assert errors_of(tmp_path) == []
    assert reported_findings(warnings) == expected_findings(LIFETIMES)


def test_the_calls_that_only_hccl_has_are_matched(tmp_path):
    path = f"{TESTS}:{TESTS / 'mock_devices/ascend'}"
    done = run(tmp_path, LIFETIMES, "hccl", PYTHONPATH=path)

    assert "hccl [0, 0]" in done.stdout
    assert errors_of(tmp_path) == []
    assert (coverage_of(tmp_path)["calls"], coverage_of(tmp_path)["unmatched"]) == (10, 0)
