package dev.weir.dump.format;

import java.util.Locale;

/** The part of a training step in which an operator ran. */
public enum OperatorPhase {
  /** Outside backward and the optimizer's step. */
  FORWARD,
  /** In autograd's backward pass. */
  BACKWARD,
  /** In the optimizer's step. */
  UPDATE;

  /** Its name in an index, such as {@code backward}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
