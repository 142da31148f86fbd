"""Writes the GGUF files on which `weir diff` is measured, and holds its peer.

gguf_peer.py make FOLDER MIB
gguf_peer.py compare EXPECTED ACTUAL
"""

import ctypes
import sys
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from diff_peer import compare_in_blocks

WIDTH = 2048
LAYERS = 12
DISTINCT_ROWS = 1024
# The peer is fastest with this many rows at a time, which stay in the processor's cache.
BATCH_ROWS = 64
MAX_RELATIVE_ERROR = 0.1
F16, Q4_K, Q6_K = (gguf.GGMLQuantizationType[name] for name in ("F16", "Q4_K", "Q6_K"))
# A layer's matrices, with the types that llama.cpp's Q4_K_M gives them.
MATRICES = {"attn_qkv": Q4_K, "attn_output": Q4_K, "ffn_up": Q4_K, "ffn_down": Q6_K}


def encode(rows: NDArray[np.float16], kind: gguf.GGMLQuantizationType) -> NDArray[np.uint8]:
    """Calls libggml, since the gguf package cannot quantize to a K-quant."""
    ggml = ctypes.CDLL(str(Path(sys.prefix) / "lib/libggml-base.so"))
    values = rows.astype(np.float32)
    blocks = np.empty(gguf.quant_shape_to_byte_shape(rows.shape, kind), np.uint8)
    extent = map(ctypes.c_int64, (0, *rows.shape))
    ggml.ggml_quantize_chunk(int(kind), values.ctypes, blocks.ctypes, *extent, None)
    return blocks


def make(folder: Path, mib: int) -> None:
    """Writes a float16 model of this size, and its quantized copy.

    A quarter of the values are one embedding, and every matrix grows with the size. Rows are drawn
    from a small set, because quantizing them all would take minutes.
    """
    random = np.random.default_rng(1)
    distinct = random.normal(0, 0.02, (DISTINCT_ROWS, WIDTH)).astype(np.float16)
    encoded = {kind: encode(distinct, kind) for kind in (F16, Q4_K, Q6_K)}
    rows = (mib << 20) // (2 * WIDTH)
    tensors = {"token_embd.weight": (Q6_K, random.integers(DISTINCT_ROWS, size=rows // 4))}
    for layer in range(LAYERS):
        for name, kind in MATRICES.items():
            chosen = random.integers(DISTINCT_ROWS, size=rows // 64)
            tensors[f"blk.{layer}.{name}.weight"] = (kind, chosen)
    for side in "expected", "actual":
        writer = gguf.GGUFWriter(folder / f"{side}.gguf", "llama")
        for name, (quantized, chosen) in tensors.items():
            kind = F16 if side == "expected" else quantized
            writer.add_tensor(name, encoded[kind][chosen], raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def is_close(expected: gguf.ReaderTensor, actual: gguf.ReaderTensor) -> bool:
    """Decodes a few rows at a time, and compares them as the tuned numpy script does."""
    error = norm = 0.0
    for start in range(0, len(expected.data), BATCH_ROWS):
        one, other = (
            gguf.dequantize(np.asarray(each.data[start : start + BATCH_ROWS]), each.tensor_type)
            for each in (expected, actual)
        )
        _, _, product, one_squared, other_squared = compare_in_blocks(one.ravel(), other.ravel())
        error += one_squared - 2 * product + other_squared
        norm += one_squared
    return error <= MAX_RELATIVE_ERROR**2 * norm


def compare(expected: Path, actual: Path) -> bool:
    one, other = (
        {tensor.name: tensor for tensor in gguf.GGUFReader(file).tensors}
        for file in (expected, actual)
    )
    return one.keys() == other.keys() and all(is_close(one[name], other[name]) for name in one)


def main() -> None:
    if sys.argv[1] == "make":
        make(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        print("close" if compare(Path(sys.argv[2]), Path(sys.argv[3])) else "different")


if __name__ == "__main__":
    main()
