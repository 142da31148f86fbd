"""Writes GGUF files with the gguf package, libggml and llama.cpp's tools."""

import ctypes
import subprocess
import sys
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
from recorded import finish, folder, record

ggml = ctypes.CDLL(str(Path(sys.prefix) / "lib/libggml-base.so"))
random = np.random.default_rng(1)
TYPES = {each.name: each for each in gguf.GGMLQuantizationType} | {"MXFP4": 39}
QUANTIZED = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q8_1", "Q2_K", "Q3_K", "Q4_K", "Q5_K"]
QUANTIZED += ["Q6_K", "Q8_K", "IQ4_NL", "IQ4_XS", "MXFP4", "TQ1_0", "TQ2_0"]
ROW = 256
# Where ggml's blocks have 16-bit fields, which a big-endian machine writes in its own order.
FIELDS = {"Q4_0": [0], "Q4_1": [0, 2], "Q8_0": [0], "Q2_K": [80, 82], "Q3_K": [108]}
FIELDS |= {"Q4_K": [0, 2], "Q5_K": [0, 2], "Q6_K": [208], "IQ4_XS": [0, 2], "MXFP4": []}


def weights(*shape):
    return 0.02 * random.standard_normal(shape, np.float32)


def row_bytes(kind):
    return ggml.ggml_row_size(int(TYPES[kind]), ctypes.c_int64(ROW))


def call(pattern, kind, source, target, length):
    function = getattr(ggml, pattern.format(kind.lower().replace("_k", "_K")))
    function(source.ctypes, target.ctypes, ctypes.c_int64(length))
    return target


def quantize(kind, values):
    blocks = np.zeros((len(values), row_bytes(kind)), np.uint8)
    return call("quantize_row_{}_ref", kind, values, blocks, values.size)


def dequantize(kind, blocks):
    values = np.zeros((len(blocks), ROW), np.float32)
    if kind == "Q8_1":
        # No library decodes it. Without its sum, a block is one of Q8_0.
        kind, blocks = "Q8_0", np.delete(blocks.reshape(-1, 36), [2, 3], axis=1).copy()
    return call("dequantize_row_{}", kind, blocks, values, values.size)


def random_blocks(kind):
    """Bit patterns that no quantizer writes, such as negative and subnormal scales."""
    blocks = random.integers(0, 256, (64, row_bytes(kind)), np.uint8)
    return blocks[np.isfinite(dequantize(kind, blocks)).all(axis=1)][:8]


def swap_bytes(kind, rows):
    blocks = rows.reshape(-1, ggml.ggml_type_size(int(TYPES[kind]))).copy()
    for at in FIELDS[kind]:
        blocks[:, [at, at + 1]] = blocks[:, [at + 1, at]]
    return blocks.reshape(rows.shape)


def write(file, tensors, describe=lambda writer: None, **options):
    """Writes arrays, and pairs of a type's name and its rows of blocks."""
    (folder / file).parent.mkdir(exist_ok=True)
    writer = gguf.GGUFWriter(folder / file, "llama", **options)
    describe(writer)
    for name, tensor in tensors.items():
        if isinstance(tensor, tuple):
            kind, rows = tensor
            writer.add_tensor(name, rows.view(np.int8), (len(rows), ROW), TYPES[kind])
        elif tensor.dtype == ml_dtypes.bfloat16:
            writer.add_tensor(name, tensor.view(np.int16).copy(), raw_dtype=TYPES["BF16"])
        else:
            writer.add_tensor(name, tensor.copy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def record_blocks(file, tensors):
    values = {name: dequantize(*tensor) for name, tensor in tensors.items()}
    record(file, values, {name: kind for name, (kind, _) in tensors.items()})


def record_as_read(file, by_gguf):
    tensors = gguf.GGUFReader(folder / by_gguf).tensors
    values = {each.name: gguf.dequantize(each.data, each.tensor_type) for each in tensors}
    kinds = {each.name: each.tensor_type.name for each in tensors if each.data.dtype == np.uint8}
    record(file, values, kinds)


def run(tool, *arguments):
    command = [Path(sys.prefix) / "bin" / tool, *arguments]
    subprocess.run(command, cwd=folder, check=True)


def write_plain_types():
    def describe(writer):
        writer.add_custom_alignment(256)
        writer.add_token_list([f"token {number}" for number in range(250_000)])
        writer.add_array("nested", [[1, -2], [3]])
        writer.add_array("words", ["é", ""])
        writer.add_float32("epsilon", 1e-5)
        writer.add_uint64("largest", 2**64 - 1)
        writer.add_bool("flag", True)

    dtypes = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", ml_dtypes.bfloat16]
    tensors = {np.dtype(each).name: (2000 * weights(2, 3, 5)).astype(each) for each in dtypes}
    tensors |= {"empty": weights(0, 4), "four axes": weights(2, 1, 3, 2)}
    for order in gguf.GGUFEndian:
        file = f"plain-{order.name.lower()}.gguf"
        write(file, tensors, describe, endianess=order)
        record(file, tensors)


def write_quantized_types():
    source = {kind: weights(8, ROW) for kind in QUANTIZED}
    write("source.gguf", source)
    write("other.gguf", {kind: weights(8, ROW) for kind in QUANTIZED})
    quantized = {kind: (kind, quantize(kind, values)) for kind, values in source.items()}
    patterns = {kind: (kind, random_blocks(kind)) for kind in QUANTIZED}
    for file, tensors in ("quantized.gguf", quantized), ("patterns.gguf", patterns):
        write(file, tensors)
        record_blocks(file, tensors)
    swapped = {kind: (kind, swap_bytes(*quantized[kind])) for kind in FIELDS}
    write("swapped.gguf", swapped, endianess=gguf.GGUFEndian.BIG)
    record_blocks("swapped.gguf", {kind: quantized[kind] for kind in FIELDS})


def write_splits():
    def describe(writer):
        writer.add_block_count(1)
        writer.add_context_length(16)
        writer.add_embedding_length(ROW)
        writer.add_feed_forward_length(ROW)
        writer.add_head_count(2)
        writer.add_layer_norm_rms_eps(1e-5)

    names = ["token_embd", "blk.0.attn_q", "blk.0.attn_v", "blk.0.ffn_down"]
    tensors = {f"{name}.weight": weights(4, ROW) for name in names}
    tensors["output_norm.weight"] = weights(ROW)
    write("model.gguf", tensors, describe)
    run("llama-quantize", "model.gguf", "mix.gguf", "Q3_K_M", "1")
    (folder / "split").mkdir()
    options = "--split-max-tensors", "2", "--no-tensor-first-split"
    run("llama-gguf-split", *options, "mix.gguf", "split/mix")
    run("llama-gguf-split", "--merge", "split/mix-00001-of-00004.gguf", "merged.gguf")
    for file in "mix.gguf", "merged.gguf", "split", "split/mix-00003-of-00004.gguf":
        record_as_read(file, "mix.gguf")
    write("sharded/model.gguf", tensors, describe, split_max_tensors=3)
    record("sharded", tensors)


write_plain_types()
write_quantized_types()
write_splits()
finish()
