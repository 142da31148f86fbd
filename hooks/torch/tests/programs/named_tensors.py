"""Each line marked `name` races on a tensor that should have that name."""

import copy

import torch
from torch import nn

from mock_devices import cuda

side = torch.cuda.Stream()


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.ReLU(), nn.Identity())
        self.head = nn.Linear(4, 4)

    def forward(self, x):
        self.hidden = self.layers(x)
        return {"logits": self.head(self.hidden) * 2, "same": x}


def race_on(tensor):
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        tensor.data.add_(0)
    tensor.data.sum()
    torch.cuda.synchronize()


model, x = Net(), torch.ones(2, 4)
race_on(model.head.weight)  # name: head.weight
race_on(model.layers[1].running_mean)  # name: layers.1.running_mean

optimizer = torch.optim.Adam(model.parameters())
result = model(x)
race_on(result["logits"])  # name: output.logits
race_on(model.hidden)  # name: layers.2.output
race_on(result["same"])  # name: tensor

hook = model.head.bias.register_post_accumulate_grad_hook(
    lambda bias: race_on(bias.grad)  # name: head.bias.grad
)
result["logits"].sum().backward()
hook.remove()
race_on(model.layers[0].weight.grad)  # name: layers.0.weight.grad
optimizer.step()
race_on(optimizer.state[model.head.weight]["exp_avg"])  # name: head.weight.exp_avg
optimizer.zero_grad()
model(x)["logits"].sum().backward()
race_on(model.layers[0].weight.grad)  # name: layers.0.weight.grad#2

# As an offloading library does, this gives a parameter new memory on another stream.
with torch.cuda.stream(side):
    model.layers[0].bias.data = torch.zeros(4)
model(x)  # name: layers.0.bias

with cuda.on_host(pinned=True):
    model.head.bias.data = torch.zeros(4)
model.head.bias.data.copy_(torch.ones(4), non_blocking=True)
model.head.bias.tolist()  # name: head.bias

del model.hidden
second = copy.deepcopy(model.layers)
second(x)
race_on(second[0].weight)  # name: Sequential.0.weight

flat = torch.zeros(8)
second[1].weight.data, second[1].bias.data = flat[:4], flat[4:]
second(x)
race_on(flat)  # name: tensor
