"""Trains one model on one global batch, divided in many ways, and dumps each run to a folder.

Usage: parallel_training.py OUT RUN...

A run's name, such as `fsdp-4-adamw-samedata`, is a way to divide the work, the number of ranks, and
then any options and faults. The ranks are forked, since importing PyTorch is slow.
"""

import multiprocessing
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.distributed import pipelining
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Replicate, Shard
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    RowwiseParallel,
    SequenceParallel,
    parallelize_module,
)

import weir_torch

BATCH, LENGTH, WIDTH, HIDDEN, WORDS = 12, 4, 10, 24, 7
BLOCKS, MICROBATCHES = 2, 4


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.up = nn.Linear(WIDTH, HIDDEN)
        self.down = nn.Linear(HIDDEN, WIDTH)
        self.gain = 1.0

    def forward(self, x):
        return x + self.down(F.gelu(self.up(self.norm(x)))) * self.gain


class Model(nn.Module):
    """A pipeline's stage is a model that has lost some of its parts."""

    def __init__(self, tied):
        super().__init__()
        self.embed = nn.Embedding(WORDS, WIDTH)
        self.blocks = nn.ModuleDict({str(index): Block() for index in range(BLOCKS)})
        self.head = nn.Linear(WIDTH, WORDS, bias=False)
        if tied:
            self.head.weight = self.embed.weight

    def forward(self, x):
        for layer in self.layers():
            x = layer(x)
        return x

    def layers(self):
        return [each for each in (self.embed, *self.blocks.values(), self.head) if each is not None]


def loss_of(logits, labels):
    return F.cross_entropy(logits.flatten(0, 1).float(), labels.flatten())


class Run:
    """One rank of a run."""

    def __init__(self, name, rank):
        self.mode, size, *self.options = name.split("-")
        self.size, self.rank = int(size), rank
        self.device = "cuda" if "cuda" in self.options else "cpu"
        self.data_rank, self.data_size = 0, 1
        self.schedule = None

    def train(self):
        torch.manual_seed(0)
        dtype = torch.bfloat16 if "bfloat16" in self.options else torch.float32
        model = Model(tied="tied" in self.options).to(self.device, dtype)
        if "gain" in self.options and self.rank == self.size - 1:
            model.blocks[str(BLOCKS - 1)].gain = 1.5
        model = getattr(self, f"as_{self.mode}")(model)
        kind = torch.optim.AdamW if "adamw" in self.options else torch.optim.SGD
        optimizer = kind(model.parameters(), lr=0.01, foreach=False)
        data = torch.Generator().manual_seed(1)
        for _ in range(2):
            batch = torch.randint(WORDS, (2, BATCH, LENGTH), generator=data).to(self.device)
            share = 0 if "samedata" in self.options else self.data_rank
            optimizer.zero_grad()
            self.backward(model, *batch.chunk(self.data_size, dim=1)[share])
            self.reduce_by_hand(model)
            optimizer.step()

    def backward(self, model, words, labels):
        if self.schedule:
            self.schedule.step(*[words][: self.rank == 0], target=labels)
            return
        forward = model.module if "bypass" in self.options else model
        passes = 3 if "accumulate" in self.options else 1
        for some_words, some_labels in zip(words.chunk(passes), labels.chunk(passes), strict=True):
            (loss_of(forward(some_words), some_labels) / passes).backward()

    def reduce_by_hand(self, model):
        if self.mode == "allreduce":
            for parameter in model.parameters():
                dist.all_reduce(parameter.grad)
                parameter.grad /= 1 if "sum" in self.options else self.size
        elif self.schedule and "tied" in self.options:
            dist.all_reduce([*model.parameters()][0 if self.rank == 0 else -1].grad)

    def as_one(self, model):
        return model

    def as_allreduce(self, model):
        self.data_rank, self.data_size = self.rank, self.size
        return model

    def as_ddp(self, model):
        self.data_rank, self.data_size = self.rank, self.size
        return nn.parallel.DistributedDataParallel(model)

    def as_fsdp(self, model, mesh=None):
        if mesh is None:
            mesh = init_device_mesh(self.device, (self.size,))
        self.data_rank, self.data_size = self.rank, self.size
        for module in (*model.blocks.values(), model):
            fully_shard(module, mesh=mesh)
        return model

    def as_hsdp(self, model):
        return self.as_fsdp(model, self.square_mesh("replicate", "shard"))

    def as_tp(self, model, mesh=None):
        if mesh is None:
            mesh = init_device_mesh(self.device, (self.size,))
        for block in model.blocks.values():
            parallelize_module(block, mesh, {"up": ColwiseParallel(), "down": RowwiseParallel()})
        return model

    def as_sequence(self, model):
        plan = {
            "embed": RowwiseParallel(input_layouts=Replicate(), output_layouts=Shard(1)),
            "blocks.*.norm": SequenceParallel(),
            "blocks.*.up": ColwiseParallel(input_layouts=Shard(1)),
            "blocks.*.down": RowwiseParallel(output_layouts=Shard(1)),
            "head": ColwiseParallel(input_layouts=Shard(1), output_layouts=Replicate()),
        }
        return parallelize_module(model, init_device_mesh(self.device, (self.size,)), plan)

    def as_mesh(self, model):
        mesh = self.square_mesh("data", "tensor")
        model = self.as_fsdp(self.as_tp(model, mesh["tensor"]), mesh["data"])
        self.data_rank, self.data_size = mesh["data"].get_local_rank(), mesh["data"].size()
        return model

    def as_gpipe(self, model):
        return self.as_stage(model, pipelining.ScheduleGPipe)

    def as_1f1b(self, model):
        return self.as_stage(model, pipelining.Schedule1F1B)

    def as_stage(self, model, schedule):
        if self.rank > 0:
            model.embed = None
        if self.rank < self.size - 1:
            model.head = None
        for index in range(BLOCKS):
            if index * self.size // BLOCKS != self.rank:
                del model.blocks[str(index)]
        if "renumbered" in self.options:
            model = nn.Sequential(*model.layers())
        stage = pipelining.PipelineStage(model, self.rank, self.size, torch.device(self.device))
        self.schedule = schedule(stage, MICROBATCHES, loss_fn=loss_of)
        return model

    def square_mesh(self, *names):
        return init_device_mesh(self.device, (2, self.size // 2), mesh_dim_names=names)


def run_rank(out, name, rank):
    run = Run(name, rank)
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(run.size))
    if run.device == "cuda":
        torch.cuda.set_device(rank)
    if run.size > 1:
        store = dist.FileStore(str(out / f"{name}.store"), run.size)
        backend = "nccl" if run.device == "cuda" else "gloo"
        dist.init_process_group(backend, store=store, rank=rank, world_size=run.size)
    with weir_torch.watch(out / name, trace=False, dump="1,2"):
        run.train()
    if run.size > 1:
        dist.barrier()


def main(out, names):
    # What the first optimizer and the first dump import is then imported once for all ranks.
    with weir_torch.watch(out / "imports", trace=False, dump="1"):
        torch.optim.SGD([nn.Parameter(torch.ones(1))]).step()
    context = multiprocessing.get_context("fork")
    for name in names:
        ranks = [
            context.Process(target=run_rank, args=(out, name, rank), daemon=True)
            for rank in range(Run(name, 0).size)
        ]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
            assert process.exitcode == 0, f"a rank of {name} failed"


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
