"""Follows the process groups of this rank, and writes `group_join` and `group_leave`."""

from __future__ import annotations

import collections
import contextlib
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.distributed import distributed_c10d as c10d

from weir_torch import _call_stack, _warnings
from weir_torch._channel import TraceEvent
from weir_torch._collectives import world_token
from weir_torch._collectives.communicators import Communicator
from weir_torch._collectives.event_writer import EventWriter

SIMULATED_BACKENDS = ("fake", "threaded")
"""Their ranks are not processes."""

_DISPLAY_NAMES = {"default_pg": "default", "undefined": None, "": None}

Communicators = dict[str, Communicator]
"""A process group's communicator for each type of device."""


@dataclass(frozen=True)
class GroupDescription:
    name: str
    description: str | None
    members: list[int]
    backends: Mapping[str, str]
    """The backend for each type of device."""


def backends_of(configuration: str) -> dict[str, str]:
    """Reads a backend's name, or a configuration such as "cpu:gloo,cuda:nccl"."""
    backends = c10d.BackendConfig(c10d.Backend(configuration)).get_device_backend_map()
    return {str(device): str(backend) for device, backend in backends.items()}


class GroupRegistry:
    """A group of one rank has nothing to match, and gets no events."""

    def __init__(self, writer: EventWriter) -> None:
        self._writer = writer
        self._world: str | None = None
        self._rank = 0
        self._initializations = 0
        self._joins: collections.Counter[tuple[object, ...]] = collections.Counter()
        self._by_group: weakref.WeakKeyDictionary[Any, Communicators] = weakref.WeakKeyDictionary()
        self.open: list[Communicator] = []

    @property
    def in_world(self) -> bool:
        """False before `init_process_group`, and in a forked child, which is not a rank."""
        return self._world is not None

    def start_world(self, store: Any, rank: int, initializing: bool) -> None:
        self._initializations += 1
        token = world_token.agree(store, rank, initializing)
        self._world, self._rank = token or f"init-{self._initializations}", rank
        self._joins.clear()

    def end_world(self, kind: str, site: list[str] | None = None) -> None:
        self.leave(self.open, kind, site)
        self._world = None

    def join(self, group: GroupDescription, counts: Mapping[str, int]) -> Communicators:
        """`counts` has the calls that each backend had before the trace began."""
        if self._world is None or len(group.members) < 2:
            return {}
        key = (group.name, *group.members)
        self._joins[key] += 1  # a name can be used again once its group has been destroyed
        name = group.name if self._joins[key] == 1 else f"{group.name}#{self._joins[key]}"
        devices = {backend: device for device, backend in reversed(list(group.backends.items()))}
        display = _DISPLAY_NAMES.get(group.description or "", group.description)
        joined = {}
        for backend, device in sorted(devices.items()):
            suffix = f":{backend}" if len(devices) > 1 else ""
            count = counts.get(backend, 0)
            joined[backend] = Communicator(
                name + suffix, backend, group.members, torch.device(device), next_seq=count + 1
            )
            self._write_join(joined[backend], display and display + suffix, count)
        self.open += joined.values()
        return {device: joined[backend] for device, backend in group.backends.items()}

    def _write_join(self, communicator: Communicator, display: str | None, count: int) -> None:
        # Counts that differ need not mean a skipped call, since gloo also counts sends. So only
        # ranks that began at the same count are matched with each other.
        world = f"{self._world}+{count}" if count else self._world
        event: TraceEvent = {"op": "group_join", "group": communicator.id, "world": world}
        event |= {
            "rank": self._rank,
            "members": communicator.members,
            "backend": communicator.backend,
        }
        event |= {"name": display} if display else {}
        event |= {"first": count + 1} if count else {}
        self._writer.write(event | {"site": _call_stack.user_first_frames()})

    def attach(self, group: Any, communicators: Communicators) -> None:
        """Links the communicators to their process group, once PyTorch has created it."""
        self._by_group[group] = communicators
        for each in set(communicators.values()):
            if type(group) is not c10d.ProcessGroup:
                self.lose(each, "its backend is written in Python")
                continue
            each.backend_count = each.read_count(group)
            backend = group._get_backend(each.device)
            each.is_wrapped = hasattr(backend, "wrapped_pg")
            with contextlib.suppress(AttributeError, RuntimeError):  # not every backend has options
                each.set_timeout(backend.options._timeout)
            each.connects_lazily = each.runs_on_streams and group.bound_device_id is None

    def adopt(self, group: Any, has_history: bool = False) -> Communicators:
        """Joins a group whose creation was not seen. It may have had calls that were not either."""
        if group in self._by_group:
            return self._by_group[group]
        if not self.in_world or group.size() < 2:
            return {}
        description = _describe(group)
        if description is None:
            self._by_group[group] = {}
            warn_unmatched("a process group that `torch.distributed` did not create")
            return {}
        counts = _counts_of(group, description) if has_history else {}
        communicators = self.join(description, counts)
        self.attach(group, communicators)
        for each in communicators.values():
            if has_history:
                each.connects_lazily = False
                if each.backend not in counts:
                    self.lose(each, "its backend does not say how many calls it has had")
        return communicators

    def find(self, group: Any, device_type: str) -> Communicator | None:
        """The communicator that takes a call on the device, unless its calls are not described."""
        communicator = self.adopt(group).get(device_type)
        if communicator is None or communicator.is_open:
            return communicator
        if communicator.is_destroyed:
            warn_unmatched("a process group that has been destroyed")
        return None

    def find_by_backend(self, backend: object) -> tuple[Any, Communicator] | None:
        for group, each in self.with_groups():
            if group._get_backend(each.device) is backend:
                return group, each
        return None

    def of(self, group: Any) -> list[Communicator]:
        return [each for owner, each in self.with_groups() if owner is group]

    def with_groups(self) -> list[tuple[Any, Communicator]]:
        """Each open communicator, after its process group."""
        return [
            (group, each)
            for group, communicators in list(self._by_group.items())
            for each in dict.fromkeys(communicators.values())
            if each.is_open
        ]

    def check_counts(self) -> None:
        """A rank must not seem to have left without making a call that the hook only missed."""
        for group, each in self.with_groups():
            self.enter_backend(group, each)
            each.leave_backend(group)

    def enter_backend(self, group: Any, communicator: Communicator) -> None:
        if not communicator.enter_backend(group):
            self.lose(communicator, "its backend was called directly, which Weir cannot see")

    def leave(
        self, communicators: Iterable[Communicator], kind: str, site: list[str] | None = None
    ) -> None:
        site = _call_stack.user_first_frames() if site is None else site
        with self._writer.lock:
            self._writer.resume()
            for each in [each for each in communicators if each.is_open]:
                each.is_open, each.is_destroyed = False, kind == "destroyed"
                self.open.remove(each)
                self._writer.write(
                    {"op": "group_leave", "group": each.id, "kind": kind, "site": site}
                )

    def lose(self, communicator: Communicator, reason: str) -> None:
        """Stops describing a group whose sequence numbers may no longer be right."""
        if communicator.is_open:
            self.leave([communicator], "lost")
            _warnings.warn_at(
                f"the collectives of process group {communicator.id} are not matched from here "
                f"on, since {reason}",
                _call_stack.user_first_frames(),
            )


def _describe(group: Any) -> GroupDescription | None:
    world = c10d._world
    ranks = range(group.size()) if group is world.default_pg else world.pg_group_ranks.get(group)
    if ranks is None or group not in world.pg_backend_config:
        return None
    members = sorted(ranks, key=ranks.__getitem__)
    backends = backends_of(world.pg_backend_config[group])
    backends = {device: name for device, name in backends.items() if name not in SIMULATED_BACKENDS}
    description = group.group_desc if type(group) is c10d.ProcessGroup else None
    return GroupDescription(world.pg_names[group], description, members, backends)


def _counts_of(group: Any, description: GroupDescription) -> dict[str, int]:
    counts = {
        backend: Communicator("", backend, [], torch.device(device)).read_count(group)
        for device, backend in description.backends.items()
    }
    return {backend: count for backend, count in counts.items() if count is not None}


def warn_unmatched(group: str) -> None:
    message = f"the collectives of {group} are not matched across ranks"
    _warnings.warn_at(message, _call_stack.user_first_frames())
