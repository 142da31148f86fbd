"""Each kind of collective, blocking and not, and then a write to every tensor that it used."""

import torch
import torch.distributed as dist


def collectives(rank, mine, result, parts):
    """Each with its arguments, and the values that it leaves in the tensors, on ranks 0 and 1."""
    both = [[1, 2], [11, 12]]
    yield dist.all_gather, (parts, mine), parts, [both, both]
    yield dist.reduce_scatter, (result, parts), [result], [[[210, 212]], [[230, 232]]]
    yield dist.all_to_all_single, (result, mine), [result], [[[1, 11]], [[2, 12]]]
    yield dist.broadcast, (mine, 1), [mine], [[[11, 12]], [[11, 12]]]
    yield dist.reduce, (mine, 0), [mine], [[[12, 14]], [[11, 12]]]
    root_parts = parts if rank == 0 else None
    yield dist.gather, (mine, root_parts), root_parts or [], [both, []]
    yield dist.barrier, (), [], [[], []]


def main():
    rank = dist.get_rank()
    mine, result, *parts = tensors = [torch.empty(2, device="cuda") for _ in range(4)]
    initial = torch.tensor([[1, 2], [0, 0], [100, 101], [110, 111]], device="cuda") + 10 * rank
    outcomes = []

    def reset():
        for tensor, values in zip(tensors, initial, strict=True):
            tensor.copy_(values)

    reset()
    for async_op in (False, True):
        for collective, arguments, outputs, expected in collectives(rank, mine, result, parts):
            work = collective(*arguments, async_op=async_op)
            if async_op:
                work.wait()
            outcomes.append((collective, [output.clone() for output in outputs], expected[rank]))
            reset()

    if rank == 0:
        dist.send(mine, dst=1)
    else:
        dist.recv(mine, src=0)
    mine.add_(1)

    # Reading waits for the GPU, which would hide a missing order, so it comes last.
    for collective, outputs, expected in outcomes:
        assert [output.tolist() for output in outputs] == expected, (collective.__name__, outputs)
    names = [None, None]
    dist.all_gather_object(names, f"rank {rank}")
    return mine.tolist(), names
