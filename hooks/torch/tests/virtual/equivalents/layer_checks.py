"""Convolutions, normalization, losses, optimizers and quantized products."""

import copy
import itertools

import torch
import torch.nn.functional as F
from comparison import assert_close, compare
from torch import nn, randn

aten = torch.ops.aten
FULL_AND_HALF = torch.float32, torch.float16


def check_convolutions():
    layers = [
        (nn.Conv1d(4, 6, 3, stride=2, padding=1), randn(2, 4, 9)),
        (nn.Conv2d(4, 6, (3, 2), (1, 2), (2, 1), (2, 1), groups=2), randn(2, 4, 8, 7)),
        (nn.Conv2d(4, 8, 3, bias=False), randn(2, 6, 6, 4).permute(0, 3, 1, 2)),
        (nn.Conv2d(4, 8, 3, stride=2, padding=1, groups=4), randn(2, 4, 7, 7)),
        (nn.Conv3d(2, 4, 2), randn(2, 2, 4, 4, 4)),
        (nn.Conv3d(2, 4, 2, groups=2), randn(2, 2, 4, 4, 4)),
        (nn.ConvTranspose2d(4, 6, 3, 2, 1, output_padding=1, groups=2), randn(2, 4, 5, 5)),
    ]
    for (layer, input), dtype, cudnn in itertools.product(layers, FULL_AND_HALF, (True, False)):
        with torch.backends.cudnn.flags(enabled=cudnn):
            compare(layer, input, dtype=dtype)
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        compare(nn.Conv2d(3, 5, 3), randn(2, 3, 6, 6))


def check_convolutions_fused_with_relu():
    geometry = [1, 1], [1, 1], [1, 1], 1
    tensors = randn(2, 4, 5, 5), randn(6, 4, 3, 3), randn(6), randn(2, 6, 5, 5)
    compare(
        lambda x, w, b, z: (
            torch.cudnn_convolution_relu(x, w, b, *geometry),
            torch.cudnn_convolution_add_relu(x, w, z, 0.5, b, *geometry),
        ),
        *tensors,
        reference=lambda x, w, b, z: (
            F.conv2d(x, w, b, padding=1).relu(),
            (F.conv2d(x, w, b, padding=1) + 0.5 * z).relu(),
        ),
        backward=False,
    )


def check_spatial_transformer():
    def transform(image, theta):
        size = [2, 3, 4, 5]
        grid = F.affine_grid(theta, size, align_corners=True)
        if theta.is_cuda:
            grid = torch.cudnn_affine_grid_generator(theta, *size)
        return F.grid_sample(image, grid, align_corners=True)

    compare(transform, randn(2, 3, 6, 6), randn(2, 2, 3))


def with_random_state(layer):
    for tensor in layer.state_dict().values():
        if tensor.is_floating_point():
            tensor.uniform_(0.5, 1.5)
    return layer


def check_batch_norm():
    layers = [
        (nn.BatchNorm1d(4), randn(6, 4)),
        (nn.BatchNorm2d(4, momentum=None), randn(3, 4, 5, 2)),
        (nn.BatchNorm2d(4, affine=False), randn(3, 5, 2, 4).permute(0, 3, 1, 2)),
        (nn.BatchNorm3d(4, track_running_stats=False), randn(3, 4, 2, 2, 2)),
        (nn.InstanceNorm2d(4, affine=True, track_running_stats=True), randn(3, 4, 5, 2)),
    ]
    for (layer, input), dtype, training in itertools.product(layers, FULL_AND_HALF, (True, False)):
        compare(with_random_state(layer).train(training), input + 3, dtype=dtype)
    layer = with_random_state(nn.BatchNorm2d(4))
    compare(lambda layer, x: layer.float()(x), layer, randn(3, 4, 5, 2), dtype=torch.float16)


def check_batch_norm_as_the_compiler_calls_it():
    def normalize(x, weight, bias):
        running = torch.zeros(4, device=x.device), torch.ones(4, device=x.device)
        outputs = (
            aten._batch_norm_with_update(x, weight, bias, *running, 0.1, 1e-5)[0],
            aten._native_batch_norm_legit(x, weight, bias, True, 0.1, 1e-5)[0],
        )
        return outputs

    compare(normalize, randn(3, 4, 5), randn(4), randn(4))
    running = torch.zeros(4), torch.ones(4)
    compare(
        lambda x, *running: (torch.batch_norm_update_stats(x, *running, 0.1), running),
        *(randn(3, 4, 5), *running),
        dtype=torch.float16,
        backward=False,
    )


