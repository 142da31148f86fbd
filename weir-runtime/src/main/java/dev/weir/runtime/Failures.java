package dev.weir.runtime;

import org.jspecify.annotations.Nullable;

/** Goes on past failures, and in the end throws the first with the rest attached. */
final class Failures {
  private @Nullable RuntimeException first;

  void attempt(Runnable step) {
    try {
      step.run();
    } catch (RuntimeException failure) {
      if (first == null) {
        first = failure;
      } else if (!first.equals(failure)) {
        first.addSuppressed(failure);
      }
    }
  }

  void throwIfAny() {
    if (first != null) {
      throw first;
    }
  }
}
