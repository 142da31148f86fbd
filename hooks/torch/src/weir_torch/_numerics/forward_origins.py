"""Finds the forward call that an autograd node, and so an operator in backward, belongs to.

PyTorch numbers the nodes that each thread creates, and creates an operator's node just before the
dispatch mode sees that operator. A custom function's node is created before its first operator.
"""

from __future__ import annotations

import threading
from collections import deque
from typing import Any, NamedTuple

import torch

_KEPT_STEPS = 8
"""A graph may outlive its step, as a generator's does while a discriminator is trained."""

_MAX_NODES = 1 << 21
_MAX_DISTINCT_ORIGINS = 1 << 16
_MAX_THREADS = 64
_UNNUMBERED = (1 << 64) - 1

next_node_number = torch._C._autograd._get_sequence_nr


class Origin(NamedTuple):
    """A forward call: its operator's short name, its module's path and its call stack."""

    operator: str
    module: str | None
    site: tuple[str, ...]


class _ThreadNodes:
    """The origins of one thread's latest nodes, which are numbered consecutively up to `end`."""

    def __init__(self, end: int) -> None:
        self.origins: list[Origin | None] = []
        self.end = end
        self.step_ends: deque[int] = deque(maxlen=_KEPT_STEPS)
        self.runs_forward = False
        """Whether it creates nodes outside backward, which autograd's own threads never do."""
        self.last_backward = (0, 0)
        """The backward call and the graph task in which it last created a node."""

    def find(self, number: int) -> Origin | None:
        index = number - self.end
        return self.origins[index] if -len(self.origins) <= index < 0 else None


class _Current(threading.local):
    nodes: _ThreadNodes | None = None
    last_found: Origin | None = None


class ForwardOrigins:
    """Maps recent autograd nodes to their origins, in bounded memory."""

    def __init__(self) -> None:
        self.backward_calls = 0
        """How many outermost backward passes have started."""
        self._current = _Current()
        self._threads: deque[_ThreadNodes] = deque(maxlen=_MAX_THREADS)
        self._distinct: dict[Origin, Origin] = {}

    def has_new_node(self) -> bool:
        """Whether this thread has created a node that has no origin yet."""
        return bool(next_node_number() > self._own_nodes().end)

    def record(self, origin: Origin, nodes_to_come: int) -> None:
        """Records the origin of the newest node, and of those that its operator has yet to create.

        Any others since the last call were created for the last operator's results, as for a view.
        """
        nodes = self._own_nodes()
        if nodes not in self._threads:  # it is new, or short-lived threads have pushed it out
            self._threads.appendleft(nodes)
        if len(self._distinct) > _MAX_DISTINCT_ORIGINS:
            self._distinct.clear()
        origin = self._distinct.setdefault(origin, origin)
        end = next_node_number()
        skipped = end - 1 - nodes.end
        if skipped:
            nodes.origins += [nodes.origins[-1] if nodes.origins else None] * skipped
        nodes.origins += [origin] * (1 + nodes_to_come)
        nodes.end = end + nodes_to_come
        task = torch._C._current_graph_task_id()
        if task == -1:
            nodes.runs_forward = True
        else:
            nodes.last_backward = self.backward_calls, task
        if len(nodes.origins) > _MAX_NODES:
            del nodes.origins[: _MAX_NODES // 2]

    def find(self, node: Any) -> Origin | None:
        """The origin of a node that this thread is running.

        A node that accumulates a parameter's gradient has no number. It runs right after the node
        that contributed last, and takes its origin.
        """
        number = node._sequence_nr()
        if number != _UNNUMBERED:
            self._current.last_found = self._find_numbered(node, number)
        return self._current.last_found

    def _find_numbered(self, node: Any, number: int) -> Origin | None:
        """Two threads may have used one number.

        Then the origin whose operator fits the node's name is taken, and otherwise that of the
        thread which is more likely to have built this graph.
        """
        own, threads = self._current.nodes, tuple(self._threads)
        if len(threads) == 1:
            return threads[0].find(number)
        own_first = own is not None and (own.runs_forward or self._is_in_nested_backward(own))
        likely_first = sorted(threads, key=lambda each: (each is own) != own_first)
        found = [origin for each in likely_first if (origin := each.find(number)) is not None]
        name = node.name().lower()
        fitting = (each for each in found if name.startswith(each.operator.replace("_", "")))
        return next(fitting, found[0] if found else None)

    def end_step(self) -> None:
        for nodes in tuple(self._threads):
            if len(nodes.step_ends) == _KEPT_STEPS:
                kept = nodes.end - nodes.step_ends[0]
                del nodes.origins[: max(len(nodes.origins) - kept, 0)]
            nodes.step_ends.append(nodes.end)

    def clear(self) -> None:
        """Forgets every node, since a step's nodes are about to go unseen."""
        self._current = _Current()
        self._threads.clear()

    def _own_nodes(self) -> _ThreadNodes:
        current = self._current
        if current.nodes is None:
            current.nodes = _ThreadNodes(max(next_node_number() - 1, 0))
        return current.nodes

    def _is_in_nested_backward(self, nodes: _ThreadNodes) -> bool:
        """Whether it runs the graph that it has just recomputed for a reentrant checkpoint."""
        backward_call, task = nodes.last_backward
        return backward_call == self.backward_calls and task != torch._C._current_graph_task_id()
