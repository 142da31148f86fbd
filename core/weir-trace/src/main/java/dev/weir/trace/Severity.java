package dev.weir.trace;

/** How serious a finding is. */
public enum Severity {
  /** The program is wrong. */
  ERROR,
  /** The program may be wrong, or was not wholly checked. */
  WARNING;

  /** The name in a trace. */
  @Override
  public String toString() {
    return WireNames.of(this);
  }
}
