"""Lineage and operators' results on a virtual GPU."""

from dumped_steps import flags, line_number, operators, sources, tensor_lines
from virtual_gpus import PROGRAMS


def test_operators_on_a_device_have_their_modules_and_lines_and_add_no_finding(virtual_gpus):
    program = PROGRAMS / "operator_dump.py"
    options = ["--dump", "1", "--dump-operators", "--dump-statistics"]
    run = virtual_gpus.run(program, gpus=1, options=options)
    step = tensor_lines(run.directory)
    assert run.findings == []

    kernel = step["triton::double"]
    assert (kernel["statistics"]["sum"], sources(kernel)) == (64, {"input"})
    assert (operators(kernel), flags(kernel)) == (["triton_kernel"], {"partial"})
    assert step["first.aten::addmm"]["lineage"]["precision"] == "tfloat32"

    products = [line["module"] for name, line in step.items() if "backward.aten::mm" in name]
    assert products == ["block.2", "block.2", "block.0", "block.0", "first"]
    site = step["backward.aten::sigmoid_backward"]["site"]
    assert program.read_text().splitlines()[line_number(site) - 1].endswith("# squashes")
