/** The thread pool and the progress counter with which tensors are read. */
package dev.weir.diff.parallel;
