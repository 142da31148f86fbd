"""Names modules, parameters and the tensors in nested containers, the same way in every run."""

from __future__ import annotations

import dataclasses
import gc
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import torch
from torch.nn import Module

Instance = TypeVar("Instance")

# Each wrapper class, and the attribute that holds its module. Paths omit wrappers, so that a
# wrapped model can be compared with a bare one.
_WRAPPERS = {
    "DistributedDataParallel": "module",
    "DataParallel": "module",
    "OptimizedModule": "_orig_mod",
    "FullyShardedDataParallel": "_fsdp_wrapped_module",
    "ActivationWrapper": "_checkpoint_wrapped_module",
}
_MAX_DEPTH = 8
_MAX_STORED_ITEMS = 256


def join(*parts: str) -> str:
    return ".".join(part for part in parts if part)


def unwrap(module: Module) -> Module:
    for cls in type(module).__mro__:
        # TorchScript's `_modules` is not a dict, and has little more than `in`, `[]` and `items`.
        if cls.__name__ in _WRAPPERS and _WRAPPERS[cls.__name__] in module._modules:
            return unwrap(module._modules[_WRAPPERS[cls.__name__]])
    return module


def class_name(module: Module) -> str:
    """The name of the module's class, without the prefix of the subclass that FSDP creates."""
    return type(unwrap(module)).__name__.removeprefix("FSDP")


def has_parameters(module: Module) -> bool:
    return next(Module.parameters(module), None) is not None


def live_instances(cls: type[Instance]) -> list[Instance]:
    return [each for each in gc.get_objects() if issubclass(type(each), cls)]


def tensors_in(
    name: str,
    value: object,
    on_skipped: Callable[[str, str], None],
    ancestors: tuple[int, ...] = (),
) -> Iterator[tuple[str, torch.Tensor]]:
    """Yields each tensor in nested containers, with its name.

    `on_skipped` receives the name of each part whose tensors are left out, and the reason.
    """
    if isinstance(value, torch.Tensor):
        yield name, value
        return
    if id(value) in ancestors:
        return
    visited = (*ancestors, id(value))
    for key, item in _children(value):
        nameable = isinstance(key, (str, int))
        if nameable and len(ancestors) < _MAX_DEPTH:
            yield from tensors_in(f"{name}.{key}", item, on_skipped, visited)
        elif _contains_tensor(item, set(visited)):
            too_deep = f"it is nested more than {_MAX_DEPTH} deep"
            on_skipped(f"{name}.*", too_deep if nameable else f"its key is a {type(key).__name__}")


def stored_tensors_in(
    name: str, value: object, ancestors: tuple[int, ...] = ()
) -> Iterator[tuple[str, torch.Tensor]]:
    """Like `tensors_in`, but skips long containers, and mappings that may compute their items."""
    if isinstance(value, torch.Tensor):
        yield name, value
        return
    if isinstance(value, (dict, list, tuple)):
        skipped = len(value) > _MAX_STORED_ITEMS
    else:
        skipped = isinstance(value, Mapping)
    if not skipped and id(value) not in ancestors and len(ancestors) < _MAX_DEPTH:
        for key, item in _children(value):
            if isinstance(key, (str, int)):
                yield from stored_tensors_in(f"{name}.{key}", item, (*ancestors, id(value)))


def _children(value: object) -> list[tuple[object, object]]:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, (list, tuple)):
        return list(zip(getattr(value, "_fields", range(len(value))), value, strict=False))
    if dataclasses.is_dataclass(value):
        return [(each.name, getattr(value, each.name, None)) for each in dataclasses.fields(value)]
    return []


def _contains_tensor(value: object, seen: set[int]) -> bool:
    values = [value]
    for each in values:
        if isinstance(each, torch.Tensor):
            return True
        if id(each) not in seen:
            seen.add(id(each))
            values += [item for _, item in _children(each)]
    return False


