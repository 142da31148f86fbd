package dev.weir.intercept.opencl.memory;

/** What a {@link MemoryObject} stands for. */
public enum MemoryObjectType {
  BUFFER,
  IMAGE,
  /** Meant to be read and written at the same time, so it has no accesses. */
  PIPE,
  SVM,
  /** All host memory that is neither SVM nor mapped. */
  HOST
}
