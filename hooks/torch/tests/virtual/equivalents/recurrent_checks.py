"""Recurrent layers and cells."""

import copy
import itertools

import torch
from comparison import assert_close, compare
from torch import nn, randn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def networks():
    yield nn.RNN(3, 4)
    yield nn.RNN(3, 4, 2, nonlinearity="relu", bidirectional=True, bias=False)
    yield nn.GRU(3, 4, 2, batch_first=True, bidirectional=True)
    yield nn.GRU(3, 4, bias=False)
    yield nn.LSTM(3, 4, 3, batch_first=True)
    yield nn.LSTM(3, 4, 2, bidirectional=True, proj_size=2)
    yield nn.LSTM(3, 4, 2, bias=False, proj_size=3)


def check_recurrent_layers():
    dtypes = torch.float32, torch.float16, torch.float64
    for network, dtype in itertools.product(networks(), dtypes):
        compare(network, randn(5, 2, 3), dtype=dtype)
    for network in networks():
        compare(network.eval(), randn(5, 3), backward=False)


def check_packed_sequences_with_an_initial_state():
    def run(network, input, *state):
        packed = pack_padded_sequence(input, [2, 5, 1, 5], enforce_sorted=False)
        output, final = network(packed, state if len(state) == 2 else state[0])
        return pad_packed_sequence(output)[0], final

    for network in networks():
        states = network.num_layers * (1 + network.bidirectional)
        state = [randn(states, 4, network.proj_size or 4)]
        state += [randn(states, 4, 4)] * (network.mode == "LSTM")
        compare(run, network, randn(5, 4, 3), *state)


def check_loss_that_uses_only_one_result():
    compare(lambda network, x: network(x)[1][1], nn.LSTM(3, 4, 2), randn(5, 2, 3))
    compare(lambda network, x: network(x)[0], nn.GRU(3, 4), randn(5, 2, 3))


def check_weights_are_flattened_and_need_not_be():
    def run(network, input):
        storages = {each.untyped_storage().data_ptr() for each in network.parameters()}
        assert len(storages) == 1 or not input.is_cuda
        network.weight_hh_l0.data = network.weight_hh_l0.data * 2
        return network(input)

    for network in networks():
        compare(run, network, randn(5, 2, 3))


def check_recurrent_layers_under_autocast():
    def run(network, input):
        with torch.autocast("cuda", torch.float16):
            return network.float()(input)

    for network in nn.LSTM(3, 4, 2, proj_size=2), nn.GRU(3, 4, bias=False):
        compare(run, network, randn(5, 2, 3), dtype=torch.float16)


def check_cells_and_layers_without_cudnn():
    for cell_type, bias in itertools.product((nn.LSTMCell, nn.GRUCell), (True, False)):
        for dtype in torch.float32, torch.float16:
            compare(
                lambda cell, x: cell(x, cell(x)), cell_type(3, 4, bias), randn(2, 3), dtype=dtype
            )
    with torch.backends.cudnn.flags(enabled=False):
        for network in networks():
            compare(network, randn(3, 2, 3))


def check_dropout_between_layers():
    """The second layer passes its input through, so its output shows the mask."""
    network = nn.RNN(3, 32, 2, nonlinearity="relu", dropout=0.25, bias=False)
    nn.init.eye_(network.weight_ih_l1)
    nn.init.zeros_(network.weight_hh_l1)
    on_gpu, input = copy.deepcopy(network).cuda(), randn(6, 8, 3)

    torch.manual_seed(1)
    output, later = on_gpu(input.cuda())[0], on_gpu(input.cuda())[0]
    torch.manual_seed(1)
    assert torch.equal(output, on_gpu(input.cuda())[0]) and not torch.equal(output, later)

    undropped = network.eval()(input)[0]
    kept = output.cpu() > 0
    assert 0.68 < kept.sum() / (undropped > 0).sum() < 0.82
    expected = undropped * kept / 0.75
    output.square().sum().backward()
    expected.square().sum().backward()
    assert_close([output, on_gpu.weight_ih_l0.grad], [expected, network.weight_ih_l0.grad])
