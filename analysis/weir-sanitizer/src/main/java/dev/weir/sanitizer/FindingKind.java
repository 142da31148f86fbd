package dev.weir.sanitizer;

import java.util.Locale;

/**
 * The kinds of fault that a finding can report. {@code docs/reference/findings.md} gives the cause
 * and the fix of each.
 */
public enum FindingKind {
  /** Two accesses overlap, at least one writes, and neither happens before the other. */
  RACE,

  /** An access races with one made to the same memory through a buffer that has been freed. */
  REUSE_RACE,

  /** A buffer is freed while a command may still be using it. */
  EARLY_FREE,

  /** An access does not happen after its buffer's stream-ordered allocation. */
  USE_BEFORE_ALLOC,

  /** A freed buffer is accessed. */
  USE_AFTER_FREE,

  /** A freed buffer is freed again. */
  DOUBLE_FREE,

  /** An access goes outside its buffer. */
  OUT_OF_BOUNDS,

  /** A destroyed stream, event or model is used, or a buffer that was never allocated. */
  INVALID_HANDLE,

  /** A stream waits for an event that was never recorded. */
  UNRECORDED_WAIT,

  /** The trace is cut short. */
  TRUNCATED,

  /** Something is still alive when its model is destroyed or the program exits. */
  LEAK,

  /** A kernel wrote an argument that is marked read-only. */
  READ_ONLY_WRITE,

  /** A kernel produced a NaN or an infinity from finite inputs. */
  NON_FINITE,

  /** A command accessed memory that is mapped to the host. */
  MAPPED_ACCESS,

  /** A command failed on the device. */
  KERNEL_FAULT,

  /** Something could not be traced or checked, so a fault may have been missed. */
  NOT_MODELLED,

  /** An operator's result is further from a float64 reference than round-off explains. */
  IMPRECISE,

  /** The ranks of a group make calls that do not fit together. */
  COLLECTIVE_MISMATCH,

  /** Ranks wait for each other, or for a rank that has left. */
  DEADLOCK,

  /** The replicas of a parameter, which ranks should hold alike, differ in the dump. */
  REPLICA_DRIFT,

  /** A command or the host reads bytes that nothing has written. */
  UNINITIALIZED_READ;

  private final String label = name().toLowerCase(Locale.ROOT).replace('_', '-');

  /** The name in reports and suppression files, such as {@code reuse-race}. */
  @Override
  public String toString() {
    return label;
  }
}
