/** Pairs the tensors of two sets, and finds the first divergence and what is to blame for it. */
package dev.weir.diff.compare;
