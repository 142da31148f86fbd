"""Calls a function once a module has been imported, without importing it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.abc import Loader
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def when_imported(name: str, action: Callable[[], None]) -> None:
    """Runs `action` when the module's own code has run, or now if it has. It cannot fail that."""
    if name in sys.modules:
        _attempt(name, action)
    else:
        sys.meta_path.insert(0, _Watcher(name, action))


def _attempt(name: str, action: Callable[[], None]) -> None:
    try:
        action()
    except Exception as fault:
        print(f"weir: cannot watch {name}, and goes on without: {fault!r}", file=sys.stderr)


class _Watcher:
    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self.name = name
        self._action: Callable[[], None] | None = action
        self._asking = False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self.name or self._action is None or self._asking:
            return None
        from importlib.util import find_spec

        self._asking = True
        try:
            spec = find_spec(name)
        finally:
            self._asking = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Announcing(spec, spec.loader, self)  # type: ignore[assignment]
        return spec

    def imported(self) -> None:
        # It stays in sys.meta_path, which another thread may be going through.
        action, self._action = self._action, None
        if action is not None:
            _attempt(self.name, action)


class _Announcing:
    """Stands in for a loader until the module starts to run, so that it sees only its own."""

    def __init__(self, spec: ModuleSpec, loader: Loader, watcher: _Watcher) -> None:
        self._spec = spec
        self._loader = loader
        self._watcher = watcher

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._watcher.imported()
