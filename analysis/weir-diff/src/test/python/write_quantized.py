"""Writes quantized tensors with libggml and PyTorch, beside their sources and damaged copies.

A tensor's name starts with `good` if quantization explains it, and otherwise with `bad`.
"""

import ctypes
import sys
import warnings
from pathlib import Path

import gguf
import numpy as np
import torch
from recorded import folder
from safetensors.torch import save_file
from torch.ao.quantization import observer

warnings.simplefilter("ignore")
ggml = ctypes.CDLL(str(Path(sys.prefix) / "lib/libggml-base.so"))
random = np.random.default_rng(5)
torch.manual_seed(5)
ROW = 256
# Where each type's block has its float16 scales.
SCALES = {"Q4_0": [0], "Q4_1": [0, 2], "Q5_0": [0], "Q5_1": [0, 2], "Q8_0": [0], "Q2_K": [80, 82]}
SCALES |= {"Q3_K": [108], "Q4_K": [0, 2], "Q5_K": [0, 2], "Q6_K": [208], "IQ4_NL": [0]}
SCALES |= {"IQ4_XS": [0]}
FLOAT4 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def normal(rows):
    return 0.02 * random.standard_normal((rows, ROW), np.float32)


def quantize(kind, values, importance=None):
    """Returns a row of bytes for each block."""
    kind = gguf.GGMLQuantizationType[kind]
    length, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = np.zeros((values.size // length, size), np.uint8)
    sizes = map(ctypes.c_int64, (0, len(values), ROW))
    weights = None if importance is None else importance.ctypes
    ggml.ggml_quantize_chunk(int(kind), values.ctypes, blocks.ctypes, *sizes, weights)
    return blocks


def scaled(kind, blocks, factor, chosen=slice(None)):
    blocks = blocks.copy()
    for at in SCALES[kind]:
        field = blocks[chosen, at : at + 2]
        field[:] = (field.copy().view(np.float16) * np.float16(factor)).view(np.uint8)
    return blocks


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


def ggml_cases(kind, importance):
    """Yields a name, a source and its blocks."""
    for name, values in {
        "heavy tails": 0.02 * random.standard_t(4, (8, ROW)),
        "positive": 1 + normal(8),
        "sparse": normal(8) * (random.random((8, ROW)) < 0.2),
        "tiny": normal(8) * np.logspace(-7, -1, 8)[:, None],
        "constant": np.repeat([[0.0], [1], [-0.3]], ROW, axis=1),
    }.items():
        source = values.astype(np.float32)
        yield f"good {name}", source, quantize(kind, source, importance)
    source = normal(16).astype(np.float16)
    blocks = quantize(kind, source.astype(np.float32), importance)
    yield "good float16", source, blocks
    yield "bad element", changed(source, (7, 9), 0.4), blocks
    yield "bad zeroed source row", changed(source, 3, 0), blocks
    yield "bad other model", normal(16), blocks
    yield "bad fine-tune", source + 0.7 * normal(16), blocks
    yield "bad zeroed block", source, changed(blocks, 5, 0)
    yield "bad swapped blocks", source, changed(blocks, [5, 6], blocks[[6, 5]])
    codes = slice(None), slice(32, 64) if blocks.shape[1] > 64 else slice(-16, None)
    swapped = blocks[codes] << 4 | blocks[codes] >> 4
    yield "bad swapped nibbles", source, changed(blocks, codes, swapped)
    # With two bits, a wrong scale shows only in many elements together.
    large = normal(ROW if kind == "Q2_K" else 16)
    large_blocks = quantize(kind, large, importance)
    for factor in 0.9, 1.1:
        yield f"bad scale {factor}", large, scaled(kind, large_blocks, factor)
    if kind not in ("Q2_K", "Q3_K", "IQ4_NL", "IQ4_XS"):
        ones = 1 + normal(1)
        yield "bad scale of one row", ones, quantize(kind, 1.2 * ones, importance)
    if kind == "Q4_0" and importance is None:
        row = normal(1)
        row_blocks = quantize(kind, row)
        step = np.abs(row[0, :32]).max() / 8
        for name, at in ("first", 0), ("largest", np.abs(row[0, :32]).argmax()):
            far = row[0, at] + np.copysign(2.5 * step, row[0, at])
            yield f"bad {name} element", changed(row, (0, at), far), row_blocks
        uneven = np.exp(2 * random.standard_normal(ROW, np.float32))
        yield "bad unrecorded importance", large, quantize(kind, large, uneven)
    if kind == "Q4_0" and importance is not None:
        loud = changed(normal(16), (2, 9), 5)
        yield "bad unimportant outlier", loud, quantize(kind, loud, changed(importance, 9, 0))
    if kind == "Q2_K":
        yield "bad transpose", large.T.copy(), large_blocks
    for factor in 1000, np.inf, np.nan:
        yield f"bad block scale {factor}", source, scaled(kind, blocks, factor, slice(5, 6))
    if kind == "Q8_0":
        erased = changed(scaled(kind, blocks, 1000, slice(5, 6)), (5, slice(2, None)), 0)
        yield "bad step that explains anything", source, erased
        loud = changed(source, (0, 0), 50)
        blocks = quantize(kind, loud.astype(np.float32))
        yield "good outlier", loud, blocks
        yield "bad element beside an outlier", changed(loud, (0, 40), loud[0, 40] + 0.002), blocks


def write_gguf(file, tensors, has_importance=False):
    writer = gguf.GGUFWriter(folder / file, "test")
    if has_importance:
        writer.add_string("quantize.imatrix.file", "imatrix.dat")
    for name, (kind, data) in tensors.items():
        writer.add_tensor(name, data, raw_dtype=kind and gguf.GGMLQuantizationType[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_ggml(label, importance):
    sources, quantized = {}, {}
    for kind in SCALES:
        for name, source, blocks in ggml_cases(kind, importance):
            sources[f"{name} {kind}"] = None, source
            quantized[f"{name} {kind}"] = kind, blocks.reshape(len(source), -1)
    write_gguf(f"{label}-source.gguf", sources)
    write_gguf(f"{label}.gguf", quantized, importance is not None)


def write_two_quantizations():
    source = normal(16)
    pairs = {"good": source, "bad other model": normal(16)}
    write_gguf(
        "Q8_0.gguf", dict.fromkeys(pairs, ("Q8_0", quantize("Q8_0", source).reshape(16, -1)))
    )
    blocks = {
        name: ("Q4_K", quantize("Q4_K", each).reshape(16, -1)) for name, each in pairs.items()
    }
    write_gguf("Q4_K.gguf", blocks)


def observed(values, kind, dtype, **options):
    watcher = kind(dtype=dtype, **options)
    watcher(values)
    scales, zero_points = watcher.calculate_qparams()
    if kind is observer.PerChannelMinMaxObserver:
        return torch.quantize_per_channel(values, scales, zero_points, watcher.ch_axis, dtype)
    return torch.quantize_per_tensor(values, float(scales), int(zero_points), dtype)


def write_torch():
    source = torch.randn(64, 64) * torch.logspace(-2, 0, 64)[:, None]
    source[1] = 0
    channels = observer.PerChannelMinMaxObserver
    symmetric = {"qscheme": torch.per_channel_symmetric}
    sources, quantized = {}, {}
    for name, tensor in {
        "min and max": observed(source, observer.MinMaxObserver, torch.quint8),
        "histogram": observed(source, observer.HistogramObserver, torch.quint8),
        "rows": observed(source, channels, torch.qint8, **symmetric),
        "columns": observed(source, channels, torch.qint8, ch_axis=1),
    }.items():
        far = source.clone()
        far[40, 3] += 0.1
        for case, values in {
            "good float32": source,
            "good bfloat16": source.bfloat16(),
            "bad element": far,
            "bad scale": 1.1 * source,
            "bad transpose": source.T,
        }.items():
            sources[f"{case} {name}"], quantized[f"{case} {name}"] = values, tensor
    torch.save(sources, folder / "torch-source.pt")
    torch.save(quantized, folder / "torch.pt")


def in_blocks(values, block, dtype, largest):
    """Returns the codes and the scales of blocks, of which the last may be smaller."""
    scales = torch.nn.functional.max_pool2d(values.abs()[None], block, ceil_mode=True)[0] / largest
    each = scales.repeat_interleave(block[0], 0).repeat_interleave(block[1], 1)
    codes = values / each[: values.shape[0], : values.shape[1]]
    return (codes if dtype.is_floating_point else codes.round()).to(dtype), scales


def mxfp4(values):
    groups = values.unflatten(-1, (-1, 32))
    exponents = groups.abs().amax(-1).log2().floor() - 2
    codes = (groups[..., None] / exponents.exp2()[..., None, None] - FLOAT4).abs().argmin(-1)
    return (codes[..., ::2] | codes[..., 1::2] << 4).byte(), (exponents + 127).byte()


def write_hugging_face():
    sources, stored = {}, {}
    for case, factor in ("good", 1), ("bad", 1.2):
        for name, block, dtype, largest, suffix in [
            ("tensor", (192, 300), torch.float8_e4m3fn, 448, "_scale"),
            ("channel", (1, 300), torch.int8, 127, "_scale"),
            ("block", (128, 128), torch.float8_e4m3fn, 448, "_scale_inv"),
            ("fnuz", (1, 300), torch.float8_e4m3fnuz, 240, "_scale"),
        ]:
            weight = f"{case} {name}.weight"
            sources[weight] = (0.02 * torch.randn(192, 300)).bfloat16()
            codes, scales = in_blocks(sources[weight].float(), block, dtype, largest)
            scales[-1, -1] *= factor
            stored |= {weight: codes, weight + suffix: scales}
        stored[f"{case} tensor.input_scale"] = torch.tensor(0.5)
        weight = f"{case}.experts.down_proj"
        sources[weight] = (0.02 * torch.randn(2, 64, 64)).bfloat16()
        blocks, exponents = mxfp4(sources[weight].float().transpose(1, 2))
        exponents[1, 5, 1] += factor > 1
        stored |= {weight + "_blocks": blocks.contiguous(), weight + "_scales": exponents}
    save_file(sources, folder / "scaled-source.safetensors")
    save_file({k: v.contiguous() for k, v in stored.items()}, folder / "scaled.safetensors")
    dynamic = {"model." + k: v.contiguous() for k, v in stored.items() if "input_scale" not in k}
    save_file(dynamic, folder / "scaled-dynamic.safetensors")
    save_file({"fc.weight": torch.ones(2), "b": torch.ones(1)}, folder / "gptq-source.safetensors")
    save_file({"fc.qweight": torch.ones(1).int(), "b": torch.ones(1)}, folder / "gptq.safetensors")


write_ggml("plain", None)
write_ggml("importance", np.exp(random.standard_normal(ROW, np.float32)))
write_two_quantizations()
write_torch()
write_hugging_face()
