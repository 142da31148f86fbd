package dev.weir.base.failure;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Goes on past failures, and in the end throws the first with the rest attached. */
public final class FailureCollector {
  private @Nullable Throwable first;

  /** Runs a step, and keeps what it throws. */
  public void attempt(Runnable step) {
    try {
      step.run();
    } catch (RuntimeException | Error failure) {
      add(failure);
    }
  }

  /** Runs a step for each item that a collection has now. */
  public <T> void attemptEach(Collection<T> items, Consumer<T> step) {
    List.copyOf(items).forEach(item -> attempt(() -> step.accept(item)));
  }

  /** Throws what it has kept. */
  public void throwIfAny() {
    if (first instanceof Error error) {
      throw error;
    }
    if (first instanceof RuntimeException exception) {
      throw exception;
    }
  }

  /** Keeps a failure. */
  public void add(Throwable failure) {
    if (first == null) {
      first = failure;
    } else if (!first.equals(failure) && !Arrays.asList(first.getSuppressed()).contains(failure)) {
      first.addSuppressed(failure);
    }
  }
}
