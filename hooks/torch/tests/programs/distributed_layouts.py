"""Trains one model on the same batches in many ways, and dumps each to a folder of its own.

Usage: distributed_layouts.py OUT RANKS CASE...  A case is a method of `Cases`, followed by any
options, as in `ddp+bypass`. The ranks are forked, so that PyTorch is imported only once. With four
ranks it also dumps the case `one`, and the tensors of `dtensor_placements`.
"""

import contextlib
import gc
import os
import sys
import traceback
from pathlib import Path

import dtensor_placements
import torch
import torch._dynamo  # the ranks would each import it
import torch.distributed as dist
import torch.nn.functional as functional
from torch import nn
from torch.distributed._composable import replicate
from torch.distributed._composable.fsdp import fully_shard
from torch.distributed._tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.distributed.algorithms.ddp_comm_hooks import post_localSGD_hook as local_sgd
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

import weir_torch

BATCH, WIDTH, CLASSES = 24, 6, 3
"""The head's shards are uneven."""


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.up = nn.Linear(WIDTH, 12)
        self.down = nn.Linear(12, WIDTH)
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, x):
        return self.head(x + self.down(torch.tanh(self.up(self.norm(x)))))


class SequenceNorm(nn.Module):
    """Normalizes this rank's rows, with weights that the ranks of a mesh replicate."""

    def __init__(self, norm, mesh, reduces):
        super().__init__()
        self.weight = nn.Parameter(distribute_tensor(norm.weight.detach(), mesh, [Replicate()]))
        self.bias = nn.Parameter(distribute_tensor(norm.bias.detach(), mesh, [Replicate()]))
        self._mesh = mesh
        self._reduces = reduces

    def forward(self, x):
        rows = DTensor.from_local(x, self._mesh, [Replicate()]).redistribute(placements=[Shard(0)])
        if self._reduces:
            return functional.layer_norm(rows, [WIDTH], self.weight, self.bias)
        weight, bias = self.weight.to_local(), self.bias.to_local()
        local = functional.layer_norm(rows.to_local(), [WIDTH], weight, bias)
        return DTensor.from_local(local, self._mesh, [Shard(0)])


