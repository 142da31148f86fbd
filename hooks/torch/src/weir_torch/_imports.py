"""Calls a function once a module has been imported, without importing it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.abc import Loader
    from importlib.machinery import ModuleSpec
    from types import ModuleType


_watchers: dict[str, _Watcher] = {}


def expect(name: str) -> None:
    """Lets `when_imported` wait for a module's end, even if it is asked while that module runs."""
    if name not in sys.modules and name not in _watchers:
        _watchers[name] = _Watcher(name)
        sys.meta_path.insert(0, _watchers[name])


def before_import(name: str, action: Callable[[], None]) -> None:
    """Runs `action` just before the module's own code, unless that has begun."""
    expect(name)
    if name in _watchers:
        _watchers[name].preparations.append(action)


def is_importing(name: str) -> bool:
    """Whether an expected module's own code is running."""
    return name in _watchers and _watchers[name].running


def when_imported(name: str, action: Callable[[], None]) -> None:
    """Runs `action` when the module's own code has run, or now if it has. It cannot fail that."""
    expect(name)
    watcher = _watchers.get(name)
    if name in sys.modules and not is_importing(name):
        _attempt(name, action)
    elif watcher is not None:
        watcher.actions.append(action)


def _attempt(name: str, action: Callable[[], None]) -> None:
    try:
        action()
    except Exception as fault:
        print(f"weir: cannot watch {name}, and goes on without: {fault!r}", file=sys.stderr)


class _Watcher:
    def __init__(self, name: str) -> None:
        self.name = name
        self.preparations: list[Callable[[], None]] = []
        self.actions: list[Callable[[], None]] = []
        self.running = False
        self._asking = False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self.name or self._asking or name in sys.modules:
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
        while self.actions:
            _attempt(self.name, self.actions.pop(0))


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
        for action in self._watcher.preparations:
            _attempt(self._watcher.name, action)
        self._watcher.running = True
        try:
            self._loader.exec_module(module)
        finally:
            self._watcher.running = False
        self._watcher.imported()