def check_steps_of_sync_batch_norm():
    """Two unequal shards must give what the whole batch gives."""
    layer = with_random_state(nn.BatchNorm2d(4))
    on_gpu = copy.deepcopy(layer).cuda().requires_grad_(False)
    input, grad = (randn(5, 4, 3, 3) * 2 + 1).requires_grad_(), randn(5, 4, 3, 3)
    expected = layer(input)
    expected.backward(grad)

    shards, grads = input.detach().cuda().split([2, 3]), grad.cuda().split([2, 3])
    counts = torch.tensor([18, 27], dtype=torch.int32, device="cuda")
    weight, running = on_gpu.weight, (on_gpu.running_mean, on_gpu.running_var)
    local = map(torch.stack, zip(*(torch.batch_norm_stats(x, 1e-5) for x in shards), strict=True))
    statistics = torch.batch_norm_gather_stats_with_counts(
        shards[0], *local, *running, 0.1, 1e-5, counts.float()
    )
    outputs = [torch.batch_norm_elemt(x, weight, on_gpu.bias, *statistics, 1e-5) for x in shards]
    pairs = list(zip(grads, shards, strict=True))
    sums = [
        torch.batch_norm_backward_reduce(*each, *statistics, weight, True, True, True)
        for each in pairs
    ]
    *totals, grad_weight, grad_bias = map(sum, zip(*sums, strict=True))
    input_grads = [
        torch.batch_norm_backward_elemt(*each, *statistics, weight, *totals, counts)
        for each in pairs
    ]
    assert_close(
        [torch.cat(outputs), torch.cat(input_grads), grad_weight, grad_bias, *running],
        [expected, input.grad, layer.weight.grad, layer.bias.grad, *list(layer.buffers())[:2]],
    )


def check_layer_group_and_rms_norm():
    layers = [
        nn.LayerNorm([4, 8]),
        nn.LayerNorm(8, elementwise_affine=False),
        nn.GroupNorm(2, 4),
        nn.RMSNorm([4, 8]),
        nn.RMSNorm(8, eps=0.1, elementwise_affine=False),
    ]
    for layer, dtype in itertools.product(layers, (*FULL_AND_HALF, torch.float64)):
        compare(with_random_state(layer), randn(3, 4, 8), dtype=dtype)
    compare(nn.RMSNorm(8), randn(8))


def check_statistics_of_half_input_have_full_precision():
    input = (randn(3, 8) + 100).half()
    mean = torch.native_layer_norm(input.cuda(), [8], None, None, 1e-5)[1]
    assert_close(mean, input.float().mean(1, keepdim=True))


def check_activations():
    for function in F.softmax, F.log_softmax:
        compare(
            lambda x, f=function: f(x, 1, dtype=torch.float32), randn(3, 5), dtype=torch.float16
        )
        input = randn(3, 5).half()
        assert_close(function(input.cuda(), 1, dtype=torch.float32), function(input.float(), 1))
    for dtype in FULL_AND_HALF:
        compare(F.logsigmoid, randn(3, 5) * 10, dtype=dtype)


def check_dropout():
    input = (torch.rand(4000, device="cuda") + 1).requires_grad_()
    cpu_state = torch.get_rng_state()
    output = F.dropout(input, 0.25)
    output.sum().backward()
    kept = output != 0
    assert 0.7 < kept.float().mean() < 0.8 and torch.equal(cpu_state, torch.get_rng_state())
    assert_close([output, input.grad], [input * kept / 0.75, kept / 0.75])
    assert not torch.equal(output, F.dropout(input, 0.25))
    assert torch.equal(torch.native_dropout(input, 0.5, False)[0], input)
    assert not torch.native_dropout(input, 1.0, True)[0].any()


def check_fused_dropout():
    input = randn(4000, device="cuda")
    output, mask = torch._fused_dropout(input, 0.75)
    assert 0.7 < mask.float().mean() < 0.8
    assert_close([output, torch._masked_scale(input, mask, 1 / 0.75)], [input * mask / 0.75] * 2)


def check_ctc_loss():
    targets = torch.tensor([1, 2, 2, 3, 1], dtype=torch.int32)

    def with_lists(x):
        return F.ctc_loss(x.log_softmax(2), targets, [7, 7], [3, 2], reduction="none")

    def with_tensors(x, *labels):
        return F.ctc_loss(x.log_softmax(2), *labels)

    assert torch._use_cudnn_ctc_loss(randn(7, 2, 4).cuda(), targets, [7, 7], [3, 2], 0)
    compare(with_lists, randn(7, 2, 4))
    for dtype in torch.int32, torch.int64:
        labels = [each.to(dtype) for each in (targets, torch.tensor([7, 6]), torch.tensor([3, 2]))]
        compare(with_tensors, randn(7, 2, 4), *labels)


