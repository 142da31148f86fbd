"""Runs a kernel's Python source, by making Triton's code generator execute it.

Triton's own way to start its interpreter replaces the functions of `triton.language` for the whole
process, which would break a compilation on another thread. It also runs the source as plain Python,
where `not`, `and` and loop counters mean something else. The code generator has the language's real
rules, and passes its builder explicitly. Only its control flow has to be replaced.
"""

from __future__ import annotations

import ast
import copy
import functools
import inspect
import os
import traceback
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import triton.language as tl
from triton.compiler.code_generator import CodeGenerator, flatten_values_to_ir
from triton.runtime.jit import get_jit_fn_file_line

from weir_torch._virtual.host_views import NotComputableError
from weir_torch._virtual.triton_kernels.builder import MODULE_MAP
from weir_torch._virtual.triton_kernels.semantic import KernelSemantic

_MAX_IDLE_ITERATIONS = 200
"""A `while` loop that changes no variable for so long is taken to wait for another program."""


class Function:
    """A `triton.jit` function, parsed once for all of its calls."""

    def __init__(self, jit_function: Any) -> None:
        self.jit_function = jit_function
        self.body = _ExpandAugmentedAssignments().visit(jit_function.parse()).body[0].body
        self.file, self.first_line = get_jit_fn_file_line(jit_function)
        self._module_globals = jit_function.__globals__
        self._names = dict(inspect.getclosurevars(jit_function.fn).nonlocals)

    def global_value(self, name: str) -> Any:
        if name in self._names:
            value = self._names[name]
        elif name in self._module_globals:
            value = self._module_globals[name]
        else:
            return CodeGenerator.builtin_namespace[name]
        if isinstance(value, ModuleType):
            return MODULE_MAP.get(value.__name__, value)
        module = MODULE_MAP.get(getattr(value, "__module__", ""))
        return value if module is None else getattr(module, value.__name__)


_functions: dict[tuple[object, str], Function] = {}


def function_of(jit_function: Any) -> Function:
    key = (jit_function.fn, jit_function.src)
    if key not in _functions:
        _functions[key] = Function(jit_function)
    return _functions[key]


def call(function: Function, semantic: KernelSemantic, arguments: Sequence[Any]) -> Any:
    """Calls a function with a value of Triton's language for each of its parameters."""
    try:
        _Frame(function, semantic, arguments).visit_compound_statement(function.body)
    except _Return as returned:
        return returned.value
    return None


def place_of(failure: BaseException) -> str | None:
    """The file and line of the innermost statement of a kernel that was running at a failure."""
    callers = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(failure.__traceback__)]
    frame = next((each for each in reversed(callers) if isinstance(each, _Frame)), None)
    return frame and f"{os.path.basename(frame.file_name)}:{frame.begin_line + frame.line}"


class _Return(Exception):
    def __init__(self, value: Any) -> None:
        self.value = value


class _ExpandAugmentedAssignments(ast.NodeTransformer):
    """The code generator does the same, but with a deep copy at each execution."""

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        current = copy.copy(node.target)
        current.ctx = ast.Load()
        value = ast.copy_location(ast.BinOp(current, node.op, node.value), node)
        return ast.copy_location(ast.Assign([node.target], value), node)


@functools.cache
def _parameter_names(builtin: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(builtin).parameters)


