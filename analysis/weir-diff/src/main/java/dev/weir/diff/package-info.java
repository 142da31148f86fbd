/** The public API: {@link Diff} compares tensors in tests, and {@link TensorFiles} reads them. */
package dev.weir.diff;
