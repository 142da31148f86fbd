package dev.weir.dump.format;

import java.util.Locale;

/** What a dumped tensor is to the model or to its training step. */
public enum TensorRole {
  /** A parameter, as the step found it. */
  PARAMETER,
  /** A module's buffer, as the step found it. */
  BUFFER,
  /** An argument of a module's call. */
  INPUT,
  /** A result of a module's call. */
  OUTPUT,
  /** What backward started from. */
  LOSS,
  /** The gradient of a module's output. */
  OUTPUT_GRADIENT,
  /** The gradient of a parameter. */
  GRADIENT,
  /** A parameter after the optimizer's step. */
  UPDATED,
  /** The result of one operator. */
  OPERATOR,
  /** What an optimizer held or saw. It explains a difference, and never counts as one. */
  STATE;

  /** Its name in an index, such as {@code output_gradient}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