def check_embedding_bag():
    indices = torch.tensor([1, 2, 4, 2, 3, 0, 2])
    for mode, last, padding in itertools.product(("sum", "mean", "max"), (False, True), (None, 2)):
        bag = nn.EmbeddingBag(5, 3, mode=mode, include_last_offset=last, padding_idx=padding)
        compare(bag, indices, torch.tensor([0, 3, 3, 4, 7][: 4 + last]))
    compare(nn.EmbeddingBag(5, 3, mode="sum"), indices.int(), torch.tensor([0, 3]).int(), randn(7))


def check_int32_indices():
    def index(table, rows, updates):
        rows = rows if rows.is_cuda else rows.long()
        expanded = rows[:, None].expand(updates.shape)
        return (
            F.embedding(rows, table),
            table.gather(0, expanded),
            table.scatter_add(0, expanded, updates),
            table.clone().scatter_reduce_(0, expanded, updates, "amax"),
        )

    compare(index, randn(50, 32), torch.randint(50, (40,)).int(), randn(40, 32), backward=False)


def check_fused_optimizers():
    optimizers = [
        (torch.optim.Adam, {"amsgrad": True, "weight_decay": 0.1}),
        (torch.optim.AdamW, {"maximize": True}),
        (torch.optim.SGD, {"momentum": 0.9, "nesterov": True}),
        (torch.optim.SGD, {}),
    ]

    def train(optimizer_type, options, start, *grads):
        parameters = [start.clone(), start[:3].clone()]
        optimizer = optimizer_type(parameters, lr=0.1, fused=start.is_cuda, **options)
        for grad in grads:
            parameters[0].grad, parameters[1].grad = grad.clone(), grad[:3].clone()
            optimizer.step()
        return parameters

    for optimizer, dtype in itertools.product(optimizers, (torch.float32, torch.bfloat16)):
        compare(train, *optimizer, *randn(4, 100), dtype=dtype, backward=False)


def check_loss_scaling_skips_a_step_that_overflowed():
    def train(model, input, fused):
        optimizer = torch.optim.AdamW(model.parameters(), lr=0.1, fused=fused and input.is_cuda)
        scaler = torch.amp.GradScaler(input.device.type, init_scale=8, growth_interval=2)
        for factor in 1, torch.inf, 1, 1:
            optimizer.zero_grad()
            with torch.enable_grad():
                scaler.scale(model(input).square().sum() * factor).backward()
            scaler.step(optimizer)
            scaler.update()
        return *model.parameters(), torch.tensor(scaler.get_scale())

    for fused in False, True:
        compare(train, nn.Linear(4, 3), randn(2, 4), fused, backward=False)


def check_integer_and_grouped_products():
    left, right = (torch.randint(-99, 99, size).char() for size in ((24, 16), (16, 8)))
    assert_close(torch._int_mm(left.cuda(), right.cuda()), left.long() @ right.long())
    compare(
        torch._grouped_mm,
        *(randn(24, 16), randn(2, 16, 8), torch.tensor([8, 24], dtype=torch.int32)),
        reference=lambda x, w, _: torch.cat([x[:8] @ w[0], x[8:] @ w[1]]),
        dtype=torch.bfloat16,
    )


def check_int4_product():
    values = torch.randint(16, (16, 128), dtype=torch.uint8)
    groups, input = torch.rand(4, 16, 2).bfloat16(), randn(3, 128).bfloat16()
    scales, zeros = groups.float().repeat_interleave(32, 0).permute(2, 1, 0)
    expected = input.float() @ ((values - 8.0) * scales + zeros).T
    pairs = (values[:, ::2] << 4 | values[:, 1::2]).cuda()
    for inner_tiles in 2, 8:
        packed = torch._convert_weight_to_int4pack(pairs, inner_tiles)
        product = torch._weight_int4pack_mm(input.cuda(), packed, 32, groups.cuda())
        assert_close(product, expected, torch.bfloat16)
    # Thread 6 of a warp holds row 1, and these columns of each 32, from its word's lowest bits up.
    word = packed[0, 0, 6, 1].item()
    columns = [32 + column for column in (4, 12, 20, 28, 5, 13, 21, 29)]
    assert [word >> shift & 0xF for shift in range(0, 32, 4)] == values[1, columns].tolist()
