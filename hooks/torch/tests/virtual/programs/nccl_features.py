"""What PyTorch asks of NCCL beyond plain collectives, on two ranks. It ends in a mismatch."""

import os

import torch
import torch.distributed as dist
from torch.cuda import nccl

RANK = int(os.environ["RANK"])
DEVICE = torch.device("cuda", RANK)


def mine(dtype=torch.float32):
    return torch.tensor([1.0, 2.0]).add(2 * RANK).to(dtype).to(DEVICE)


def reduced(values, *arguments, **options):
    dist.all_reduce(values, *arguments, **options)
    return values.cpu().float().tolist()


def types_and_reductions():
    for dtype in torch.int8, torch.int64, torch.half, torch.bfloat16, torch.double:
        assert reduced(mine(dtype)) == [4, 6], dtype
    assert reduced(mine(), dist.ReduceOp.AVG) == [2, 3]
    assert reduced(mine(), dist._make_nccl_premul_sum(0.5)) == [2, 3]
    factor = torch.tensor([RANK + 1.0]).to(DEVICE)
    assert reduced(mine(), dist._make_nccl_premul_sum(factor)) == [7, 10]


def groups_of_calls():
    received = mine()
    exchange = [
        dist.P2POp(dist.isend, mine(), 1 - RANK),
        dist.P2POp(dist.irecv, received, 1 - RANK),
    ]
    for work in dist.batch_isend_irecv(exchange):
        work.wait()
    assert received.tolist() == [[3, 4], [1, 2]][RANK]

    sent_sizes, received_sizes = [[2, 0], [1, 1]][RANK], [[2, 1], [0, 1]][RANK]
    uneven = torch.empty(sum(received_sizes), device=DEVICE)
    dist.all_to_all_single(uneven, mine(), received_sizes, sent_sizes)
    assert uneven.tolist() == [[1, 2, 3], [4]][RANK]


def subgroups():
    second_alone, both = dist.new_group([1]), dist.new_group([0, 1])
    if RANK == 1:
        assert reduced(mine(), group=second_alone) == [3, 4]
    assert reduced(mine(), group=both) == [4, 6]
    dist.destroy_process_group(both)


def graph_replays():
    values, graph = mine(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work = dist.all_reduce(values, async_op=True)
        dist.all_reduce(values)
        work.wait()
    for _ in range(2):
        graph.replay()
    assert reduced(values) == [4 << 4, 6 << 4]


def two_devices_of_one_process():
    tensors = [mine().to(device) for device in (0, 1)]
    nccl.all_reduce(tensors)
    assert [each.tolist() for each in tensors] == [[2 * x for x in mine().tolist()]] * 2


torch.cuda.set_device(DEVICE)
dist.init_process_group("nccl", device_id=DEVICE)
for feature in (
    types_and_reductions,
    groups_of_calls,
    subgroups,
    graph_replays,
    two_devices_of_one_process,
):
    feature()
print(f"rank {RANK} passed\n", end="", flush=True)
print("a mismatch gave", reduced(mine()[: RANK + 1]), flush=True)
