/** Reads the elements of a tensor with any strides and data type, and computes their statistics. */
package dev.weir.tensor.data;
