package dev.weir.base.failure;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs steps that must all be attempted even if some fail, such as releasing resources. In the end
 * it throws the first failure, with the others attached as suppressed exceptions.
 */
public final class FailureCollector {
  private @Nullable Throwable first;

  /** Runs a step, and collects what it throws. */
  public void attempt(Runnable step) {
    try {
      step.run();
    } catch (RuntimeException | Error failure) {
      add(failure);
    }
  }

  /** Runs a step for each item of a snapshot of the collection, so the step may modify it. */
  public <T> void attemptEach(Collection<T> items, Consumer<T> step) {
    List.copyOf(items).forEach(item -> attempt(() -> step.accept(item)));
  }

  /** Throws the first failure, if there was one. */
  public void throwIfAny() {
    if (first instanceof Error error) {
      throw error;
    }
    if (first instanceof RuntimeException exception) {
      throw exception;
    }
  }

  /** Collects a failure, which must be unchecked. One that is already collected is ignored. */
  public void add(Throwable failure) {
    if (first == null) {
      first = failure;
    } else if (!first.equals(failure) && !Arrays.asList(first.getSuppressed()).contains(failure)) {
      first.addSuppressed(failure);
    }
  }
}
