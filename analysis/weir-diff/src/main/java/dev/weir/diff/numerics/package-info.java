/**
 * The numerics of one pair of tensors: tolerances, error metrics, and comparison by elements or by
 * statistics.
 */
package dev.weir.diff.numerics;
