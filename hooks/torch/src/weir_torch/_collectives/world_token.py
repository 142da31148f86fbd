"""Names one initialization of one job, with a token that its ranks agree on through their store."""

from __future__ import annotations

import os
from typing import Any


def agree(store: Any, rank: int, initializing: bool) -> str | None:
    """The token, or None if the store cannot give one. It waits for no other rank.

    A store can outlive a process group, and torchrun's outlives a restart. So the key also holds
    the number of restarts, and the number of times that this rank has initialized on the store.
    """
    prefix = f"weir/{os.environ.get('TORCHELASTIC_RESTART_COUNT', '0')}"
    try:
        count = store.add(f"{prefix}/rank{rank}", int(initializing))
        token: bytes = store.compare_set(f"{prefix}/world{count}", "", os.urandom(6).hex())
        return token.decode()
    except Exception:  # a store that is written in Python may lack these, and MPI has none
        return None
