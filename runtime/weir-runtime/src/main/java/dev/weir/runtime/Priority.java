package dev.weir.runtime;

/** Which stream's work a device should prefer. It is a hint, and orders nothing. */
public enum Priority {
  LOW,
  NORMAL,
  HIGH
}
