"""Small training programs with harmless variants and faulty ones, for `weir diff` to assess."""

import copy

import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

ODD_VOCABULARY = 257


class RowParallelLinear(nn.Linear):
    def forward(self, x):
        halves = zip(x.chunk(2, -1), self.weight.chunk(2, -1), strict=True)
        first, second = (functional.linear(half, weight) for half, weight in halves)
        return first + second + self.bias


class HandWrittenNorm(nn.LayerNorm):
    def forward(self, x):
        variance, mean = torch.var_mean(x.float(), -1, correction=0, keepdim=True)
        normalized = (x.float() - mean) * (variance + self.eps).rsqrt()
        return (normalized * self.weight + self.bias).to(x.dtype)


class VocabularyLoss(nn.Module):
    def forward(self, logits, labels):
        return functional.cross_entropy(self.gather(logits), labels)

    def gather(self, logits):
        return logits


def pad_to_even_width(logits):
    """The padding is zero, where it should be minus infinity, so it takes part in the softmax."""
    return functional.pad(logits, (0, 1))


def tensor_parallel(dtype, variant=None):
    """A language model on one device, with one of the changes that a split over two brings."""
    norm = HandWrittenNorm if variant == "hand-written norm" else nn.LayerNorm
    down = RowParallelLinear if variant == "split sums" else nn.Linear
    model = nn.Sequential(
        nn.Embedding(ODD_VOCABULARY, 128),
        norm(128),
        nn.Linear(128, 512),
        nn.GELU(),
        down(512, 128),
        nn.Linear(128, ODD_VOCABULARY),
    ).to(dtype)
    loss = VocabularyLoss()
    if variant == "padded vocabulary":
        loss.gather = pad_to_even_width
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    for tokens in torch.randint(ODD_VOCABULARY, (2, 65)):
        optimizer.zero_grad()
        loss(model(tokens[:-1]), tokens[1:]).backward()
        optimizer.step()


def fine_tune(dtype=torch.float32, lr=1e-4, beta1=0.9, clip=True, label_shift=0):
    model = nn.Sequential(nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 8))
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.02)
    model.to(dtype)
    optimizer = torch.optim.AdamW(model.parameters(), lr, betas=(beta1, 0.999))
    for _ in range(2):
        features, labels = torch.randn(8, 64).to(dtype), torch.randint(8, (8,))
        if label_shift:
            labels = labels.roll(label_shift)
        optimizer.zero_grad()
        functional.cross_entropy(model(features), labels).backward()
        if clip:
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()


def resume(restores_optimizer):
    """Starts again from a checkpoint after step 1."""
    model = nn.Linear(8, 4)

    def step(optimizer):
        optimizer.zero_grad()
        model(torch.randn(5, 8)).square().mean().backward()
        optimizer.step()

    before, after = (torch.optim.Adam(model.parameters()) for _ in range(2))
    step(before)
    if restores_optimizer:
        after.load_state_dict(copy.deepcopy(before.state_dict()))
    step(after)


FEATURES = ("age", "city", "job", "price", "shop")


class Ranker(nn.Module):
    def __init__(self, order, dropout):
        super().__init__()
        self.encoders = nn.ModuleDict({name: nn.Linear(4, 4) for name in FEATURES})
        self.hidden = nn.Linear(4 * len(FEATURES), 16)
        self.dropout = nn.Dropout(0.1 if dropout == "module" else 0)
        self.score = nn.Linear(16, 1)
        # A function, as an order that comes from iterating over a set is in no attribute.
        self.order = lambda: order
        self.calls_dropout = dropout == "function"

    def forward(self, x):
        encoded = torch.cat([self.encoders[name](x) for name in self.order()], -1)
        hidden = self.dropout(self.hidden(encoded).relu())
        if self.calls_dropout:
            hidden = functional.dropout(hidden, 0.1)
        return self.score(hidden)


def unrepeatable(late_seed=0, dropout=None, shuffle=False, order=FEATURES):
    """`late_seed` stands for a seed that is taken from the clock once the model is made."""
    model = Ranker(order, dropout)
    rows = TensorDataset(torch.randn(8, 4), torch.randn(8, 1))
    torch.manual_seed(late_seed)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(2):
        for features, targets in DataLoader(rows, batch_size=8, shuffle=shuffle):
            optimizer.zero_grad()
            functional.mse_loss(model(features), targets).backward()
            optimizer.step()


class Original(nn.Module):
    def __init__(self, approximate):
        super().__init__()
        self.norm = nn.LayerNorm(16)
        self.up = nn.Linear(16, 32)
        self.act = nn.GELU(approximate)
        self.down = nn.Linear(32, 16)
        self.head = nn.Linear(16, 4)

    def forward(self, x):
        return self.head(x + self.down(self.act(self.up(self.norm(x)))))


class Port(nn.Module):
    """The same layers and weights under GPT-2's names, with a function for the activation."""

    def __init__(self, approximate):
        super().__init__()
        self.ln_1 = nn.LayerNorm(16)
        self.c_fc = nn.Linear(16, 32)
        self.c_proj = nn.Linear(32, 16)
        self.lm_head = nn.Linear(16, 4)
        self.activate = lambda x: functional.gelu(x, approximate=approximate)  # suspect: gelu

    def forward(self, x):
        return self.lm_head(x + self.c_proj(self.activate(self.c_fc(self.ln_1(x)))))


def infer(model_class=Original, approximate="none", backend=None):
    model = model_class(approximate)
    x = torch.randn(8, 16)
    if backend is not None:
        model = torch.compile(model, backend=backend)
    model(x)


class UnrolledRnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(4, 16)

    def forward(self, sequence):
        state = None
        for x in sequence:
            state = self.cell(x, state)
        return state


def long_recurrence(length):
    model = UnrolledRnn()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model(torch.randn(length, 2, 4)).sum().backward()
    optimizer.step()
