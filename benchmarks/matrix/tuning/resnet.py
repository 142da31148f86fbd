"""A residual network: convolutions, batch norm, ReLU and max pooling."""

from torch import Tensor, nn
from torch.nn import functional

from matrix import data, faults, harmless
from matrix.editing import attribute, every, forward, on_input
from matrix.manifest import MODEL
from matrix.training import SGD, Architecture, Fault, HarmlessChange, Size


class BasicBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(channels)
        self.conv2 = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(channels)
        self.relu = nn.ReLU(inplace=True)

    def branch(self, x: Tensor) -> Tensor:
        return self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))

    def forward(self, x: Tensor) -> Tensor:
        return self.relu(self.branch(x) + x)


class ResNet(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        channels = size.width // 4
        # The norm cancels this bias, so its gradient is nothing but round-off.
        self.conv = nn.Conv2d(3, channels, 3, padding=1)
        self.bn = nn.BatchNorm2d(channels)
        self.relu = nn.ReLU()
        self.pool = nn.MaxPool2d(3, stride=2, padding=1)
        self.blocks = nn.Sequential(*(BasicBlock(channels) for _ in range(size.depth)))
        self.average = nn.AdaptiveAvgPool2d(2)
        self.fc = nn.Linear(4 * channels, data.CLASSES)

    def features(self, images: Tensor) -> Tensor:
        return self.average(self.blocks(self.pool(self.relu(self.bn(self.conv(images))))))

    def forward(self, images: Tensor) -> Tensor:
        return self.fc(self.features(images).flatten(1))


def _unfolded_convolution(conv: nn.Conv2d, x: Tensor) -> Tensor:
    padded = functional.pad(x, conv.padding * 2, conv.padding_mode.replace("zeros", "constant"))
    patches = functional.unfold(padded, conv.kernel_size)
    return functional.linear(patches.mT, conv.weight.flatten(1), conv.bias).mT.unflatten(
        -1, x.shape[2:]
    )


def _flipped_convolution(conv: nn.Conv2d, x: Tensor) -> Tensor:
    return functional.conv2d(x, conv.weight.flip(2, 3), padding=conv.padding)


def _pool_padded_at_the_end(_: nn.MaxPool2d, x: Tensor) -> Tensor:
    """TensorFlow's SAME padding."""
    return functional.max_pool2d(functional.pad(x, (0, 1, 0, 1)), 3, stride=2)


def _flatten_channels_last(net: ResNet, images: Tensor) -> Tensor:
    return net.fc(net.features(images).movedim(1, -1).flatten(1))


_BLOCK = "blocks.{}"

ARCHITECTURE = Architecture(
    "resnet",
    ResNet,
    data.images,
    SGD,
    max_gradient_norm=1.0,
    harmless_changes=[
        harmless.CHANNELS_LAST,
        harmless.NO_MKLDNN,
        harmless.BATCH_NORM,
        HarmlessChange("unfolded-convolution", every(nn.Conv2d, forward(_unfolded_convolution))),
        harmless.CHUNKED_LOSS,
        harmless.FOREACH_OPTIMIZER,
        harmless.HAND_WRITTEN_OPTIMIZER,
    ],
    faults=[
        Fault("eval-mode-norm", f"{_BLOCK}.bn1", nn.Module.eval),
        Fault("norm-eps", f"{_BLOCK}.bn2", attribute("eps", 1e-3)),
        Fault("norm-momentum", f"{_BLOCK}.bn1", attribute("momentum", 0.9)),
        Fault("reflected-padding", f"{_BLOCK}.conv1", attribute("padding_mode", "reflect")),
        Fault("flipped-kernel", f"{_BLOCK}.conv2", forward(_flipped_convolution)),
        Fault("pool-off-by-one", "pool", forward(_pool_padded_at_the_end)),
        Fault("dropped-residual", _BLOCK, forward(lambda self, x: self.relu(self.branch(x)))),
        Fault("reversed-channels", "conv", on_input(lambda images: images.flip(1))),
        Fault("flatten-order", MODEL, forward(_flatten_channels_last)),
        faults.activation("leaky-relu", "relu", lambda x: functional.leaky_relu(x, 0.1)),
        faults.dropped_bias("fc"),
        faults.transposed_weight(f"{_BLOCK}.conv1"),
        faults.wrong_row(f"{_BLOCK}.conv2"),
        faults.imprecise_kernel(f"{_BLOCK}.conv1"),
        Fault(
            "detached-residual",
            _BLOCK,
            forward(lambda self, x: self.relu(self.branch(x) + x.detach())),
            "backward",
        ),
        faults.scaled_input_gradient(f"{_BLOCK}.conv2", 0.5),
        faults.LABEL_SMOOTHING,
        faults.DOUBLED_LEARNING_RATE,
        faults.OTHER_MOMENTUM,
        faults.MISPORTED_OPTIMIZER,
    ],
    swept_module=f"{_BLOCK}.conv2",
)