class Cases:
    def __init__(self, options):
        self.options = options
        self.rank, self.ranks = int(os.getenv("RANK", "0")), int(os.getenv("WORLD_SIZE", "1"))
        self.is_last = self.rank == self.ranks - 1
        torch.manual_seed(self.rank if "unseeded" in options else 0)
        self.model = Model()

    def one(self):
        self.train(self.model)

    def ddp(self):
        if "ignored" in self.options:
            self.model._ddp_params_and_buffers_to_ignore = ["head.bias"]
        if "batch_norm" in self.options:
            self.model.norm = nn.BatchNorm1d(WIDTH)
        wrapper = DistributedDataParallel(self.model)
        if "local_sgd" in self.options:
            state = local_sgd.PostLocalSGDState(None, dist.new_subgroups(1)[0], 1)
            wrapper.register_comm_hook(state, local_sgd.post_localSGD_hook)
        if "reloaded" in self.options and self.is_last:
            self.model.load_state_dict(Model().state_dict())
        if "evaluated" in self.options and self.is_last:
            for _ in range(2):
                self.model(torch.ones(2, WIDTH))
        called = self.model if "bypass" in self.options else wrapper
        self.train(called, self.rank, self.ranks, wrapper.no_sync)

    def ddp_subgroups(self):
        group, _ = dist.new_subgroups_by_enumeration([[0, 2], [1, 3]])
        nn.init.constant_(self.model.head.bias, self.rank % 2)
        self.train(DistributedDataParallel(self.model, process_group=group), self.rank // 2, 2)

    def ddp_join(self):
        wrapper = DistributedDataParallel(self.model)
        optimizer = torch.optim.SGD(wrapper.parameters(), 0.1)
        for _ in range(2):
            with wrapper.join():
                for _ in range(1 + self.rank):
                    optimizer.zero_grad()
                    wrapper(torch.randn(4, WIDTH) + self.rank).square().mean().backward()
                    optimizer.step()

    def replicate(self):
        self.train(replicate(self.model), self.rank, self.ranks)

    def hsdp(self):
        mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("replicate", "shard"))
        self.train(self.sharded(mesh), self.rank, 4)

    def fsdp1(self):
        cpu = torch.device("cpu")
        wrapper = FullyShardedDataParallel(self.model, device_id=cpu, use_orig_params=True)
        self.train(wrapper, self.rank, self.ranks, wrapper.no_sync)

    def tp(self):
        self.train(self.split(init_device_mesh("cpu", (self.ranks,))))

    def sequence(self):
        mesh = init_device_mesh("cpu", (self.ranks,))
        self.model.norm = SequenceNorm(self.model.norm, mesh, "unreduced" not in self.options)
        self.train(self.split(mesh, ColwiseParallel(input_layouts=Shard(0))))

    def plain_norm(self):
        """The plan forgets the norm, which then sees only this rank's rows."""
        self.model.norm.register_forward_pre_hook(lambda _, x: x[0].chunk(self.ranks)[self.rank])
        mesh = init_device_mesh("cpu", (self.ranks,))
        self.train(self.split(mesh, ColwiseParallel(input_layouts=Shard(0))))

    def fsdp_tp(self):
        mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
        self.split(mesh["tp"])
        self.train(self.sharded(mesh["dp"]), self.rank // 2, 2)

    def ddp_tp(self):
        mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
        wrapper = DistributedDataParallel(self.split(mesh["tp"]), device_mesh=mesh["dp"])
        self.train(wrapper, self.rank // 2, 2)

    def sharded(self, mesh):
        for module in (self.model.up, self.model.down, self.model):
            fully_shard(module, mesh=mesh)
        return self.model

    def split(self, mesh, up=None):
        plan = {"up": up or ColwiseParallel(), "down": RowwiseParallel()}
        return parallelize_module(self.model, mesh, plan)

    def optimizer(self, model):
        rate = 0.2 if "rate" in self.options and self.is_last else 0.1
        if "zero" in self.options:
            return ZeroRedundancyOptimizer(model.parameters(), torch.optim.Adam, lr=rate)
        kind = torch.optim.Adam if "adam" in self.options else torch.optim.SGD
        return kind(model.parameters(), rate, foreach=False)

    def train(self, model, share=0, shares=1, no_sync=None):
        optimizer = self.optimizer(model)
        passes = 2 if "accumulate" in self.options else 1
        for x, y in batches():
            optimizer.zero_grad()
            x, y = x.chunk(shares)[share], y.chunk(shares)[share]
            for index, (inputs, targets) in enumerate(
                zip(x.chunk(passes), y.chunk(passes), strict=True)
            ):
                syncs = index == passes - 1 and "never_sync" not in self.options
                if hasattr(model, "set_reshard_after_backward"):
                    model.set_requires_gradient_sync(syncs)
                    model.set_reshard_after_backward(syncs)
                with contextlib.nullcontext() if syncs or no_sync is None else no_sync():
                    (functional.mse_loss(model(inputs), targets) / passes).backward()
            if "noisy" in self.options:
                self.model.down.bias.grad.to_local().mul_(1 + 1e-6 * self.rank)
            optimizer.step()
            if "averaged" in self.options:
                for parameter in model.parameters():
                    dist.all_reduce(parameter.data.div_(self.ranks))


def batches():
    generator = torch.Generator().manual_seed(1)
    for _ in range(2):
        yield torch.randn(BATCH, WIDTH + CLASSES, generator=generator).split(WIDTH, 1)


def run_cases(out, cases):
    for case in cases:
        name, *options = case.split("+")
        with weir_torch.watch(
            out / case, dump="1-4", statistics="statistics" in options, trace=False
        ):
            getattr(Cases(options), name)()


def fork_ranks(out, ranks, work):
    out.mkdir(exist_ok=True)
    store = out / f"store{os.getpid()}"
    gc.freeze()  # each case searches the objects that are not frozen for its model
    for rank in range(ranks):
        if not os.fork():
            try:
                os.environ |= {"RANK": str(rank), "WORLD_SIZE": str(ranks)}
                dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=ranks)
                work(out)
                dist.barrier()
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
    if any([os.wait()[1] for _ in range(ranks)]):
        sys.exit(1)


def main(out, ranks, cases):
    def work(out):
        run_cases(out, cases)
        if ranks == 4:
            dtensor_placements.dump_parts(out)

    fork_ranks(out, ranks, work)
    if ranks == 4:
        run_cases(out, ["one"])
        dtensor_placements.dump_wholes(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
