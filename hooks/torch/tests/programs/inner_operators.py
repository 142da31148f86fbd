"""Prints what depends on the dispatch keys inside a kernel, unwatched and then watched."""

import sys
import warnings

import torch

import weir_torch


@torch.library.custom_op("weir_test::square", mutates_args=())
def square(x: torch.Tensor) -> torch.Tensor:
    return x @ x


@torch.library.custom_op("weir_test::slope", mutates_args=())
def slope(x: torch.Tensor) -> torch.Tensor:
    return torch.vmap(torch.func.grad(torch.sin))(x)


def show_lazy_tensors(z):
    """Uses the operators whose keys are restored only for such arguments, or not at all."""
    zero = torch._efficientzerotensor(3, 3)
    for x in (z, z.conj(), z.mH, z.conj().imag, z.conj().imag.t(), zero):
        plain = torch.ones(3, 3, dtype=x.dtype)
        results = [x @ plain, torch.addmm(x, plain, x), torch.bmm(x[None], x[None])]
        results += [torch.baddbmm(x[None], x[None], plain[None]), torch.cat([x, plain])]
        results += [torch.stack([x, x]), x.sum(0), x.mean(), x.to(torch.complex128)]
        results += [plain.clone().copy_(x), torch.ones_like(x), x.new_zeros(2)]
        print("lazy", [each.clone().tolist() for each in results], x[0, 1].item())
    target = torch.zeros_like(z)
    target.conj().copy_(z)
    target[0].conj().fill_(1j)
    print("lazy target", target.tolist())


def show():
    torch.manual_seed(0)
    layer, x = torch.nn.Conv1d(1, 2, 3), torch.randn(1, 1, 5)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        print("traced", torch.equal(torch.jit.trace(layer, x * 2)(x), layer(x)))
    print("warned", any(each.category is torch.jit.TracerWarning for each in caught))
    with_constants = torch.jit.trace(lambda a: (a * 2 + 1) * 0.1 + 1, x)
    print("constants", with_constants(x).tolist(), "{0.1}" in str(with_constants.graph))

    z, real = torch.randn(3, 3, dtype=torch.complex64), torch.randn(3, 3)
    print("pinv", torch.linalg.pinv(z).tolist())
    show_lazy_tensors(z)
    with torch.inference_mode():
        print("hfft", torch.fft.hfft(z).tolist())
        print("view", real.reshape(-1)._is_view())
        with torch.autocast("cpu"):
            print("whole", torch.inner(real, real).dtype, torch.linalg.matrix_power(real, 2).dtype)

    with torch.autocast("cpu"):
        print("autocast", square(real).dtype)
    print("transforms", slope(real[0]).tolist())
    torch._foreach_add_([real], 1)
    print("version", real._version)


show()
with weir_torch.watch(sys.argv[1]):
    show()
