"""The files and statistics that a dump keeps of its tensors."""

import json
import math
import os
import zlib

import pytest
import safetensors.torch
import torch
from torch import nn

import weir_torch
from commands import weir
from weir_torch._dump import checksum, host_copy, tensor_statistics, writer

STEP = "rank0/dump/step1"
GOLDEN_RATIO = 0x9E3779B97F4A7C15


def lines(out):
    parsed = map(json.loads, (out / STEP / "index.jsonl").read_text().splitlines())
    return [line for line in parsed if "name" in line]


def stored(out):
    """Each tensor, opened as a script would: by the file and the name in its line."""
    files = {path.name: safetensors.torch.load_file(path) for path in out.rglob("*.safetensors")}
    return [files[line["file"]][line["name"]] for line in lines(out)]


def small_tensors(count):
    types = torch.float32, torch.int8, torch.float64, torch.bfloat16, torch.bool
    return [torch.arange(i, i + i % 4).to(types[i % 5]) for i in range(count)]


def assert_equal(tensors, wanted):
    assert [(t.dtype, t.tolist()) for t in tensors] == [(t.dtype, t.tolist()) for t in wanted]


def test_many_small_tensors_share_few_files_that_safetensors_opens(tmp_path):
    wanted = small_tensors(1500)
    with weir_torch.watch(tmp_path, trace=False, dump="1"):
        for tensor in wanted:
            weir_torch.dump('x "\u00e9"', tensor)
        for name in ("__unused__", "\U0001f600" * 512, "\U0001f600" * 513):
            wanted.append(torch.ones(1))
            weir_torch.dump(name, wanted[-1])

    assert_equal(stored(tmp_path), wanted)
    files = list(tmp_path.rglob("*.safetensors"))
    assert len(files) < 40
    assert sum(len(safetensors.torch.load_file(file)) for file in files) == len(wanted)
    assert all(file.stat().st_mode & 0o077 == 0 for file in files)


def test_tensors_that_fill_a_pack_go_on_in_another(tmp_path):
    with weir_torch.watch(tmp_path, trace=False, dump="1"):
        for value in range(30):
            weir_torch.dump("x", torch.full((1 << 16,), float(value)))

    assert [tensor.unique().item() for tensor in stored(tmp_path)] == list(range(30))
    assert len(list(tmp_path.rglob("pack*"))) == 3


def test_a_kill_before_any_write_would_lose_at_most_that_tensor(tmp_path, monkeypatch):
    wanted, counts = small_tensors(40), []

    def write(descriptor, data, real=os.write):
        counts.append(len(lines(tmp_path)))
        assert_equal(stored(tmp_path), wanted[: counts[-1]])
        return real(descriptor, data)

    with weir_torch.watch(tmp_path, trace=False, dump="1"), monkeypatch.context() as patch:
        for number, tensor in enumerate(wanted):
            if number == 21:  # by now, each size of element has its pack
                patch.setattr(os, "write", write)
            weir_torch.dump("x", tensor)

    assert set(counts) == set(range(21, 40))
    assert len(lines(tmp_path)) == 40


def test_a_full_disk_leaves_the_packs_readable(tmp_path, monkeypatch, capsys):
    def write(descriptor, data, real=os.write):
        if len(data) == 4000:
            real(descriptor, data[:100])
            raise OSError(28, "No space left on device")
        return real(descriptor, data)

    monkeypatch.setattr(os, "write", write)
    with weir_torch.watch(tmp_path, trace=False, dump="1"):
        for tensor in (*small_tensors(30), torch.ones(1000), torch.ones(1)):
            weir_torch.dump("x", tensor)

    assert_equal(stored(tmp_path), small_tensors(30))
    assert "No space left" in capsys.readouterr().err


