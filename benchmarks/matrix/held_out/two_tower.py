"""A retrieval model: embeddings of users and items, scored by cosine at a low temperature."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from matrix import faults, harmless
from matrix.editing import attribute, every, forward, method, on_input
from matrix.training import ADAM, Architecture, Batch, Fault, HarmlessChange, Size

_IDS = 240
_GENRES = 12
_PADDING = 0


class HistoryPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(_IDS, width)

    def mask(self, ids: Tensor) -> Tensor:
        return ids != _PADDING

    def forward(self, ids: Tensor) -> Tensor:
        mask = self.mask(ids)[..., None]
        return (self.table(ids) * mask).sum(1) / mask.sum(1)


class CrossLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, width)

    def forward(self, x: Tensor, first: Tensor) -> Tensor:
        return first * self.linear(x) + x


class CosineScores(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.temperature = 0.05

    def normalize(self, x: Tensor) -> Tensor:
        return functional.normalize(x, dim=-1)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        return self.normalize(users) @ self.normalize(items).T / self.temperature


class TwoTower(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.history = HistoryPooling(size.width)
        self.crosses = nn.ModuleList(CrossLayer(size.width) for _ in range(size.depth))
        self.items = nn.Embedding(_IDS, size.width)
        self.genres = nn.Embedding(_GENRES, size.width)
        self.item_tower = nn.Sequential(
            nn.LayerNorm(size.width), nn.Linear(size.width, size.width), nn.GELU()
        )
        self.scores = CosineScores()

    def forward(self, history: Tensor, item: Tensor) -> Tensor:
        users = first = self.history(history)
        for cross in self.crosses:
            users = cross(users, first)
        return self.scores(users, self.item_tower(self.items(item) + self.genres(item % _GENRES)))


def _batch(size: Size) -> Batch:
    """Each user's padded history is in the genre of their item. The other rows are negatives."""
    rows, length = 2 * size.length, size.length // 2
    item = torch.randint(_IDS, (rows,))
    history = item[:, None] % _GENRES + _GENRES * torch.randint(1, _IDS // _GENRES, (rows, length))
    padded = torch.arange(length) >= torch.randint(1, length + 1, (rows, 1))
    return Batch((history.masked_fill(padded, _PADDING), item), torch.arange(rows))


def _pooling_by_product(pooling: HistoryPooling, ids: Tensor) -> Tensor:
    vectors = pooling.table(ids)
    mask = pooling.mask(ids).to(vectors.dtype)
    return torch.einsum("rp,rpw->rw", mask / mask.sum(1, keepdim=True), vectors)


def _normalize_by_inverse_root(_: CosineScores, x: Tensor) -> Tensor:
    return x * x.float().square().sum(-1, keepdim=True).rsqrt().to(x.dtype)


def _normalize_by_detached_length(_: CosineScores, x: Tensor) -> Tensor:
    return x / x.detach().norm(dim=-1, keepdim=True)


_CROSS = "crosses.{}"

ARCHITECTURE = Architecture(
    "two-tower",
    TwoTower,
    _batch,
    ADAM,
    max_gradient_norm=1.0,
    harmless_changes=[
        HarmlessChange("pooling-by-product", every(HistoryPooling, forward(_pooling_by_product))),
        HarmlessChange(
            "inverse-root", every(CosineScores, method("normalize", _normalize_by_inverse_root))
        ),
        harmless.ONE_HOT,
        harmless.REVERSED_SUMS,
        harmless.GELU,
        harmless.CHUNKED_LOSS,
        harmless.HAND_WRITTEN_OPTIMIZER,
    ],
    faults=[
        Fault("unmasked-padding", "history", method("mask", lambda _, ids: ids >= _PADDING)),
        Fault("index-off-by-one", "genres", on_input(lambda ids: (ids + 1) % _GENRES)),
        Fault("temperature", "scores", attribute("temperature", 0.07)),
        Fault("dropped-residual", _CROSS, forward(lambda self, x, first: first * self.linear(x))),
        Fault("swapped-inputs", "crosses.1", forward(lambda self, x, y: x * self.linear(y) + x)),
        Fault("tanh-gelu", "item_tower.2", attribute("approximate", "tanh")),
        faults.scale("items", 0.1),
        faults.dropped_bias(f"{_CROSS}.linear"),
        faults.transposed_product(f"{_CROSS}.linear"),
        faults.wrong_row("items"),
        faults.short_sum("item_tower.1"),
        faults.imprecise_kernel(f"{_CROSS}.linear"),
        Fault(
            "detached-length",
            "scores",
            method("normalize", _normalize_by_detached_length),
            "backward",
        ),
        Fault("gradient-by-frequency", "genres", attribute("scale_grad_by_freq", True), "backward"),
        faults.wrong_derivative("item_tower.2", lambda x: torch.sigmoid(1.702 * x)),
        faults.LABEL_SMOOTHING,
        faults.OTHER_MOMENTUM,
        faults.DOUBLED_LEARNING_RATE,
    ],
    swept_module=f"{_CROSS}.linear",
)
