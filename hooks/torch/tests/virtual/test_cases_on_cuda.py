"""The hook's cases, on the CUDA build of PyTorch with its own allocator, autograd and graphs."""

import pytest

import check_cases
from commands import TESTS

# Each case has its own `watch` block, which would do nothing in a process that `weir run` traces.
WITH_OWN_TRACES = (
    "import os, runpy, sys; del os.environ['WEIR_TRACE_SOCKET'], sys.argv[0];"
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


@pytest.fixture(scope="module")
def folder(virtual_gpus, tmp_path_factory):
    made = tmp_path_factory.mktemp("cases")
    virtual_gpus.run("-c", WITH_OWN_TRACES, TESTS / "run_cases.py", "weir", made, WEIR_TEST_GPU=1)
    return made


@pytest.fixture(scope="module")
def found(folder):
    return check_cases.findings(folder)


def test_every_case_has_its_verdict_on_its_line(folder, found):
    assert len(found) > 110
    assert list(check_cases.mismatches(folder, found)) == []


def test_pinned_memory_is_shown_with_the_line_that_allocated_it(found):
    for case in ("a_race_on_a_downloaded_tensor", "pinned_read_too_soon"):
        [race] = found[case]
        assert race["alloc_site"][0] != race["site"][0]
