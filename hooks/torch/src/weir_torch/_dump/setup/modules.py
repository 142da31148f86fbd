"""Describes a step's modules by their classes and simple attributes."""

from __future__ import annotations

import json
from collections.abc import Mapping

from torch.nn import Module

from weir_torch import _naming
from weir_torch._dump.setup.simple_values import simple_fields

_CONFIG_ATTRIBUTES = ("config", "cfg", "_internal_dict")
"""Where models keep their configuration. The last is what diffusers' `config` property returns."""


class ModuleDescriptions:
    """The modules of one step, each as it was when the step first saw it."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.any_compiled = False
        self._config_ids: set[int] = set()
        self._paths_by_description: dict[str, list[str]] = {}

    def add_tree(self, root: Module, path: str, names: _naming.ModuleNames) -> None:
        """Describes a module and those below it, whose calls may be compiled and so not seen."""
        self.any_compiled |= any(map(_is_compiled, Module.modules(root)))
        for module, module_path in names.named_modules(root, path):
            if module_path not in self.paths:
                self.paths.add(module_path)
                description = json.dumps(self._describe(module))
                self._paths_by_description.setdefault(description, []).append(module_path)

    def to_json(self) -> list[dict[str, object]]:
        """One entry for all the modules that are alike, as a model's layers mostly are."""
        return [
            {**json.loads(description), "paths": paths}
            for description, paths in list(self._paths_by_description.items())
        ]

    def _describe(self, module: Module) -> dict[str, object]:
        fields: dict[object, object] = dict(vars(module).items())
        configs = [fields.pop(name) for name in _CONFIG_ATTRIBUTES if name in fields]
        fields.pop("name_or_path", None)  # where transformers loaded the model from
        attributes = simple_fields(fields)
        for config in configs:
            if id(config) not in self._config_ids:
                self._config_ids.add(id(config))
                attributes |= simple_fields(_config_fields(config), prefix="config.")
        return {"class": _naming.class_name(module), "attributes": attributes}


def _config_fields(config: object) -> Mapping[object, object]:
    if isinstance(config, dict):
        return config
    fields = dict(getattr(config, "__dict__", {}))
    if "_attn_implementation_internal" in fields:  # transformers' name for it
        fields["attn_implementation"] = fields["_attn_implementation_internal"]
    return fields


def _is_compiled(module: Module) -> bool:
    in_place = vars(module).get("_compiled_call_impl") is not None
    return in_place or type(module).__name__ == "OptimizedModule"
