package dev.weir.diff.result;

import org.jspecify.annotations.Nullable;

/**
 * A setting or a piece of state that differs between two runs.
 *
 * @param step the first step in which it differs, in the expected run's numbering
 * @param owner the path of the module, or the name of the optimizer's group or of the generator
 * @param expected its value in the expected run, as text; null if that run has none
 */
public record SetupDifference(
    Kind kind,
    Effect effect,
    @Nullable Integer step,
    @Nullable Integer rank,
    @Nullable String owner,
    String name,
    @Nullable String expected,
    @Nullable String actual) {
  /** What it belongs to. */
  public enum Kind {
    VERSION,
    SETTING,
    RANDOM_STATE,
    MODULE_ATTRIBUTE,
    HYPERPARAMETER,
    OPTIMIZER_STATE
  }

  /** What a difference in it is known to change. */
  public enum Effect {
    /** The function that is computed, as a learning rate or a norm's epsilon does. */
    RESULT,
    /** At most the rounding, as autocast or a fused optimizer does. */
    ROUNDING,
    UNKNOWN
  }
}
