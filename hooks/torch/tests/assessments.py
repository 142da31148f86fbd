"""Assertions on the assessment in the JSON of `weir diff`."""

from pathlib import Path


def _headline(report):
    return {key: report[key] for key in ("assessment", "summary", "suspect")}


def assert_round_off(report):
    """A kernel may give the same bits for both variants, which is as good."""
    assert report["assessment"] in ("round-off", "identical"), _headline(report)
    assert report["suspect"] is None


def assert_fault(report, module):
    """The fault is in this module's code. The model is "", and None is outside it.

    Round-off in 16 bits can hide a fault's output, and then it first shows in that code's gradient.
    """
    assert report["assessment"] == "fault", _headline(report)
    assert report["suspect"]["module"] == module, _headline(report)
    assert report["suspect"]["phase"] != "update", _headline(report)


def assert_faulty_update(report, step):
    assert report["assessment"] == "fault", _headline(report)
    assert (report["suspect"]["phase"], report["suspect"]["step"]) == ("update", step)


def setup_names(report):
    return {each["name"] for each in report["setup"]}


def marked_line(program, name):
    """The end of a frame for the line that has the comment `# suspect: NAME`."""
    lines = enumerate(Path(program).read_text().splitlines(), 1)
    (number,) = (number for number, line in lines if line.endswith(f"# suspect: {name}"))
    return f"{Path(program).name}:{number}"
