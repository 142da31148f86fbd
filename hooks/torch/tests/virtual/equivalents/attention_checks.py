"""The three fused attention kernels, each held to the CPU's plain formula."""

import functools
import itertools

import torch
import torch.nn.functional as F
from comparison import assert_close, compare
from torch import nn, randn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right

aten = torch.ops.aten
FLASH = SDPBackend.FLASH_ATTENTION
EFFICIENT = SDPBackend.EFFICIENT_ATTENTION
CUDNN = SDPBackend.CUDNN_ATTENTION
KERNELS = FLASH, EFFICIENT, CUDNN


def attend(kernel, query, *others, **options):
    with sdpa_kernel(kernel if query.is_cuda else SDPBackend.MATH):
        return F.scaled_dot_product_attention(query, *others, **options)


def compare_kernel(kernel, *tensors, dtype=torch.float16, **options):
    compare(functools.partial(attend, kernel, **options), *tensors, dtype=dtype)


def operands(queries=5, keys=7, key_heads=4, features=8, value_features=None):
    return (
        randn(2, queries, 4, features).transpose(1, 2),
        randn(2, key_heads, keys, features),
        randn(2, key_heads, keys, value_features or features),
    )


def check_plain_and_causal_attention():
    for kernel in KERNELS:
        compare_kernel(kernel, *operands(), scale=0.2)
        compare_kernel(kernel, *operands(keys=5), is_causal=True, dtype=torch.bfloat16)
    compare_kernel(FLASH, *operands(features=5))
    for queries, value_features in (5, 8), (9, 8), (5, 16):
        tensors = operands(queries, value_features=value_features)
        compare_kernel(EFFICIENT, *tensors, is_causal=True, dtype=torch.float32)


def check_attention_with_shared_key_heads():
    for kernel, queries in (FLASH, 5), (FLASH, 1), (CUDNN, 5):
        compare_kernel(kernel, *operands(queries, key_heads=2), enable_gqa=True)


def check_attention_with_masks():
    visible = torch.rand(2, 1, 5, 7) < 0.7
    visible[..., 0] = True
    compare_kernel(CUDNN, *operands(), visible)
    visible[0, 0, 3] = False
    for value_features in 8, 16:
        compare_kernel(EFFICIENT, *operands(value_features=value_features), visible)
    compare_kernel(EFFICIENT, *operands(), randn(4, 5, 7), dtype=torch.float32)


def check_attention_aligned_at_the_last_key():
    def run(*tensors):
        return F.scaled_dot_product_attention(*tensors, causal_lower_right(5, 7))

    for dtype in torch.float16, torch.float32:
        compare(run, *operands(), dtype=dtype)


def check_sliding_window_attention():
    def flash(*tensors):
        window = {"window_size_left": 2, "window_size_right": 1}
        tensors = [each.transpose(1, 2) for each in tensors]
        results = aten._flash_attention_forward(
            *tensors, None, None, 5, 7, 0, False, False, **window
        )
        return results[0].transpose(1, 2)

    visible = torch.ones(5, 7, dtype=torch.bool).triu(0).tril(3)
    reference = functools.partial(attend, FLASH, attn_mask=visible)
    compare(flash, *operands(), reference=reference, dtype=torch.float16)


def check_attention_over_sequences_of_several_lengths():
    starts = [0, 3, 4, 9]

    def jagged(kernel, *tensors):
        offsets = torch.tensor(starts, device="cuda")
        lengths = {"min_seqlen": 1, "max_seqlen": 5}
        nested = [torch.nested.nested_tensor_from_jagged(x, offsets, **lengths) for x in tensors]
        return attend(kernel, *(each.transpose(1, 2) for each in nested)).transpose(1, 2).values()

    def one_by_one(kernel, *tensors):
        parts = [[x[a:b].transpose(0, 1) for x in tensors] for a, b in itertools.pairwise(starts)]
        return torch.cat([attend(kernel, *each).transpose(0, 1) for each in parts])

    for kernel in FLASH, EFFICIENT:
        compare(jagged, kernel, *randn(3, 9, 2, 8), reference=one_by_one, dtype=torch.float16)


def check_logsumexp():
    query, key, value = (each.half().cuda() for each in operands())
    expected = (query.float() @ key.float().mT / 8**0.5).logsumexp(-1)
    flash = aten._scaled_dot_product_flash_attention(query, key, value)[1]
    efficient = aten._scaled_dot_product_efficient_attention(query, key, value, None, True)[1]
    cudnn = aten._scaled_dot_product_cudnn_attention(query, key, value, None, True)[1]
    assert_close([flash, efficient[..., :5], cudnn[..., 0]], [expected] * 3)


def dropped_weights(kernel, query, key, value, grad):
    """Since `value` is the identity, the output is the attention weights after dropout."""
    output = attend(kernel, query, key, value, dropout_p=0.25)
    return output, *torch.autograd.grad(output, (query, key, value), grad)


def dropout_operands():
    tensors = *randn(2, 2, 4, 16, 16) / 2, torch.eye(16).repeat(2, 4, 1, 1), randn(2, 4, 16, 16)
    return [each.half().cuda().requires_grad_() for each in tensors]


def assert_backward_used_the_forward_mask(tensors, results):
    kept = results[0].cpu() != 0
    assert 0.7 < kept.float().mean() < 0.8
    query, key, value, grad = (each.detach().cpu().float().requires_grad_() for each in tensors)
    output = ((query @ key.mT / 4).softmax(-1) * kept / 0.75) @ value
    expected = output, *torch.autograd.grad(output, (query, key, value), grad)
    assert_close(results, expected, torch.float16)


def check_attention_dropout():
    tensors = dropout_operands()
    for kernel in KERNELS:
        torch.manual_seed(1)
        first, second = dropped_weights(kernel, *tensors), dropped_weights(kernel, *tensors)
        torch.manual_seed(1)
        assert torch.equal(first[0], dropped_weights(kernel, *tensors)[0])
        assert not torch.equal(first[0], second[0])
        assert_backward_used_the_forward_mask(tensors, second)


def check_attention_dropout_in_a_graph():
    for kernel in KERNELS:
        tensors, graph = dropout_operands(), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            results = dropped_weights(kernel, *tensors)
        graph.replay()
        first = results[0].clone()
        graph.replay()
        assert not torch.equal(first, results[0])
        assert_backward_used_the_forward_mask(tensors, results)


def check_inference_fast_paths_of_transformer_layers():
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    input = randn(3, 5, 16)
    padding = torch.arange(5) >= torch.tensor([[5], [2], [3]])
    compare(layer, input, backward=False)
    compare(lambda attention, x: attention(x, x, x), layer.self_attn, input, backward=False)
    for model in layer, nn.TransformerEncoder(layer, 2).eval():
        compare(model, input, None, padding, backward=False)


def check_a_declined_call_leaves_the_program_running():
    tensors = [each.half().cuda() for each in operands()]
    flash = aten._scaled_dot_product_flash_attention
    results = flash(*tensors, 0.5, return_debug_mask=True)  # found: not-modelled
    assert results[0].shape == tensors[0].shape
