"""Triton kernels, as a user would write them."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def scale(x, first, count, factor, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    pointers = x + first + index
    tl.store(pointers, tl.load(pointers, index < count) * factor, index < count)


@triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["columns"])})
@triton.jit
def softmax(x, y, rows, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0)):
        values = tl.load(x + row * columns + column, column < columns, float("-inf"))
        weights = tl.exp((values - tl.max(values)).to(tl.float32))
        tl.store(y + row * columns + column, weights / tl.sum(weights), column < columns)


@triton.autotune([triton.Config({"TILE": tile}) for tile in (8, 32, 16)], key=["m", "n", "k"])
@triton.jit
def matmul(a, b, c, m, n, k, TILE: tl.constexpr):
    tl.static_assert(TILE >= 16)
    tiles_across = tl.cdiv(n, TILE)
    rows = tl.program_id(0) // tiles_across * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(0) % tiles_across * TILE + tl.arange(0, TILE)[None, :]
    inner = tl.arange(0, TILE)
    a += rows * k + inner[None, :]
    b += inner[:, None] * n + columns
    total = tl.zeros((TILE, TILE), tl.float32)
    for done in range(0, k, TILE):
        left = tl.load(a, (rows < m) & (inner[None, :] < k - done), 0.0)
        right = tl.load(b, (columns < n) & (inner[:, None] < k - done), 0.0)
        total = tl.dot(left, right, total)
        a += TILE
        b += TILE * n
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def layer_norm_gradients(x, dy, dw, db, lock, N: tl.constexpr):
    """Adds to the weight's gradient under a lock, and to the bias's with atomics."""
    column = tl.arange(0, N)
    values = tl.load(x + tl.program_id(0) * N + column).to(tl.float32)
    gradient = tl.load(dy + tl.program_id(0) * N + column)
    centred = values - tl.sum(values) / N
    normalized = centred * libdevice.rsqrt(tl.sum(centred * centred) / N + 1e-5)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(dw + column, tl.load(dw + column) + gradient * normalized)
    tl.atomic_xchg(lock, 0)
    tl.atomic_add(db + column, gradient)


@triton.jit
def scatter_max(values, indices, result, N: tl.constexpr):
    lane = tl.arange(0, N)
    tl.atomic_max(result + tl.load(indices + lane), tl.load(values + lane))


@triton.jit
def _then(factor1, term1, factor2, term2):
    return factor1 * factor2, term1 * factor2 + term2


@triton.jit
def _larger(a, b):
    if a > b:
        return a
    return b


@triton.jit
def scans(inputs, outputs, N: tl.constexpr):
    lane = tl.arange(0, N)
    factors, terms = tl.load(inputs[0] + lane), tl.load(inputs[1] + lane)
    tl.store(outputs + lane, tl.associative_scan((factors, terms), 0, _then)[1])
    tl.store(outputs + N + lane, tl.cumsum(terms, reverse=True))
    tl.store(outputs + 2 * N + lane, tl.associative_scan(terms, 0, _larger))
    tl.store(outputs + 3 * N + lane, tl.sort(terms))
    tl.store(outputs + 4 * N + lane, tl.argmax(terms, 0) + tl.zeros((N,), tl.int32))


@triton.jit
def integers(x, y, N: tl.constexpr):
    lane = tl.arange(0, N)
    signed = tl.load(x + lane)
    bits = signed.to(tl.uint32)
    tl.store(y + lane, signed // 7)
    tl.store(y + N + lane, bits // 7)
    tl.store(y + 2 * N + lane, bits >> 3)
    tl.store(y + 3 * N + lane, bits > 5)
    tl.store(y + 4 * N + lane, not signed > 5 or (N > 0 and signed > 9 and bits < 99))
    for row in range(6, 4, -1):
        tl.store(y + row * N + lane, (row - 8) // 2)


@triton.jit
def narrow_floats(x, y, N: tl.constexpr):
    lane = tl.arange(0, N)
    values = tl.load(x + lane).to(y.dtype.element_ty)
    tl.store(y + lane, tl.where(values < -0.5, values * values, values + 1.5))


@triton.jit
def philox(y, seed):
    a, b, c, d = tl.randint4x(seed, tl.zeros((1,), tl.int32))
    tl.store(y + tl.arange(0, 4), tl.join(tl.join(a, c), tl.join(b, d)).reshape(4))


@triton.jit
def transpose(x, y, rows, columns, TILE: tl.constexpr):
    source = tl.make_block_ptr(x, (rows, columns), (columns, 1), (0, 0), (TILE, TILE), (1, 0))
    tile = tl.load(source, boundary_check=(0, 1), padding_option="zero")
    y.store([0, 0], tile.T)


@triton.jit
def fill_rows(y, rows, N: tl.constexpr):
    if tl.program_id(0) >= rows:
        return
    tl.store(y + tl.program_id(0) * N + tl.arange(0, N), 1)


@triton.jit
def gather(x, indices, y, N: tl.constexpr):
    lane = tl.arange(0, N)
    tl.store(y + lane, tl.load(x + tl.load(indices + lane)))


@triton.jit
def through_table(table):
    tl.store(tl.load(table).to(tl.pointer_type(tl.float32)), 7)


@triton.jit
def assembly(x):
    value = tl.inline_asm_elementwise("mov.u32 $0, 1;", "=r", [], tl.int32, True, 1)
    tl.store(x, value)


@triton.jit
def grid_barrier(arrived):
    tl.atomic_add(arrived, 1)
    while tl.atomic_add(arrived, 0) < tl.num_programs(0):
        pass
