package dev.weir.sanitizer;

import java.util.Locale;

/** What is wrong. {@code docs/reference/findings.md} gives the cause and the cure of each. */
public enum FindingKind {
  RACE,
  REUSE_RACE,
  EARLY_FREE,
  USE_BEFORE_ALLOC,
  USE_AFTER_FREE,
  DOUBLE_FREE,
  OUT_OF_BOUNDS,
  INVALID_HANDLE,
  UNRECORDED_WAIT,
  TRUNCATED,
  LEAK,
  READ_ONLY_WRITE,
  NON_FINITE,
  MAPPED_ACCESS,
  KERNEL_FAULT,
  NOT_MODELLED;

  private final String label = name().toLowerCase(Locale.ROOT).replace('_', '-');

  /** The name in reports and suppression files, such as {@code reuse-race}. */
  @Override
  public String toString() {
    return label;
  }
}
