"""The table that maps autograd nodes to their forward calls."""

import threading

import torch

from weir_torch._numerics.forward_origins import ForwardOrigins, Origin


def record(origins, operator):
    """Calls an operator, and returns its node."""
    origins.has_new_node()
    node = getattr(torch.ones(1, requires_grad=True), operator)().grad_fn
    assert origins.has_new_node()
    origins.record(Origin(operator, "", ()), 0)
    return node


def on_new_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


def test_only_the_nodes_of_the_last_steps_are_kept():
    origins, nodes = ForwardOrigins(), []
    for _ in range(20):
        nodes.append(record(origins, "exp"))
        origins.end_step()
    assert [origins.find(node) is not None for node in nodes] == [False] * 12 + [True] * 8


def test_two_threads_nodes_with_one_number_are_told_apart():
    origins = ForwardOrigins()
    first, second = (on_new_thread(lambda n=name: record(origins, n)) for name in ("exp", "sin"))
    assert first._sequence_nr() == second._sequence_nr()
    assert [origins.find(node).operator for node in (first, second)] == ["exp", "sin"]


def test_a_thread_is_still_followed_after_many_short_lived_ones():
    origins = ForwardOrigins()
    record(origins, "exp")
    for _ in range(100):  # as DataParallel starts them, for each forward pass
        on_new_thread(lambda: record(origins, "sin"))
    assert origins.find(record(origins, "cos")).operator == "cos"
