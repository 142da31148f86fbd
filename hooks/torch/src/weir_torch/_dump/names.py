"""Names modules, parameters and the tensors in a nest, alike in every run."""

from __future__ import annotations

import dataclasses
import gc
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import torch
from torch.nn import Module

Kind = TypeVar("Kind")

# A model has the same names with and without these, so that the two can be compared.
_WRAPPERS = {
    "DistributedDataParallel": "module",
    "DataParallel": "module",
    "OptimizedModule": "_orig_mod",
    "FullyShardedDataParallel": "_fsdp_wrapped_module",
    "ActivationWrapper": "_checkpoint_wrapped_module",
}
_DEEPEST = 8


def join(*parts: str) -> str:
    return ".".join(part for part in parts if part)


def unwrapped(module: Module) -> Module:
    for kind in type(module).__mro__:
        # TorchScript's `_modules` is no dict, and has little more than `in`, `[]` and `items`.
        if kind.__name__ in _WRAPPERS and _WRAPPERS[kind.__name__] in module._modules:
            return unwrapped(module._modules[_WRAPPERS[kind.__name__]])
    return module


def class_of(module: Module) -> str:
    """FSDP gives a module a class of its own, in front of the real one."""
    return type(unwrapped(module)).__name__.removeprefix("FSDP")


def has_parameters(module: Module) -> bool:
    return next(Module.parameters(module), None) is not None


def all_alive(kind: type[Kind]) -> list[Kind]:
    return [each for each in gc.get_objects() if issubclass(type(each), kind)]


def tensors_in(
    name: str, value: object, left_out: Callable[[str, str], None], above: tuple[int, ...] = ()
) -> Iterator[tuple[str, torch.Tensor]]:
    """`left_out` is told the name of each part whose tensors are not given, and why."""
    if isinstance(value, torch.Tensor):
        yield name, value
        return
    if id(value) in above:
        return
    inside = (*above, id(value))
    for key, item in _parts(value):
        nameable = isinstance(key, (str, int))
        if nameable and len(above) < _DEEPEST:
            yield from tensors_in(f"{name}.{key}", item, left_out, inside)
        elif _holds_a_tensor(item, set(inside)):
            deep = f"it is nested more than {_DEEPEST} deep"
            left_out(f"{name}.*", deep if nameable else f"its key is a {type(key).__name__}")


def _parts(value: object) -> list[tuple[object, object]]:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, (list, tuple)):
        return list(zip(getattr(value, "_fields", range(len(value))), value, strict=False))
    if dataclasses.is_dataclass(value):
        return [(each.name, getattr(value, each.name, None)) for each in dataclasses.fields(value)]
    return []


def _holds_a_tensor(value: object, seen: set[int]) -> bool:
    values = [value]
    for each in values:
        if isinstance(each, torch.Tensor):
            return True
        if id(each) not in seen:
            seen.add(id(each))
            values += [item for _, item in _parts(each)]
    return False


class Names:
    """The first model has bare attribute paths, and a later one has its class's name in front."""

    def __init__(self) -> None:
        # By identity, since a module may define equality.
        self._paths: dict[int, tuple[weakref.ref[Module], str]] = {}
        self._models: Counter[str] = Counter()
        self._sought: weakref.WeakValueDictionary[int, torch.Tensor] = weakref.WeakValueDictionary()

    def path(self, module: Module, caller: str | None) -> str:
        """`caller` is the path of the module whose forward is calling this one."""
        known = self._known(unwrapped(module))
        if known is not None:
            return known
        if caller is not None or not has_parameters(module):
            path = join(caller or "", class_of(module))
            self._name_all(module, path)
            return path
        model, kind = _outermost(module), ""
        if self._models:
            kind = class_of(model)
        self._models[kind] += 1
        self._name_all(model, kind + (str(self._models[kind]) if self._models[kind] > 1 else ""))
        return self._known(unwrapped(module)) or ""

    def state(self, module: Module, path: str) -> Iterator[tuple[str, torch.Tensor]]:
        """The parameters and buffers of a module and of all that it holds."""
        for part, place in self._walk(module, path, set()):
            for name, tensor in (*part._parameters.items(), *part._buffers.items()):
                if tensor is not None:
                    yield join(self._known(part) or place, name), tensor

    def of_parameters(self, tensors: Sequence[torch.Tensor]) -> dict[int, str]:
        """By identity, the names of those that a module holds, even one not called yet."""
        found = self._parameters()
        new = [each for each in tensors if id(each) not in found and id(each) not in self._sought]
        if not new:
            return found
        owners = {id(t): each for each in _all_modules() for _, t in each._parameters.items()}
        for tensor in new:
            self._sought[id(tensor)] = tensor  # the search is too slow to repeat at each step
            if id(tensor) in owners:
                self.path(owners[id(tensor)], None)
        return self._parameters()

    def _parameters(self) -> dict[int, str]:
        found: dict[int, str] = {}
        for reference, path in self._paths.copy().values():
            module = reference()
            for name, tensor in module._parameters.items() if module is not None else ():
                found.setdefault(id(tensor), join(path, name))
        return found

    def _known(self, module: Module) -> str | None:
        found = self._paths.get(id(module))
        return found[1] if found is not None and found[0]() is module else None

    def _name_all(self, model: Module, path: str) -> None:
        for module, place in self._walk(model, path, set()):
            if self._known(module) is None:
                key = id(module)
                watch = weakref.ref(module, lambda _, key=key: self._paths.pop(key, None))  # type: ignore[misc]
                self._paths[key] = watch, place

    def _walk(self, module: Module, path: str, seen: set[int]) -> Iterator[tuple[Module, str]]:
        module = unwrapped(module)
        if id(module) not in seen:
            seen.add(id(module))
            yield module, path
            for name, child in module._modules.items():
                if child is not None:
                    yield from self._walk(child, join(path, name), seen)


def _all_modules() -> list[Module]:
    return [each for each in all_alive(Module) if "_modules" in vars(each)]


def _outermost(module: Module) -> Module:
    """The model that it is part of: a program may call `model.encoder(x)` or `model.forward(x)`."""
    inner = unwrapped(module)
    everything = _all_modules()
    held = {id(child) for each in everything for _, child in each._modules.items()}
    tops = [list(Module.modules(each)) for each in everything if id(each) not in held]
    holders = [parts for parts in tops if any(part is inner for part in parts)]
    return max(holders, key=len)[0] if holders else module
