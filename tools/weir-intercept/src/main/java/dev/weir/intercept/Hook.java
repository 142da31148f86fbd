package dev.weir.intercept;

import dev.weir.schedule.SchedulePlan;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Connects one producer of traces, such as the OpenCL layer or the PyTorch package, to the
 * launcher. The launcher holds a {@link HookSet}, and has no code for any particular producer.
 *
 * <p>A hook holds its options and lasts for one command of Weir's, which may run the program many
 * times. Whatever belongs to a single run is in the {@link Attachment} that {@link #attach}
 * returns. {@code docs/internals/writing-a-hook.md} explains how to add one.
 */
public interface Hook {
  /**
   * Prepares for one run of the program. The caller closes the result.
   *
   * @param plan the schedule that {@code weir shake} wants this run to follow, or null
   */
  Attachment attach(@Nullable SchedulePlan plan) throws IOException;

  /**
   * The environment variables that are the same in every run. The launcher reads them before the
   * first run too, when it divides the devices among the ranks.
   */
  default Map<String, String> variables() {
    return Map.of();
  }

  /**
   * What a program must do for this hook to trace it, as words that continue "the program must".
   * Empty if the hook only adds to what another traces.
   */
  default Optional<String> requirement() {
    return Optional.empty();
  }

  /**
   * Where a program must reach a step for this producer to dump it, as words that continue "the
   * program must reach step 1,". Empty if the producer makes no dumps.
   */
  default Optional<String> dumpRequirement() {
    return Optional.empty();
  }

  /** Whether the user has turned its tracing off, so that a run with no trace is expected. */
  default boolean isTracingOff() {
    return false;
  }

  /** What {@code weir shake} can do with its producer. Empty if that enqueues no commands. */
  default Optional<ShakeSupport> shakeSupport() {
    return Optional.empty();
  }
}