class ModuleNames:
    """Assigns each module its dotted path.

    The first model's paths are bare attribute paths. A later model's start with its class name.
    """

    def __init__(self) -> None:
        # Keyed by id, since a module may define equality.
        self._paths: dict[int, tuple[weakref.ref[Module], str]] = {}
        self._model_counts: Counter[str] = Counter()
        self._searched: weakref.WeakValueDictionary[int, torch.Tensor] = (
            weakref.WeakValueDictionary()
        )

    def path_of(self, module: Module, caller: str | None) -> str:
        """The module's path. `caller` is the path of the module whose forward is calling it."""
        known = self.known_path(module)
        if known is not None:
            return known
        if caller is not None or not has_parameters(module):
            path = join(caller or "", class_name(module))
            self._assign_paths(module, path)
            return path
        self._add_model(_root_model(module, _all_models()))
        return self.known_path(module) or ""

    def has_path(self, module: Module) -> bool:
        return self.known_path(module) is not None

    def known_path(self, module: Module) -> str | None:
        return self._known_path(unwrap(module))

    def add_all_models(self, called: Sequence[Module]) -> None:
        """Names every live model in one search, starting with those of the `called` modules."""
        models = _all_models()
        largest_first = [parts[0] for parts in sorted(models, key=len, reverse=True)]
        for module in (*called, *largest_first):
            if not self.has_path(module) and has_parameters(module):
                self._add_model(_root_model(module, models))

    def known_modules(self) -> list[tuple[Module, str]]:
        """Each live module that has a path, with that path."""
        found = [(reference(), path) for reference, path in self._paths.copy().values()]
        return [(module, path) for module, path in found if module is not None]

    def named_modules(self, module: Module, path: str) -> Iterator[tuple[Module, str]]:
        """A module and all its submodules, without their wrappers, each with its path."""
        for part, part_path in self._walk(module, path, set()):
            yield part, self._known_path(part) or part_path

    def parameters_and_buffers(
        self, module: Module, path: str
    ) -> Iterator[tuple[str, torch.Tensor]]:
        """The named parameters and buffers of a module and of all its submodules."""
        for part, part_path in self.named_modules(module, path):
            for name, tensor in (*part._parameters.items(), *part._buffers.items()):
                if tensor is not None:
                    yield join(part_path, name), tensor

    def parameter_names(self, tensors: Sequence[torch.Tensor]) -> dict[int, str]:
        """Maps parameters' ids to their names, even where the owning module has not been called."""
        found = self._known_parameters()
        new = [each for each in tensors if id(each) not in found and id(each) not in self._searched]
        if not new:
            return found
        owners = {id(t): each for each in _all_modules() for _, t in each._parameters.items()}
        for tensor in new:
            self._searched[id(tensor)] = tensor  # the search is too slow to repeat at each step
            if id(tensor) in owners:
                self.path_of(owners[id(tensor)], None)
        return self._known_parameters()

    def _known_parameters(self) -> dict[int, str]:
        found: dict[int, str] = {}
        for module, path in self.known_modules():
            for name, tensor in module._parameters.items():
                found.setdefault(id(tensor), join(path, name))
        return found

    def _add_model(self, model: Module) -> None:
        prefix = class_name(model) if self._model_counts else ""
        self._model_counts[prefix] += 1
        count = self._model_counts[prefix]
        self._assign_paths(model, prefix + (str(count) if count > 1 else ""))

    def _known_path(self, module: Module) -> str | None:
        found = self._paths.get(id(module))
        return found[1] if found is not None and found[0]() is module else None

    def _assign_paths(self, model: Module, path: str) -> None:
        for module, part_path in self._walk(model, path, set()):
            if self._known_path(module) is None:
                key = id(module)
                reference = weakref.ref(module, lambda _, key=key: self._paths.pop(key, None))  # type: ignore[misc]
                self._paths[key] = reference, part_path

    def _walk(self, module: Module, path: str, seen: set[int]) -> Iterator[tuple[Module, str]]:
        module = unwrap(module)
        if id(module) not in seen:
            seen.add(id(module))
            yield module, path
            for name, child in module._modules.items():
                if child is not None:
                    yield from self._walk(child, join(path, name), seen)


def _all_modules() -> list[Module]:
    return [each for each in live_instances(Module) if "_modules" in vars(each)]


def _all_models() -> list[list[Module]]:
    """The modules of each live model, its root first."""
    modules = _all_modules()
    child_ids = {id(child) for each in modules for _, child in each._modules.items()}
    return [list(Module.modules(each)) for each in modules if id(each) not in child_ids]


def _root_model(module: Module, models: list[list[Module]]) -> Module:
    """The model that contains a module.

    It may never be called itself: a program can call `model.encoder(x)` or `model.forward(x)`.
    """
    inner = unwrap(module)
    containing = [parts for parts in models if any(part is inner for part in parts)]
    return max(containing, key=len)[0] if containing else module
