"""Says what each operator can do to a NaN or an infinity."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_COPIES = _names("clone contiguous copy _to_copy to lift_fresh_copy _pin_memory")
_SELECTIONS = _names("where masked_fill index_put _index_put_impl index_fill masked_scatter")
_MOVERS = _SELECTIONS | _names(
    """clone contiguous reshape flatten cat stack repeat roll flip tril triu constant_pad_nd
    index index_select _unsafe_index gather masked_select embedding index_copy
    slice_scatter select_scatter slice_backward select_backward
    neg abs sign relu threshold_backward clamp clamp_min clamp_max hardtanh nan_to_num
    max min amax amin maximum minimum sort topk max_pool2d_with_indices
    full full_like new_full fill scalar_tensor zeros zeros_like new_zeros zero
    ones ones_like new_ones eye rand rand_like randn randn_like bernoulli"""
)
_KEEPS_SIGN = _names("add sum mean cumsum exp exp2 expm1 addmm baddbmm copy _to_copy to")
_INVERSIONS = _names("div reciprocal rsqrt pow addcdiv")
_COMPARISONS = _names("lt le gt ge")
_ORDERINGS = _names("argmin min sort argsort topk kthvalue searchsorted bucketize")
_MAXIMA = _names("argmax max multinomial")
_TAKES_INTEGERS = _names("add sub rsub mul div pow remainder fmod floor_divide")
_SCALED_SUMS = _names("addmm baddbmm addbmm addmv addr")
_HOST_READS = _names("_local_scalar_dense item")
_ASSERTS = _names("multinomial _assert_async binary_cross_entropy")
_PADS_RESULTS = re.compile(r"_\w*attention\w*(?<!backward)")


class OperatorRule(NamedTuple):
    moves: bool = False
    """Whether each element of its result is one of its inputs', or is bounded."""
    copies: bool = False
    """Whether its result has exactly the values of its input, if their types are the same."""
    selects: bool = False
    """Whether it replaces some elements by others."""
    keeps_sign: bool = False
    """Whether a negative infinity in its input cannot make a positive one in its result."""
    inverts: bool = False
    """Whether it turns an infinity into zero, which the exact result need not be close to."""
    compares: bool = False
    orders: bool = False
    """Whether it returns positions, which an infinity does not disturb."""
    finds_maximum: bool = False
    """The same, but only for a negative infinity."""
    takes_integers: bool = False
    """Whether an integer argument is an operand, and not a dimension."""
    has_beta: bool = False
    """Whether it ignores its first argument when `beta` is zero."""
    reads_on_host: bool = False
    asserts: bool = False
    """Whether a NaN in its input stops the device, after which nothing can be read from it."""
    pads_results: bool = False
    """Whether its results after the first may have padding that it never writes."""


PART_OF_STORAGE = OperatorRule(moves=True)
"""The rule for a view's elements, given all that was written to its storage."""


@functools.cache
def rule_of(short_name: str) -> OperatorRule:
    name = short_name.removeprefix("_foreach_")
    return OperatorRule(
        moves=name in _MOVERS,
        copies=name in _COPIES,
        selects=name in _SELECTIONS,
        keeps_sign=name in _KEEPS_SIGN,
        inverts=name in _INVERSIONS,
        compares=name in _COMPARISONS,
        orders=name in _ORDERINGS,
        finds_maximum=name in _MAXIMA,
        takes_integers=name in _TAKES_INTEGERS,
        has_beta=name in _SCALED_SUMS,
        reads_on_host=name in _HOST_READS,
        asserts=name in _ASSERTS,
        pads_results=bool(_PADS_RESULTS.fullmatch(name)),
    )
