package dev.weir.diff.result;

import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Whether round-off explains the differences between two runs.
 *
 * @param summary the reason for the conclusion, as one sentence with no final stop
 * @param suspect where a fault enters, or may enter if the conclusion is unsure
 * @param advice what would settle an unsure conclusion, or narrow a fault down
 * @param errors the error of each compared tensor, in execution order
 */
public record Assessment(
    Conclusion conclusion,
    String summary,
    @Nullable Suspect suspect,
    @Nullable String advice,
    List<TensorError> errors) {
  /** What the differences amount to. */
  public enum Conclusion {
    IDENTICAL,
    ROUND_OFF,
    UNSURE,
    FAULT;

    /** Whether {@code --allow-round-off} accepts it. */
    public boolean isHarmless() {
      return this == IDENTICAL || this == ROUND_OFF;
    }

    /** The name in reports, such as {@code round-off}. */
    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }

  /** The part of a training step that a tensor belongs to. */
  public enum Phase {
    /** The parameters and buffers that the step starts with. */
    PARAMETERS,
    FORWARD,
    BACKWARD,
    UPDATE
  }

  /**
   * The tensor at which an error appears that round-off does not explain.
   *
   * @param module the path of the module whose code computed it; empty for the model itself, and
   *     null for code outside any module
   * @param operator the operator to blame, if operators were dumped
   * @param site the call stack of that code, with the user's own frames first
   * @param explanation what is wrong with it, and the cause where that is known
   */
  public record Suspect(
      Difference difference,
      Phase phase,
      @Nullable String module,
      @Nullable String operator,
      List<String> site,
      String explanation) {}

  /**
   * One tensor's error, beside the error that round-off explains there.
   *
   * @param module the path of the module that the tensor belongs to, as in {@link Suspect}
   * @param error the relative L2 error; for an updated parameter, that of its update
   */
  public record TensorError(
      Difference difference,
      Phase phase,
      @Nullable String module,
      double error,
      double explained) {}
}
