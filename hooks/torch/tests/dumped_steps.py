"""Dumps a block in this process, and reads the lines of its index."""

import contextlib
import inspect
import json

import weir_torch


def tensor_lines(run, step=1):
    """The tensors of a step, by name."""
    text = (run / f"rank0/dump/step{step}/index.jsonl").read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    assert lines[-1]["end"] != "cut", lines[-1]
    return {line["name"]: line for line in lines if "name" in line}


@contextlib.contextmanager
def dumped(run, steps="1", trace=False, **options):
    """Yields a dictionary, which holds the last step's tensors once the block has ended."""
    lines = {}
    with weir_torch.watch(run, dump=steps, trace=trace, statistics=True, **options):
        yield lines
    lines |= tensor_lines(run, int(steps[-1]))


def sources(line):
    return {each["name"] for each in line["lineage"].get("sources", [])}


def operators(line):
    return line["lineage"].get("operators", [])


def flags(line):
    return {flag for flag in ("external", "partial") if line["lineage"].get(flag)}


def line_number(site):
    return int(site[0].rpartition(":")[2])


def marked_line(code, mark):
    """The number of the line of a class or function that ends with the comment `mark`."""
    lines, first = inspect.getsourcelines(code)
    [offset] = [n for n, line in enumerate(lines) if line.rstrip().endswith(f"# {mark}")]
    return first + offset
