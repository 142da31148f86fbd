"""Dumps DTensors of many placements on four ranks, and the whole of each as one device has it."""

import itertools

import torch
import torch.distributed as dist
from torch.distributed import _functional_collectives as functional
from torch.distributed._tensor import DTensor, Replicate, Shard, distribute_tensor, placement_types
from torch.distributed.device_mesh import DeviceMesh

import weir_torch

Partial = getattr(placement_types, "Partial", None) or placement_types._Partial
SHAPES = ((8, 4), (5, 3), (1, 7), (2, 3, 5), (0, 2))


def sharded_tensors():
    line, grid = DeviceMesh("cpu", [0, 1, 2, 3]), DeviceMesh("cpu", [[0, 2], [1, 3]])
    meshes = {"line": line, "grid": grid, "some": DeviceMesh("cpu", [1, 2, 3])}
    for (mesh_name, mesh), shape in itertools.product(meshes.items(), SHAPES):
        whole = torch.randn(shape)
        choices = (Replicate(), Shard(0), Shard(1))
        for placements in itertools.product(choices, repeat=mesh.ndim):
            if whole.numel() or mesh is line:
                name = f"{mesh_name}{list(shape)}{''.join(map(str, placements))}"
                yield name, distribute_tensor(whole, mesh, placements), whole
    if hasattr(placement_types, "_StridedShard"):
        strided = placement_types._StridedShard(0, split_factor=2)
        whole, rank = torch.randn(16, 3), dist.get_rank()
        late = whole.chunk(2)[rank // 2].chunk(2)[rank % 2]
        yield "strided.late", DTensor.from_local(late, grid, [strided, Shard(0)]), whole
        blocks = torch.cat([each.chunk(4)[rank] for each in whole.chunk(2)])
        yield "strided.blocks", DTensor.from_local(blocks, line, [strided]), whole


def partial_tensors():
    line, grid = DeviceMesh("cpu", [0, 1, 2, 3]), DeviceMesh("cpu", [[0, 1], [2, 3]])
    terms, rank = torch.randint(1, 9, (4, 3, 2)).float(), dist.get_rank()
    reductions = {"sum": torch.sum, "avg": torch.mean, "max": torch.amax, "min": torch.amin}
    for name, reduce in (reductions | {"product": torch.prod}).items():
        tensor = DTensor.from_local(terms[rank], line, [Partial(name)], run_check=False)
        yield f"partial.{name}", tensor, reduce(terms, 0)
    mixed = DTensor.from_local(terms[rank], grid, [Partial("sum"), Shard(1)], run_check=False)
    yield "partial.sharded", mixed, torch.cat([terms[0] + terms[2], terms[1] + terms[3]], 1)
    norm = torch.linalg.vector_norm(distribute_tensor(terms, line, [Shard(0)]))
    yield "partial.norm", norm, torch.linalg.vector_norm(terms)


def dump_before_the_peers_call(out):
    """Rank 0 dumps an all-reduce that the others only join after a barrier with it."""
    side, rank = dist.new_group(), dist.get_rank()
    with weir_torch.watch(out / "late-peers", dump="1", trace=False):
        if rank:
            dist.barrier(side)
        total = functional.all_reduce(torch.ones(2), "sum", dist.group.WORLD)
        weir_torch.dump("total", total)
        if not rank:
            dist.barrier(side)
        weir_torch.dump("cleared", total.zero_())


def dump_both_ways(folder, tensors):
    for suffix in ("", "-statistics"):
        with weir_torch.watch(f"{folder}{suffix}", dump="1", statistics=bool(suffix), trace=False):
            for name, tensor in tensors.items():
                weir_torch.dump(name, tensor)


def dump_parts(out):
    torch.manual_seed(0)
    tensors = [*sharded_tensors(), *partial_tensors()]
    dump_both_ways(out / "parts", {name: parts for name, parts, _ in tensors})
    dump_before_the_peers_call(out)
    if dist.get_rank() == 0:
        torch.save({name: whole for name, _, whole in tensors}, out / "whole.pt")


def dump_wholes(out):
    dump_both_ways(out / "whole", torch.load(out / "whole.pt", weights_only=True))
