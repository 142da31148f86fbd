"""Writes the distributed checkpoints on which `weir diff` is measured, and holds its peer.

distcp_peer.py make FOLDER MIB
distcp_peer.py compare EXPECTED ACTUAL
"""

import multiprocessing
import sys
import warnings
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor

from diff_peer import compare_in_blocks

WIDTH = 1024
LAYERS = 12
# A layer's matrices, with the axis along which tensor parallelism divides each.
MATRICES = {"qkv": 0, "out": 1, "up": 0, "down": 1}


def save_rank(folder: Path, mib: int, rank: int, ranks: int, is_actual: bool) -> None:
    """Saves as FSDP does, or with round-off as tensor parallelism does.

    A quarter of the values are one embedding. Every matrix grows with the size, so that memory
    which grows with a tensor shows.
    """
    store = dist.FileStore(f"{folder}.store", ranks)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=ranks)
    mesh = init_device_mesh("cpu", (ranks,))
    rows = (mib << 20) // (4 * WIDTH)
    shapes = {"embedding": ((rows // 4, WIDTH), 0)}
    for layer in range(LAYERS):
        shapes[f"layers.{layer}.norm"] = ((1, WIDTH), 1)
        for name, axis in MATRICES.items():
            shapes[f"layers.{layer}.{name}"] = ((rows // 64, WIDTH), axis)
    state = {}
    for seed, (name, (shape, axis)) in enumerate(shapes.items()):
        values = torch.rand(shape, generator=torch.Generator().manual_seed(seed)).sub_(0.5)
        if is_actual:
            values.mul_(1 + 2e-7)
        placement = Shard(axis if is_actual else 0)
        state[name] = distribute_tensor(values, mesh, [placement], src_data_rank=None)
    dcp.save(state, checkpoint_id=folder)
    dist.destroy_process_group()


def make(folder: Path, mib: int) -> None:
    fork = multiprocessing.get_context("fork")
    for side, ranks in ("expected", 4), ("actual", 2):
        processes = [
            fork.Process(target=save_rank, args=(folder / side, mib, rank, ranks, side == "actual"))
            for rank in range(ranks)
        ]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
        if any(process.exitcode for process in processes):
            sys.exit(f"a rank failed to save {side}")


def compare(expected: Path, actual: Path) -> bool:
    """Loads one tensor at a time from each, and compares as the tuned numpy script does."""
    readers = [dcp.FileSystemReader(expected), dcp.FileSystemReader(actual)]
    entries = [reader.read_metadata() for reader in readers]
    for reader, metadata in zip(readers, entries, strict=True):
        # Otherwise each load would read it again.
        reader.read_metadata = lambda *_, known=metadata, **__: known
    close = entries[0].state_dict_metadata.keys() == entries[1].state_dict_metadata.keys()
    for name, entry in entries[0].state_dict_metadata.items():
        pair = [torch.empty(entry.size, dtype=entry.properties.dtype) for _ in readers]
        for reader, tensor in zip(readers, pair, strict=True):
            dcp.load({name: tensor}, storage_reader=reader, no_dist=True)
        close &= compare_in_blocks(pair[0].numpy().ravel(), pair[1].numpy().ravel())[0]
    return bool(close)


def main() -> None:
    warnings.simplefilter("ignore")
    if sys.argv[1] == "make":
        torch.set_num_threads(1)
        make(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        print("close" if compare(Path(sys.argv[2]), Path(sys.argv[3])) else "different")


if __name__ == "__main__":
    main()
