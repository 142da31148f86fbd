"""Inverted residual blocks: depthwise convolutions, batch norm, and squeeze-and-excitation."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from matrix import data, faults, harmless
from matrix.editing import attribute, every, forward
from matrix.training import ADAM, Architecture, Fault, HarmlessChange, Size


class SqueezeExcitation(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = nn.Linear(channels, channels)
        self.gate = nn.Sigmoid()

    def weights(self, x: Tensor) -> Tensor:
        return self.gate(self.mix(x.mean((2, 3))))[..., None, None]

    def forward(self, x: Tensor) -> Tensor:
        return x * self.weights(x)


class InvertedResidual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        wide = 2 * channels
        self.expand = nn.Sequential(
            nn.Conv2d(channels, wide, 1, bias=False), nn.BatchNorm2d(wide), nn.ReLU6()
        )
        self.depthwise = nn.Sequential(
            nn.Conv2d(wide, wide, 3, padding=1, groups=wide, bias=False),
            nn.BatchNorm2d(wide),
            nn.Hardswish(),
        )
        self.excite = SqueezeExcitation(wide)
        self.project = nn.Sequential(nn.Conv2d(wide, channels, 1), nn.BatchNorm2d(channels))

    def branch(self, x: Tensor) -> Tensor:
        return self.project(self.excite(self.depthwise(self.expand(x))))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class MobileNet(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        channels = size.width // 4
        self.stem = nn.Sequential(
            nn.Conv2d(3, channels, 5), nn.BatchNorm2d(channels), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.blocks = nn.Sequential(*(InvertedResidual(channels) for _ in range(size.depth)))
        self.pool = nn.AdaptiveMaxPool2d(2)
        self.classifier = nn.Linear(4 * channels, data.CLASSES)

    def forward(self, images: Tensor) -> Tensor:
        return self.classifier(self.pool(self.blocks(self.stem(images))).flatten(1))


def _hardswish(_: nn.Hardswish, x: Tensor) -> Tensor:
    return x * functional.relu6(x + 3) / 6


def _convolution_padded_at_the_end(conv: nn.Conv2d, x: Tensor) -> Tensor:
    return functional.conv2d(functional.pad(x, (0, 2, 0, 2)), conv.weight, groups=conv.groups)


def _norm_of_half_batches(norm: nn.BatchNorm2d, x: Tensor) -> Tensor:
    """As on two devices that do not synchronize their statistics."""
    halves = [nn.BatchNorm2d.forward(norm, half) for half in x.chunk(2)]
    return torch.cat(halves)


_BLOCK = "blocks.{}"

ARCHITECTURE = Architecture(
    "mobilenet",
    MobileNet,
    data.images,
    ADAM,
    max_gradient_norm=1.0,
    harmless_changes=[
        harmless.CHANNELS_LAST,
        harmless.NO_MKLDNN,
        harmless.BATCH_NORM,
        HarmlessChange("hand-written-hardswish", every(nn.Hardswish, forward(_hardswish))),
        harmless.SPLIT_SUMS,
        harmless.HAND_WRITTEN_LOSS,
        harmless.FUSED_OPTIMIZER,
    ],
    faults=[
        Fault("eval-mode-norm", f"{_BLOCK}.project.1", nn.Module.eval),
        Fault("norm-eps", f"{_BLOCK}.depthwise.1", attribute("eps", 1e-3)),
        Fault("unsynchronized-norm", f"{_BLOCK}.expand.1", forward(_norm_of_half_batches)),
        Fault(
            "padding-off-by-one", f"{_BLOCK}.depthwise.0", forward(_convolution_padded_at_the_end)
        ),
        Fault("average-pooling", "stem.3", forward(lambda _, x: functional.avg_pool2d(x, 2))),
        Fault("dropped-residual", _BLOCK, forward(InvertedResidual.branch)),
        faults.activation("silu-for-hardswish", f"{_BLOCK}.depthwise.2", functional.silu),
        faults.activation("hard-sigmoid", f"{_BLOCK}.excite.gate", functional.hardsigmoid),
        faults.dropped_bias(f"{_BLOCK}.excite.mix"),
        faults.transposed_product(f"{_BLOCK}.excite.mix"),
        faults.transposed_weight("stem.0"),
        faults.wrong_row(f"{_BLOCK}.expand.0"),
        faults.short_sum("classifier"),
        faults.imprecise_kernel(f"{_BLOCK}.depthwise.0"),
        faults.detached_input(f"{_BLOCK}.excite.mix"),
        faults.scaled_input_gradient(f"{_BLOCK}.project.1", 2),
        faults.SHIFTED_LABELS,
        faults.DOUBLED_LEARNING_RATE,
        faults.NO_CLIPPING,
    ],
    swept_module=f"{_BLOCK}.depthwise.0",
)
