"""Parses TTIR, the text of the first stage of Triton's compiler, into a tree of operations.

Only what the address analysis needs is kept: which values each operation uses and defines.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_NAME = r"%[\w.$-]+"
_VALUE = re.compile(rf"{_NAME}(?:#\d+)?")
_OPERATION = re.compile(rf'(?:({_NAME}[^=]*) = )?"?(\w+\.[\w.]+)"?(.*)')
_RESULT = re.compile(rf"({_NAME})(?::(\d+))?")
_DECLARED = re.compile(rf"({_NAME}): ([^ ,)]+)")
_INITIALIZED = re.compile(rf"({_NAME}) = ")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_LOCATION = re.compile(r" loc\(#?\w*\)$")

LABEL = "label"
"""The name of the operation that stands for the start of a block. Its text is the block's name."""


@dataclass(eq=False)
class Operation:
    """One operation. Values are numbered, since the text reuses names in sibling regions."""

    name: str
    text: str
    """What follows the name: operands, attributes and types."""
    operands: list[int] = field(default_factory=list)
    results: list[int] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)


@dataclass(eq=False)
class Region:
    """A function's body, a loop's or a branch's. A `for` loop's first argument is its counter."""

    arguments: list[int] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)

    def walk(self) -> Iterator[Operation]:
        for operation in self.operations:
            yield operation
            for region in operation.regions:
                yield from region.walk()

    def yielded(self) -> list[int]:
        """The values that the region passes on at its end."""
        last = self.operations[-1] if self.operations else Operation("", "")
        if last.name == "scf.condition":
            return last.operands[1:]
        return last.operands if last.name == "scf.yield" else []


@dataclass(frozen=True)
class Kernel:
    """A kernel's entry function. Its parameters are the arguments of its body."""

    body: Region
    parameter_types: list[str]


def parse(text: str) -> Kernel:
    """Parses a module's public function, and raises ValueError if the text has another form."""
    lines = (_LOCATION.sub("", line.strip()) for line in text.splitlines())
    header = next((line for line in lines if line.startswith("tt.func public")), None)
    if header is None:
        raise ValueError("the TTIR has no public function")
    parser = _Parser(lines)
    parameters = _DECLARED.findall(_STRING.sub("", header))
    body = Region([parser.define(name) for name, _ in parameters])
    parser.parse_region(body)
    return Kernel(body, [kind for _, kind in parameters])


class _Parser:
    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._numbers = itertools.count()
        self._values: dict[str, int] = {}

    def define(self, name: str) -> int:
        self._values[name] = next(self._numbers)
        return self._values[name]

    def parse_region(self, region: Region) -> str:
        """Adds operations to a region, and returns the line that ends it."""
        for line in self._lines:
            if line.startswith("}"):
                return line
            if line.startswith("^"):
                self._parse_label(_STRING.sub("", line).partition("//")[0], region)
            elif line:
                region.operations.append(self._parse_operation(line))
        raise ValueError("the TTIR ends inside a region")

    def _parse_label(self, line: str, region: Region) -> None:
        arguments = [self.define(name) for name, _ in _DECLARED.findall(line)]
        if region.operations:
            block = re.split(r"[(:]", line)[0]
            region.operations.append(Operation(LABEL, block, results=arguments))
        else:
            region.arguments += arguments

    def _parse_operation(self, line: str) -> Operation:
        found = _OPERATION.fullmatch(line)
        if found is None:
            raise ValueError(f"the TTIR has a line that is not an operation: {line}")
        operation = Operation(found[2], _STRING.sub("", found[3]).strip())
        opens_region = line.endswith("{")
        arguments = _INITIALIZED.findall(operation.text) if opens_region else []
        for name in _VALUE.findall(_INITIALIZED.sub("", operation.text)):
            if name not in self._values:
                raise ValueError(f"the TTIR uses {name} before it defines it")
            operation.operands.append(self._values[name])
        for name, count in _RESULT.findall(found[1] or ""):
            names = [f"{name}#{index}" for index in range(int(count))] if count else [name]
            operation.results += map(self.define, names)
        while opens_region:
            region = Region([self.define(name) for name in arguments])
            operation.regions.append(region)
            opens_region, arguments = self.parse_region(region).endswith("{"), []
        return operation
