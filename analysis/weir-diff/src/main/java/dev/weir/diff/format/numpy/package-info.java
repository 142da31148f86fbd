/** numpy's npy and npz files. */
package dev.weir.diff.format.numpy;