class _Frame(CodeGenerator):  # type: ignore[misc]
    """One call of a function. The compiler has accepted the source, so nothing is checked again."""

    def __init__(
        self, function: Function, semantic: KernelSemantic, arguments: Sequence[Any]
    ) -> None:
        self._function = function
        self.jit_fn = function.jit_function
        self.semantic = semantic
        self.builder = semantic.builder
        self.lscope = dict(zip(self.jit_fn.arg_names, arguments, strict=True))
        self.local_defs: dict[str, Any] = {}
        self.gscope: dict[str, Any] = {}
        self.file_name, self.begin_line = function.file, function.first_line - 1
        self.line = 1

    def dereference_name(self, name: str) -> Any:
        return self.lscope[name] if name in self.lscope else self._function.global_value(name)

    def visit(self, node: ast.AST | None) -> Any:
        return None if node is None else getattr(self, "visit_" + type(node).__name__)(node)

    def visit_compound_statement(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self.line = statement.lineno
            self.visit(statement)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if isinstance(node.target, ast.Name) and self.visit(node.annotation) is tl.constexpr:
            self.lscope.pop(node.target.id, None)  # from a loop's previous iteration
        return super().visit_AnnAssign(node)

    def visit_Return(self, node: ast.Return) -> None:
        raise _Return(self._as_runtime_value(self.visit(node.value)))

    def visit_If(self, node: ast.If) -> None:
        taken = self._is_true(self.visit(node.test))
        self.visit_compound_statement(node.body if taken else node.orelse)

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        condition = self.visit(node.test)
        value = self.visit(node.body if self._is_true(condition) else node.orelse)
        return self.semantic.to_tensor(value) if isinstance(condition, tl.tensor) else value

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        """The code generator's own would repeat a deprecation warning at each execution."""
        is_and, tensors = isinstance(node.op, ast.And), []
        for value in map(self.visit, node.values):
            if isinstance(value, tl.tensor):
                tensors.append(value)
            elif bool(value) != is_and:
                return value
        combine = self.semantic.logical_and if is_and else self.semantic.logical_or
        return functools.reduce(combine, tensors) if tensors else value

    def visit_While(self, node: ast.While) -> None:
        idle_iterations, variables = 0, None
        while self._is_true(self.visit(node.test)):
            self.visit_compound_statement(node.body)
            previous, variables = variables, self._snapshot()
            idle_iterations = idle_iterations + 1 if variables == previous else 0
            if idle_iterations == _MAX_IDLE_ITERATIONS:
                self.line = node.lineno
                raise NotComputableError(
                    "it waits for another program or kernel, and those run one at a time"
                )

    def visit_For(self, node: Any) -> None:
        kind = self.visit(node.iter.func)
        if kind is tl.static_range:
            super().visit_For(node)
            return
        keywords = dict(map(self.visit, node.iter.keywords))
        loop = tl.range(*map(self.visit, node.iter.args), **keywords)
        bounds = [self.semantic.to_tensor(each) for each in (loop.start, loop.end, loop.step)]
        dtype = functools.reduce(self.semantic.integer_promote_impl, [b.dtype for b in bounds])
        start, end, step = map(self.semantic.scalar_value, bounds)
        if step < 0 and isinstance(loop.step, tl.tensor):
            raise NotComputableError("its loop has a negative step that is not a constant")
        for counter in range(start, end, step):
            self.lscope[node.target.id] = self.semantic.scalar_constant(counter, dtype)
            self.visit_compound_statement(node.body)

    def call_Function(self, node: ast.AST, fn: Any, args: list[Any], kws: Any) -> Any:
        """Calls a built-in function as the code generator does, but without inspecting it again."""
        is_method = inspect.ismethod(fn) and isinstance(fn.__self__, tl.core.base_value)
        if not is_method and not tl.core.is_builtin(fn):
            return super().call_Function(node, fn, args, kws)
        names = _parameter_names(getattr(fn, "__func__", fn))
        context = {"_semantic": self.semantic, "_generator": self}
        result = fn(*args, **kws, **{name: context[name] for name in names & context.keys()})
        return tl.tuple(result) if isinstance(result, tuple) else result

    def call_JitFunction(
        self, fn: Any, args: Sequence[Any], kwargs: Mapping[str, Any], **_: Any
    ) -> Any:
        bound = fn.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = [
            each if isinstance(each, tl.core.base_value) else tl.constexpr(each)
            for each in bound.arguments.values()
        ]
        return call(function_of(fn), self.semantic, arguments)

    def _is_true(self, condition: Any) -> bool:
        if isinstance(condition, tl.condition):
            condition = condition.condition
        if isinstance(condition, tl.tensor):
            return bool(self.semantic.scalar_value(self.semantic.cast(condition, tl.int1)))
        return bool(tl.core._unwrap_if_constexpr(condition))

    def _as_runtime_value(self, value: Any) -> Any:
        """A function returns its numbers as tensors, even if they are constants."""
        if isinstance(value, tl.tuple):
            items = [self._as_runtime_value(each) for each in value]
            return tl.tuple(items, tl.tuple_type([each.type for each in items], value.type.fields))
        is_number = isinstance(tl.core._unwrap_if_constexpr(value), (int, float))
        return self.semantic.to_tensor(value) if is_number else value

    def _snapshot(self) -> list[bytes]:
        values = [each for each in self.lscope.values() if isinstance(each, tl.core.base_value)]
        handles = flatten_values_to_ir(values)
        return [each.data.tobytes() for each in handles if hasattr(each, "data")]
