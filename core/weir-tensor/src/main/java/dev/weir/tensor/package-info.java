/** Data types, tensors, and their layouts over a mesh of devices. */
package dev.weir.tensor;
