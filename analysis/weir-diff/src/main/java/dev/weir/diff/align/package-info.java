/**
 * Infers which tensors of two runs correspond where their names do not say so. Start at {@link
 * dev.weir.diff.align.Aligner}.
 */
package dev.weir.diff.align;
