package dev.weir.intercept.opencl.command;

/** A property of a command that the translator treats specially. */
public enum CommandTrait {
  /** It runs a kernel, whose start and finish are traced when commands run one at a time. */
  KERNEL,
  /** It runs the program's own code, which may block. */
  HOST_CODE,
  /** The driver runs a callback when it reaches it, which the layer records. */
  CALLS_BACK,
  /** It is a transfer or a map, so the host has a pointer to bytes that it uses. */
  HOST_POINTER,
  /** It writes a buffer or an image from the host's memory. */
  UPLOAD
}
