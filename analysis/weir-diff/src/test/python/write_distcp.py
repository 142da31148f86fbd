"""Saves distributed checkpoints from one, three and four ranks, and records their whole tensors."""

import copy
import io
import multiprocessing
import os
import random
import sys
import warnings

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from recorded import finish, folder, record
from safetensors.torch import save_file
from torch.distributed._shard import sharded_tensor
from torch.distributed.checkpoint._extension import StreamTransformExtension
from torch.distributed.checkpoint.filesystem import SerializationFormat
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor

warnings.simplefilter("ignore")
os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
torch.set_num_threads(1)
torch.manual_seed(0)

TYPES = [
    *(torch.bool, torch.complex64, torch.complex128),
    *(torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.uint8, torch.uint16, torch.uint32, torch.uint64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz, torch.float8_e8m0fnu),
]
WEIGHTS = {
    "matrix": torch.randn(7, 10),
    "cube": torch.randn(5, 4, 6).bfloat16(),
    "short": torch.randn(2, 2),
    "empty": torch.zeros(0, 3),
    "scalar": torch.tensor(2.5),
}
TYPED = {str(dtype): torch.arange(12).view(4, 3).to(dtype) for dtype in TYPES}
PAIRS = torch.arange(0, 240, 20, dtype=torch.uint8).view(4, 3)
MODEL = torch.nn.Sequential(torch.nn.Linear(5, 7), torch.nn.Linear(7, 2))


def divided(tensors, mesh, *placements):
    return {
        name: distribute_tensor(tensor, mesh, placements, src_data_rank=None)
        if tensor.ndim
        else tensor
        for name, tensor in tensors.items()
    }


def trained(model):
    """A training state after one step whose gradients do not depend on the number of ranks."""
    optimizer = torch.optim.Adam(model.parameters())
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)
    optimizer.step()
    return {"model": model.state_dict(), "optim": optimizer.state_dict(), "step": 1}


def flattened(value, name=""):
    if isinstance(value, dict):
        parts = [flattened(each, f"{name}.{key}".lstrip(".")) for key, each in value.items()]
        return {key: tensor for part in parts for key, tensor in part.items()}
    return {name: value} if torch.is_tensor(value) else {}


def save(name, state, **options):
    dcp.save(state, storage_writer=dcp.FileSystemWriter(folder / name, sync_files=False, **options))


def fully_sharded(mesh):
    return trained(fully_shard(copy.deepcopy(MODEL), mesh=mesh))


