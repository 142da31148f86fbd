"""Runs actions before and after a module is imported, without importing it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.abc import Loader
    from importlib.machinery import ModuleSpec
    from types import ModuleType


_finders: dict[str, _NotifyingFinder] = {}


def _add_finder(name: str) -> None:
    """Starts to observe a module's import, so that `after_import` works even during that import."""
    if name not in sys.modules and name not in _finders:
        _finders[name] = _NotifyingFinder(name)
        sys.meta_path.insert(0, _finders[name])


def before_import(name: str, action: Callable[[], None]) -> None:
    """Runs `action` just before the module's code, unless that code has already started."""
    _add_finder(name)
    if name in _finders:
        _finders[name].before_actions.append(action)


def is_importing(name: str) -> bool:
    """Whether the code of an observed module is running."""
    return name in _finders and _finders[name].running


def after_import(name: str, action: Callable[[], None]) -> None:
    """Runs `action` after the module's code, or now if that has run. It never fails the import."""
    _add_finder(name)
    finder = _finders.get(name)
    if name in sys.modules and not is_importing(name):
        _run_or_warn(name, action)
    elif finder is not None:
        finder.after_actions.append(action)


def _run_or_warn(name: str, action: Callable[[], None]) -> None:
    try:
        action()
    except Exception as failure:
        print(f"weir: cannot watch {name}, and goes on without: {failure!r}", file=sys.stderr)


class _NotifyingFinder:
    """A finder on `sys.meta_path` that observes one module and leaves the search to the others."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.before_actions: list[Callable[[], None]] = []
        self.after_actions: list[Callable[[], None]] = []
        self.running = False
        self._delegating = False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self.name or self._delegating or name in sys.modules:
            return None
        from importlib.util import find_spec

        self._delegating = True
        try:
            spec = find_spec(name)
        finally:
            self._delegating = False
        if spec is not None and spec.loader is not None:
            spec.loader = _NotifyingLoader(spec, spec.loader, self)  # type: ignore[assignment]
        return spec

    def run_after_actions(self) -> None:
        # The finder stays in sys.meta_path, since another thread may be iterating over that.
        while self.after_actions:
            _run_or_warn(self.name, self.after_actions.pop(0))


class _NotifyingLoader:
    """Wraps a loader to run the finder's actions. The module itself sees only its real loader."""

    def __init__(self, spec: ModuleSpec, loader: Loader, finder: _NotifyingFinder) -> None:
        self._spec = spec
        self._loader = loader
        self._finder = finder

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        for action in self._finder.before_actions:
            _run_or_warn(self._finder.name, action)
        self._finder.running = True
        try:
            self._loader.exec_module(module)
        finally:
            self._finder.running = False
        self._finder.run_after_actions()
