"""Recomputes one snapshot, and measures how far its results are from the reference's."""

from __future__ import annotations

import re
from typing import Any

import torch
from torch import Tensor

from weir_torch._numerics.precision import ambiguity, families, kernel_settings, scales, windows
from weir_torch._numerics.precision.arguments import (
    Arguments,
    NotRecomputableError,
    Results,
    is_inexact,
    tensors_in,
)
from weir_torch._numerics.precision.comparison import Comparison
from weir_torch._numerics.precision.conversions import (
    coarsest,
    promoted_type,
    rounded,
    type_name,
    wide_type,
    widened,
)
from weir_torch._numerics.precision.error_model import Arithmetic, ErrorModel
from weir_torch._numerics.precision.reference_call import ReferenceCall
from weir_torch._numerics.precision.snapshots import Snapshot

_TAKES_MASKS = re.compile(
    r"add|r?sub|mul|div|exp|sigmoid|\w*(softmax|attention|nll_loss|sumexp)\w*"
)
_MAX_INPUTS = 16


class Recomputation:
    """Measures at construction. It measures the scales only as far as the error calls for."""

    def __init__(
        self, operator: Any, model: ErrorModel, snapshot: Snapshot, returned: object
    ) -> None:
        self._name, self._model, self._snapshot = families.base_name(operator), model, snapshot
        live = snapshot.live_results(returned)
        tensors = [*live.values(), *(each for _, each in tensors_in(snapshot.live))]
        self._device = next((each.device.type for each in tensors if not each.is_cpu), "cpu")
        self._live = {
            key: each
            for key, each in live.items()
            if each.numel() and ambiguity.is_meaningful(self._name, key, self._device)
        }
        self._comparisons: dict[str, Comparison] = {}
        if not self._live:
            return
        actual = {key: snapshot.read_result(key, each) for key, each in self._live.items()}
        self._call = ReferenceCall(operator, model, snapshot.inputs, actual, self._device)
        if model.arithmetic is not Arithmetic.EXACT:
            _require_moderate_values(self._name, self._call.inputs)
        self._compare(actual)
        if not self._is_close():
            self._measure_scales()
            if not self._is_close() and snapshot.is_stale():
                raise NotRecomputableError("an input changed while the operator ran")

    @property
    def is_empty(self) -> bool:
        return not self._comparisons

    def distance(self) -> float:
        """Ranks the items of one call, of which only the furthest from the reference is sent."""
        return max(each.distance() for each in self._comparisons.values())

    def fields(self) -> dict[str, Any]:
        """Its part of a `recomputed` event."""
        snapshot = self._snapshot
        inputs = [self._described(*each) for each in tensors_in(snapshot.live)]
        outputs, elements = [], []
        for position, (key, comparison) in enumerate(self._comparisons.items()):
            own = key.rpartition(" ")[2]
            live = self._live[own]
            outputs.append(self._described(key.removesuffix("[0]"), live))
            shared: dict[str, Any] = {"result": position}
            if own == key and is_inexact(live):
                shared["compute"] = kernel_settings.computed_in(
                    self._name, self._model, self._working_type(live.dtype), self._device
                )
            origin = snapshot.window.origin_in(own, live)
            elements += [shared | each for each in comparison.worst_elements(origin)]
        return {
            "kind": self._model.arithmetic.value,
            "inputs": inputs[:_MAX_INPUTS],
            "outputs": outputs,
            "elements": elements,
            "partial": snapshot.window.is_partial,
        }

    def _described(self, name: str, tensor: Tensor) -> dict[str, Any]:
        item = self._snapshot.item
        is_item = item is not None and not isinstance(self._snapshot.live.get(name), Tensor)
        label = f"result {name}" if name[0].isdigit() else name
        return {
            "name": f"{label}[{item}]" if is_item else label,
            "dtype": type_name(tensor.dtype),
            "shape": list(tensor.shape),
        }

    def _compare(self, actual: Results) -> None:
        inputs, model = self._call.inputs, self._model
        expected = {
            key: each
            for key, each in self._call.expected.items()
            if key in actual and _corresponds(actual[key], each)
        }
        if not expected or ("0" in actual and "0" in self._call.expected and "0" not in expected):
            raise NotRecomputableError(families.NO_REFERENCE)
        actual = ambiguity.without_ties(self._name, inputs, {key: actual[key] for key in expected})
        self._expected = ambiguity.without_ties(self._name, inputs, expected)
        for key, result in actual.items():
            sums = model.sums(inputs, key, result)
            sums = kernel_settings.with_device_stores(sums, model, result.dtype, self._device)
            self._comparisons[key] = Comparison(result, self._expected[key], sums)

    def _is_close(self) -> bool:
        exact = self._model.arithmetic is Arithmetic.EXACT
        return all(each.is_close(exact) for each in self._comparisons.values())

    def _measure_scales(self) -> None:
        model, inputs, compute = self._model, self._call.inputs, self._call.compute
        if model.axes is windows.broadcast_axes:
            self._allow_rounded_operands()
        if model.arithmetic is Arithmetic.EXACT:
            for key, comparison in self._comparisons.items():
                for find in ambiguity.overwritten_twice, ambiguity.out_of_range:
                    if (elements := find(self._name, inputs, self._expected[key])) is not None:
                        comparison.ignore(elements)
            return
        if model.arithmetic in (Arithmetic.SUM, Arithmetic.CONVOLUTION):
            self._raise_scales(scales.sums_of_magnitudes(compute, inputs))
            if model.is_scatter:
                for key, counts in scales.counts_of_terms(compute, inputs).items():
                    if key in self._comparisons:
                        self._comparisons[key].count_terms(counts)
        else:
            self._measure_conditioning()
        # Fast convolutions and fused kernels spread one element's round-off over its neighbours.
        if model.arithmetic not in (Arithmetic.SUM, Arithmetic.ELEMENTWISE):
            for comparison in self._inexact():
                comparison.raise_scale(scales.typical(comparison.scale))

    def _allow_rounded_operands(self) -> None:
        """A kernel may convert a number, or a tensor of another type, before it uses it."""
        own = promoted_type(self._snapshot.inputs) or torch.float32
        for dtype in {own.to_real(), torch.float32}:
            try:
                others = self._call.compute(rounded(self._call.inputs, dtype))
            except RuntimeError:  # the rounded number has left the operator's domain
                continue
            for key in others.keys() & self._comparisons.keys():
                self._comparisons[key].allow(others[key])

    def _measure_conditioning(self) -> None:
        model, inputs, comparisons = self._model, self._call.inputs, self._inexact()
        if not comparisons:
            return
        for key, comparison in self._comparisons.items():
            if model.is_approximated:
                comparison.raise_scale(scales.typical(comparison.scale))
            if model.least_scale is not None and comparison.is_inexact:
                comparison.raise_scale(model.least_scale(inputs, self._expected[key]))
        dtype = coarsest(self._working_type(each.dtype) for each in comparisons)
        is_elementwise = model.axes is windows.broadcast_axes
        probe = scales.elementwise_conditioning if is_elementwise else scales.random_conditioning
        movements = probe(self._call.compute, inputs, self._expected, dtype)
        while not self._is_close() and (movement := next(movements, None)) is not None:
            self._raise_scales(movement)

    def _raise_scales(self, least: Results) -> None:
        for key in least.keys() & self._comparisons.keys():
            self._comparisons[key].raise_scale(least[key])

    def _inexact(self) -> list[Comparison]:
        return [each for each in self._comparisons.values() if each.is_inexact]

    def _working_type(self, result: torch.dtype) -> torch.dtype:
        return kernel_settings.working_type(self._model, self._snapshot.inputs, result)


def _require_moderate_values(name: str, inputs: Arguments) -> None:
    """Right kernels differ on a NaN, and on values whose products overflow."""
    for argument, tensor in tensors_in(inputs):
        if is_inexact(tensor) and tensor.numel() and argument not in ("logsumexp", "out"):
            is_masked = tensor.is_floating_point() and _TAKES_MASKS.fullmatch(name)
            if not (tensor if is_masked else widened(tensor).abs()).max() < scales.HUGE:
                raise NotRecomputableError("an input is huge or not finite")


def _corresponds(actual: Tensor, expected: Tensor) -> bool:
    """A saved statistic may have dimensions of size 1 on one device only."""
    is_same_shape = actual.squeeze().shape == expected.squeeze().shape
    return is_same_shape and wide_type(actual.dtype) is expected.dtype