def test_dumping_stops_before_an_index_is_too_large_to_read(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(writer, "_MAX_INDEX_BYTES", 2000)
    with weir_torch.watch(tmp_path, trace=False, dump="1"):
        for tensor in small_tensors(100):
            weir_torch.dump("x", tensor)

    assert f"{len(lines(tmp_path))} tensors have filled" in capsys.readouterr().err
    assert '"end":"cut"' in (tmp_path / STEP / "index.jsonl").read_text()


def test_a_line_has_its_tensors_norm_and_counts_what_is_not_finite(tmp_path):
    with weir_torch.watch(tmp_path, trace=False, dump="1"):
        with torch.inference_mode():
            weir_torch.dump("finite", torch.tensor([3.0, 4.0], dtype=torch.float16))
        weir_torch.dump("odd", torch.tensor([2, math.nan, -math.inf, -math.inf]))
        weir_torch.dump("integers", torch.arange(3))

    assert [line.get("overview") for line in lines(tmp_path)] == [
        {"norm": 5},
        {"norm": 2, "nan": 1, "inf": 0, "minus_inf": 2},
        None,
    ]
    assert stored(tmp_path)[1][1].isnan()


def sketch_by_definition(values):
    cells = [0.0] * 1021
    for i, value in enumerate(values):
        if math.isfinite(value):
            cells[i % 1021] += -value if (i + 1) ** 2 * GOLDEN_RATIO >> 63 & 1 else value
    sketch = [0.0] * 16
    for cell, total in enumerate(cells):
        bits = cell + 1
        for _ in range(4):
            bits = (bits ^ bits >> 32) * GOLDEN_RATIO % 2**64
        for k in range(16):
            sketch[k] += -total if bits >> (63 - k) & 1 else total
    return sketch


@pytest.mark.parametrize("count", [0, 1, 1021, 2500, 140_000])
def test_the_sketch_follows_its_definition(tmp_path, monkeypatch, count):
    monkeypatch.setattr(host_copy, "_CHUNK_ELEMENTS", 135_000)
    monkeypatch.setattr(tensor_statistics, "BLOCK_ELEMENTS", 128 * 1021)
    values = torch.randn(count, generator=torch.Generator().manual_seed(0))
    values[7:9] = math.inf
    with weir_torch.watch(tmp_path, trace=False, dump="1", statistics=True):
        weir_torch.dump("x", values)

    wanted = pytest.approx(sketch_by_definition(values.tolist()), abs=1e-10)
    assert lines(tmp_path)[0]["statistics"]["sketch"] == wanted


def test_the_sketch_is_the_one_that_java_computes(tmp_path):
    """SummarizerTest holds the Java code to the same numbers."""
    with weir_torch.watch(tmp_path, trace=False, dump="1", statistics=True):
        weir_torch.dump("x", torch.arange(3000.0))

    assert lines(tmp_path)[0]["statistics"]["sketch"] == [
        4760,
        35248,
        299260,
        12972,
        22152,
        -195114,
        16818,
        26400,
        -28230,
        -106244,
        -1086,
        61736,
        108530,
        -6612,
        52276,
        -46626,
    ]


@pytest.mark.parametrize("size", [1, 8191, 8192, 100_001])
def test_the_checksum_is_zlibs_at_any_size(size):
    data = bytearray(i * i % 251 for i in range(size))
    assert checksum.crc32(torch.frombuffer(data, dtype=torch.uint8), 77) == zlib.crc32(data, 77)


def test_a_long_recurrence_gives_few_files_and_a_note(tmp_path):
    class Recurrence(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell = nn.Sequential(nn.Linear(2, 2), nn.Tanh())

        def forward(self, state):
            for _ in range(210):
                state = self.cell(state)
            return state.log()

    torch.manual_seed(0)
    model = Recurrence()
    nn.init.constant_(model.cell[0].bias, -9)
    with weir_torch.watch(tmp_path / "made", trace=False, dump="1"):
        model(torch.ones(2)).sum().backward()
    copy = f'cp -r "{tmp_path}/made/rank0" "$WEIR_RUN_DIR"'

    summary = weir("run", "--out", tmp_path / "out", "--dump", "1", "--", "sh", "-c", copy).stderr

    assert len(list((tmp_path / "out" / STEP).iterdir())) < 30
    assert "module `cell` was called 210 times in step 1" in summary
    assert "--dump-exclude 'cell.*input*' --dump-exclude 'cell.*output*'" in summary
    assert "the first is `output`, with 2 NaNs, in step 1" in summary
