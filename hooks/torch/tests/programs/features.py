"""Prints exact results with each of PyTorch's features that a hook could disturb."""

import hashlib
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed._composable.fsdp import fully_shard
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

import gloo_threads
import mock_devices.cuda  # noqa: F401


class Net(nn.Module):
    def __init__(self, call=lambda layer, x: layer(x)):
        super().__init__()
        self.call = call
        self.first = nn.Linear(8, 8)
        self.block = nn.Sequential(nn.Linear(8, 8), nn.GELU(), nn.Dropout(0.2))

    def forward(self, x):
        return self.call(self.block, self.first(x)).sum(1)


class Noisy(torch.utils.data.Dataset):
    transform = nn.Tanh()

    def __len__(self):
        return 8

    def __getitem__(self, index):
        return self.transform(torch.randn(8))


def train(name, make, batches=None, autocast=False):
    torch.manual_seed(0)
    model = make()
    optimizer = torch.optim.AdamW(model.parameters())
    losses = []
    for batch in batches or [torch.randn(4, 8), torch.randn(4, 8)]:
        optimizer.zero_grad()
        with torch.autocast("cpu", enabled=autocast):
            loss = model(batch).float().square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item().hex())
    state = hashlib.sha256(bytes(torch.get_rng_state().tolist())).hexdigest()[:8]
    print(name, losses, state, flush=True)


def sharded():
    model, mesh = Net(), init_device_mesh("cpu", (1,))
    fully_shard(model.block, mesh=mesh)
    return fully_shard(model, mesh=mesh)


def recomputed(reentrant):
    return lambda: Net(lambda layer, x: checkpoint(layer, x, use_reentrant=reentrant))


train("DataLoader", Net, DataLoader(Noisy(), batch_size=4, num_workers=2))
train("autocast", Net, autocast=True)
train("checkpoint", recomputed(False))
train("reentrant", recomputed(True))
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
# Before 2.6, FSDP2 fails on the CPU even with no hook.
train("FSDP2", sharded if torch.__version__ >= "2.6" else Net)
train("FSDP1", lambda: FullyShardedDataParallel(Net(), device_id=torch.device("cpu")))
gloo_threads.wait_until_idle()
dist.destroy_process_group()
backend = os.environ.get("WEIR_TEST_COMPILER", "inductor")
train("compile", lambda: torch.compile(Net(), backend=backend, fullgraph=True))
print("graphs", dict(torch._dynamo.utils.counters["stats"]))
print("breaks", len(torch._dynamo.utils.counters["graph_break"]))
print("vmap", torch.func.vmap(nn.Tanh())(torch.ones(2, 2)).tolist())
print("script", torch.jit.trace(nn.Tanh(), torch.ones(2))(torch.ones(2)).tolist())
try:
    (torch.ones(2) * 2) + {}["absent"]
except KeyError as error:
    print("raised", error)
