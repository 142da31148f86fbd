"""The bytes that a Triton kernel accesses, found from its TTIR without Triton."""

import pytest

from weir_torch._trace.triton_kernels.footprints import Footprint, KernelAnalysis

POINTERS, INDICES = "tensor<4x!tt.ptr<f32>>", "tensor<4xi32>"
TENSOR = object()


def analysis_of(body):
    """`%xs` and `%ys` point to the program's four elements of `%x` and `%y`."""
    return KernelAnalysis(f"""
      module {{
        tt.func public @kernel(%x: !tt.ptr<f32> loc("x"(#loc)), %y: !tt.ptr<f32>, %n: i32) {{
          %c0 = arith.constant 0 : i32
          %c1 = arith.constant 1 : i32
          %c4 = arith.constant 4 : i32
          %fours = arith.constant dense<4> : {INDICES}
          %zeros = arith.constant dense<0.000000e+00> : tensor<4xf32>
          %program = tt.get_program_id x : i32 loc(#loc1)
          %0 = arith.muli %program, %c4 : i32
          %1 = tt.splat %0 : i32 -> {INDICES}
          %2 = tt.make_range {{end = 4 : i32, start = 0 : i32}} : {INDICES}
          %index = arith.addi %1, %2 : {INDICES}
          %3 = tt.splat %n : i32 -> {INDICES}
          %mask = arith.cmpi slt, %index, %3 : {INDICES}
          %4 = tt.splat %x : !tt.ptr<f32> -> {POINTERS}
          %xs = tt.addptr %4, %index : {POINTERS}, {INDICES}
          %5 = tt.splat %y : !tt.ptr<f32> -> {POINTERS}
          %ys = tt.addptr %5, %index : {POINTERS}, {INDICES}
          {body}
          tt.return
        }} loc(#loc)
      }}""")


def footprints(body, programs, n):
    return analysis_of(body).footprints((programs, 1, 1), [TENSOR, TENSOR, n])


def exactly(pointer, write, *ranges):
    return Footprint(pointer, write, list(ranges), complete=True)


def test_a_mask_bounds_a_copy():
    copy = f"%v = tt.load %xs, %mask : {POINTERS}\n tt.store %ys, %v, %mask : {POINTERS}"
    assert footprints(copy, 3, 10) == [exactly(0, False, range(40)), exactly(1, True, range(40))]


def test_a_loop_carries_its_pointer():
    loop = f"""%end = scf.for %i = %c0 to %n step %c1 iter_args(%p = %xs) -> ({POINTERS}) : i32 {{
                 %v = tt.load %p : {POINTERS}
                 %next = tt.addptr %p, %fours : {POINTERS}, {INDICES}
                 scf.yield %next : {POINTERS}
               }}
               tt.store %end, %zeros : {POINTERS}"""
    expected = [exactly(0, False, range(48)), exactly(0, True, range(48, 64))]
    assert footprints(loop, 1, 3) == expected
    long_read, later_write = footprints(loop, 1, 10**9)
    assert long_read.known and not long_read.complete
    assert later_write == Footprint(0, True, [])


def test_each_program_takes_its_own_branch():
    branch = f"""%first = arith.cmpi slt, %program, %n : i32
                 %p = scf.if %first -> ({POINTERS}) {{
                   scf.yield %xs : {POINTERS}
                 }} else {{
                   scf.yield %ys : {POINTERS}
                 }}
                 tt.store %p, %zeros : {POINTERS}"""
    assert footprints(branch, 3, 1) == [
        exactly(0, True, range(16)),
        exactly(1, True, range(16, 48)),
    ]


def test_what_depends_on_memory_is_not_known():
    scatter = f"""%v = tt.load %xs : {POINTERS}
                  %at = arith.fptosi %v : tensor<4xf32> to {INDICES}
                  %p = tt.addptr %ys, %at : {POINTERS}, {INDICES}
                  tt.store %p, %v : {POINTERS}"""
    assert footprints(scatter, 1, 0) == [exactly(0, False, range(16)), Footprint(1, True, [])]


def test_a_large_grid_is_known_at_both_ends():
    [store] = footprints(f"tt.store %xs, %zeros : {POINTERS}", 10**8, 0)
    assert store.known[0].start == 0 and store.known[1].stop == 16 * 10**8 and not store.complete


def test_evenly_spaced_bytes_are_exact():
    strided = f"""%p = tt.addptr %xs, %index : {POINTERS}, {INDICES}
                  tt.store %p, %zeros : {POINTERS}"""
    [store] = footprints(strided, 25, 0)
    assert store == Footprint(0, True, [range(4)], None, ([100], [8]), complete=True)


def test_blocks_of_evenly_spaced_bytes_are_exact():
    blocks = f"""%p = tt.addptr %xs, %index : {POINTERS}, {INDICES}
                 %q = tt.addptr %p, %1 : {POINTERS}, {INDICES}
                 tt.store %q, %zeros : {POINTERS}"""
    [store] = footprints(blocks, 5, 0)
    assert store == Footprint(0, True, [range(4)], None, ([5, 4], [48, 8]), complete=True)


def test_scattered_bytes_are_bounded():
    squares = f"""%square = arith.muli %index, %index : {INDICES}
                  %p = tt.addptr %xs, %square : {POINTERS}, {INDICES}
                  tt.store %p, %zeros : {POINTERS}"""
    [store] = footprints(squares, 5, 0)
    assert store.known[:2] == [range(4), range(8, 12)] and store.bounds == range(1524)
    assert store.repeats is None


def test_an_unknown_operation_may_write_through_its_pointers():
    call = "tt.call @helper(%y) : (!tt.ptr<f32>) -> ()"
    assert footprints(call, 1, 0) == [Footprint(1, True, [])]


def test_a_pointer_made_from_an_integer_is_noticed():
    forged = "%p = tt.int_to_ptr %n : i32 -> !tt.ptr<f32>\n %v = tt.load %p : !tt.ptr<f32>"
    assert analysis_of(forged).has_unknown_pointers
    assert not analysis_of("").has_unknown_pointers


def test_text_of_another_form_is_rejected():
    with pytest.raises(ValueError, match="uses %missing"):
        analysis_of("tt.store %missing, %zeros")
