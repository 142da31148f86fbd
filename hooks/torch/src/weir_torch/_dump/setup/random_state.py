"""Digests the state of the global random number generators, without changing or creating any."""

from __future__ import annotations

import hashlib
import random
import sys
from collections.abc import Callable

import torch

from weir_torch._dump import host_copy
from weir_torch._dump.setup.environment import read_available

_UNUSED_POSITION = 624
"""Where a Mersenne Twister stands between its seeding and its first draw."""


def digests(device: torch.device) -> dict[str, object]:
    """The state of each generator, as text that is equal only for equal states."""
    readers: dict[str, Callable[[], object]] = {"cpu": lambda: _describe(torch.default_generator)}
    if device.type != "cpu":
        readers[device.type] = lambda: _describe_device(device)
    states = {name: f"state {_digest(state)}" for name, (state, _) in _host_states().items()}
    return read_available(readers) | states


def unused_generators() -> list[str]:
    """Those that nothing has drawn from. Few programs seed a generator that they do not use."""
    return [name for name, (_, used) in _host_states().items() if not used]


def _describe_device(device: torch.device) -> str | None:
    api = getattr(torch, device.type)
    if not api.is_initialized() or getattr(api, "is_current_stream_capturing", bool)():
        return None
    index = api.current_device() if device.index is None else device.index
    return _describe(api.default_generators[index]) if index < len(api.default_generators) else None


def _describe(generator: torch.Generator) -> str:
    state = generator.get_state()
    return f"seed {generator.initial_seed()}, state {_digest(host_copy.bytes_of(state))}"


def _host_states() -> dict[str, tuple[bytes, bool]]:
    """The states of Python's and numpy's generators, and whether each has been drawn from."""
    words = random.getstate()[1]
    states = {"python": (repr(words).encode(), words[-1] != _UNUSED_POSITION)}
    # Importing numpy does not import this module, and a program that has not cannot have drawn.
    get_state = getattr(sys.modules.get("numpy.random"), "get_state", None)
    state = {} if get_state is None else get_state(legacy=False)["state"]
    if "pos" in state:
        position = state["pos"]
        # Seeded by the system, and not by the program, numpy's starts one word earlier.
        unused = position == _UNUSED_POSITION or (position, state["key"][0]) == (623, 1 << 31)
        states["numpy"] = (state["key"].tobytes() + str(position).encode(), not unused)
    return states


def _digest(state: bytes | memoryview) -> str:
    return hashlib.blake2b(state, digest_size=6).hexdigest()