def save_from_three(rank):
    mesh = init_device_mesh("cpu", (3,))
    rows = divided(WEIGHTS, mesh, Shard(0))
    save("rows", rows)
    save("columns", divided(WEIGHTS, mesh, Shard(1)), thread_count=2)
    save("file_each", rows, single_file_per_rank=False)
    save("safetensors", rows | {"step": 1}, serialization_format=SerializationFormat.SAFETENSORS)
    save("types", divided(TYPED, mesh, Shard(1)))
    save("fsdp2_3", fully_sharded(mesh))
    save("tiny", divided({"w": WEIGHTS["matrix"]}, mesh, Shard(1)) | {"step": 1})
    changed = WEIGHTS["matrix"].clone()
    changed[6, 4] += 1
    save("changed", divided(WEIGHTS | {"matrix": changed}, mesh, Shard(1)))
    dcp.async_save(rows, checkpoint_id=folder / "async").result()
    dcp.save(rows, checkpoint_id=folder / "by_rank", use_collectives=False)
    own = {"seed": torch.tensor([rank // 2])}
    dcp.save(own, checkpoint_id=folder / "own_values", use_collectives=False)
    writer = dcp.HuggingFaceStorageWriter(str(folder / "hugging_face"), save_distributed=True)
    dcp.save(rows, storage_writer=writer)
    column = PAIRS[:, rank : rank + 1].contiguous().view(torch.float4_e2m1fn_x2)
    float4 = {"w": DTensor.from_local(column, mesh, [Shard(1)])}
    save("float4", float4)
    writer = dcp.HuggingFaceStorageWriter(str(folder / "float4_shards"), save_distributed=True)
    dcp.save(float4, storage_writer=writer)

    # What FSDP1 saves, here with shards that form no grid, and one that is not contiguous.
    top, left, height, width = [(0, 0, 7, 3), (0, 3, 2, 7), (2, 3, 5, 7)][rank]
    part = WEIGHTS["matrix"][top : top + height, left : left + width].t().contiguous().t()
    shard = sharded_tensor.Shard.from_tensor_and_offsets(part.contiguous(), [top, left], rank)
    matrix = sharded_tensor.init_from_local_shards([shard], 7, 10)
    matrix.local_shards()[0].tensor = part
    save("sharded_tensor", WEIGHTS | {"matrix": matrix})


def save_from_four(rank):
    mesh = init_device_mesh("cpu", (2, 2))
    save("grid", divided(WEIGHTS, mesh, Shard(0), Shard(1)))
    save("replicas", divided(WEIGHTS, mesh, Replicate(), Shard(1)))
    save("fsdp2_4", fully_sharded(init_device_mesh("cpu", (4,))))


def run_rank(work, rank, ranks):
    store = dist.FileStore(str(folder / f"store{ranks}"), ranks)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=ranks)
    work(rank)
    dist.barrier()
    dist.destroy_process_group()


def run_job(work, ranks):
    """Forks the ranks, so that PyTorch is imported only once."""
    fork = multiprocessing.get_context("fork")
    processes = [fork.Process(target=run_rank, args=(work, rank, ranks)) for rank in range(ranks)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert all(process.exitcode == 0 for process in processes)


class NamedAsZStandard(StreamTransformExtension):
    """Leaves the bytes as they are, since Weir refuses the checkpoint by its metadata."""

    registry_name = staticmethod(lambda: "stream.zstd")
    from_descriptor = staticmethod(lambda version: NamedAsZStandard())

    def get_descriptor(self):
        return "stream.zstd/1"

    def transform_to(self, output):
        return output

    def transform_from(self, source):
        return source


state = trained(copy.deepcopy(MODEL))
run_job(save_from_three, 3)
run_job(save_from_four, 4)

save("one", WEIGHTS)
save("compressed", WEIGHTS, _extensions=[NamedAsZStandard()])
save_file(WEIGHTS, folder / "weights.safetensors")
save_file({"w": PAIRS.view(torch.float4_e2m1fn_x2)}, folder / "float4.safetensors")
dcp_to_torch_save(folder / "fsdp2_3", folder / "converted.pt")
for name in [
    "one",
    "rows",
    "columns",
    "file_each",
    "safetensors",
    "async",
    "by_rank",
    "hugging_face",
    "sharded_tensor",
    "grid",
    "replicas",
]:
    record(name, WEIGHTS)
record("types", TYPED)
record("fsdp2_3", flattened(state))
record("fsdp2_4", flattened(state))
record("own_values", {"seed": torch.tensor([0]), "seed/rank2": torch.tensor([1])})

for name, step in ("objects", 1), ("objects_later", 2):
    pair = (torch.ones(2), torch.full((1,), 3.0))
    values = {"pair": pair, "python": random.Random(0).getstate(), "extra": io.BytesIO(b"state")}
    groups = [{"params": list(range(40))}]
    save(name, values | {"step": step, "optim": {"param_groups": groups}})
    record(name, {"pair/0": pair[0], "pair/1": pair[1]})

# As Megatron lays out a checkpoint.
save("megatron/iter_0000001", WEIGHTS)
torch.save({"iteration": 1}, folder / "megatron/iter_0000001/common.pt")
(folder / "megatron/iter_0000001/metadata.json").write_text('{"sharded_backend": "torch_dist"}')
record("megatron", WEIGHTS)
finish()
