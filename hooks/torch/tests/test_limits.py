"""At each of its limits, the tracer either stays correct or warns of what it has lost."""

import json

import pytest

import check_cases
from commands import PROGRAMS, python

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("limits")
    python(PROGRAMS / "limits.py", made)
    return made


@pytest.fixture(scope="module")
def found(folder):
    return check_cases.findings(folder)


def events(folder, case):
    lines = (folder / case / "rank0/process-1.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def output(folder, case):
    return (folder / case / "output").read_text()


def test_a_replay_on_a_freed_tensor_is_found_however_long_ago_it_was_freed(found):
    [finding] = found["a_graphs_input_freed_long_ago"]
    assert (finding["severity"], finding["kind"]) == ("warning", "use-after-free")
    assert "limits.py" in finding["other_site"][0]


def test_the_last_warning_says_that_there_are_more(folder):
    warnings = [
        each["message"] for each in events(folder, "many_warnings") if each["op"] == "report"
    ]
    assert len(warnings) == 1001
    assert warnings[-1].startswith("more than 1,000 things are not checked")


@pytest.mark.parametrize(
    ("case", "warning"),
    [
        ("a_longer_storage_at_a_known_address", "the rest of it is not checked"),
        ("spawned_children", "does not reach the processes that are spawned"),
    ],
)
def test_what_the_hook_cannot_trace_is_a_warning(found, case, warning):
    [finding] = found[case]
    assert warning in finding["message"]


def test_memory_is_allocated_and_reclaimed_on_its_own_device(folder, found):
    allocations = [
        each
        for each in events(folder, "two_devices")
        if each["op"] == "alloc" and each["buffer"].startswith("tensor")
    ]
    assert {(each["bytes"], each.get("device")) for each in allocations} == {
        (4096, 1),
        (8, 2),
        (12, 0),
    }
    assert [each["kind"] for each in found["two_devices"]] == ["early-free"]


def test_a_hook_failure_before_an_operator_does_not_reach_the_program(folder, found):
    case = "a_failure_in_choosing_dispatch_keys"
    assert output(folder, case) == "[1.0, 2.0]\n"
    assert any("(AttributeError: planted)" in each["message"] for each in found[case])


def test_a_signal_handlers_exception_reaches_the_program(folder, found):
    assert output(folder, "a_signal_handlers_exception") == "timed out\n"
    assert found["a_signal_handlers_exception"] == []


def test_a_trace_that_cannot_be_written_has_no_end_and_the_program_goes_on(folder):
    case = "a_file_that_cannot_be_written"
    assert "weir: tracing stopped" in output(folder, case)
    assert "[1.0, 1.0]" in output(folder, case)
    assert "Traceback" not in output(folder, case)
    assert events(folder, case)[-1]["op"] != "exit"


def test_watch_follows_a_forked_child(found):
    assert [each["kind"] for each in found["a_forked_child"]] == ["race"]


def test_only_the_libraries_own_files_are_left_out_of_a_call_stack(found):
    sites = {each["site"][0] for each in found["folders_named_like_libraries"]}
    assert sites == {"/work/torch_npu/mine.py:1", "/work/torchinductor_notes/mine.py:1"}
