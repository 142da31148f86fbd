"""A recommender in the manner of DLRM: embeddings, a bag of them, and their dot products."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from matrix import data, faults, harmless
from matrix.editing import attribute, every, forward, method, on_input
from matrix.manifest import MODEL
from matrix.training import SGD, Architecture, Batch, Fault, HarmlessChange, Size

_IDS = 200
_DENSE_FEATURES = 12
_VECTORS = 4


class DotInteraction(nn.Module):
    def products(self, vectors: Tensor) -> Tensor:
        return vectors @ vectors.mT

    def pairs(self) -> Tensor:
        return torch.triu_indices(_VECTORS, _VECTORS, 1)

    def forward(self, vectors: Tensor) -> Tensor:
        first, second = self.pairs()
        return self.products(vectors)[:, first, second]


class Dlrm(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        width, embedding_width = size.width, size.width // 2
        self.users = nn.Embedding(_IDS, embedding_width)
        self.items = nn.Embedding(_IDS, embedding_width)
        self.history = nn.EmbeddingBag(_IDS, embedding_width, mode="mean")
        for table in (self.users, self.items, self.history):
            nn.init.normal_(table.weight, std=embedding_width**-0.5)
        self.bottom = nn.Sequential(nn.Linear(_DENSE_FEATURES, embedding_width), nn.ReLU())
        self.interaction = DotInteraction()
        self.merge = nn.Linear(embedding_width + _VECTORS * (_VECTORS - 1) // 2, width)
        self.top = nn.Sequential(
            *(nn.Sequential(nn.Linear(width, width), nn.ReLU()) for _ in range(size.depth))
        )
        self.head = nn.Linear(width, data.CLASSES)

    def join(self, dense: Tensor, products: Tensor) -> Tensor:
        return torch.cat([dense, products], -1)

    def forward(self, features: Tensor, user: Tensor, item: Tensor, history: Tensor) -> Tensor:
        dense = self.bottom(features)
        vectors = torch.stack([dense, self.users(user), self.items(item), self.history(history)], 1)
        return self.head(self.top(self.merge(self.join(dense, self.interaction(vectors)))))


def _batch(size: Size) -> Batch:
    """A few ids are far more popular than the rest, so that a batch repeats them."""
    rows = 2 * size.length
    dense = data.clusters(rows, _DENSE_FEATURES)
    user, history = (
        (torch.rand(shape) ** 3 * _IDS).long() for shape in (rows, (rows, size.length))
    )
    item = dense.labels + data.CLASSES * torch.randint(_IDS // data.CLASSES, (rows,))
    return Batch((*dense.inputs, user, item, history), dense.labels)


def _gathered_bag(bag: nn.EmbeddingBag, ids: Tensor) -> Tensor:
    vectors = bag.weight[ids]
    return vectors.mean(1) if bag.mode == "mean" else vectors.sum(1)


def _elementwise_products(_: DotInteraction, vectors: Tensor) -> Tensor:
    return (vectors[:, :, None] * vectors[:, None]).sum(-1)


def _lower_triangle(_: DotInteraction) -> Tensor:
    return torch.tril_indices(_VECTORS, _VECTORS, -1)


_TOP = "top.{}"

ARCHITECTURE = Architecture(
    "dlrm",
    Dlrm,
    _batch,
    SGD,
    max_gradient_norm=0.1,
    harmless_changes=[
        HarmlessChange("gathered-bag", every(nn.EmbeddingBag, forward(_gathered_bag))),
        HarmlessChange(
            "elementwise-products", every(DotInteraction, method("products", _elementwise_products))
        ),
        harmless.ONE_HOT,
        harmless.SPLIT_SUMS,
        harmless.REVERSED_SUMS,
        harmless.HAND_WRITTEN_LOSS,
        harmless.FOREACH_OPTIMIZER,
    ],
    faults=[
        Fault("summed-bag", "history", attribute("mode", "sum")),
        Fault("bag-off-by-one", "history", on_input(lambda ids: ids[:, :-1])),
        Fault("hash-collisions", "items", on_input(lambda ids: ids % 128)),
        Fault("lower-triangle", "interaction", method("pairs", _lower_triangle)),
        Fault("join-order", MODEL, method("join", lambda _, *parts: torch.cat(parts[::-1], -1))),
        faults.activation("gelu-for-relu", f"{_TOP}.1", functional.gelu),
        faults.scale("interaction", -0.75),
        faults.dropped_bias(f"{_TOP}.0"),
        faults.transposed_product(f"{_TOP}.0"),
        faults.wrong_row("users"),
        faults.short_sum("merge"),
        faults.imprecise_kernel("interaction"),
        Fault("frozen-padding-row", "users", attribute("padding_idx", 0), "backward"),
        Fault("gradient-by-frequency", "users", attribute("scale_grad_by_freq", True), "backward"),
        faults.wrong_derivative(f"{_TOP}.1", torch.ones_like),
        faults.MISCOUNTED_MEAN,
        faults.NO_CLIPPING,
        faults.DOUBLED_LEARNING_RATE,
    ],
    swept_module=f"{_TOP}.0",
)
