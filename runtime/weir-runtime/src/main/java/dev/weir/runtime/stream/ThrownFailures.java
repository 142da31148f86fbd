package dev.weir.runtime.stream;

import dev.weir.runtime.DeviceException;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Throws the failures of a device's streams to the program, and remembers which it has thrown.
 * Guarded by the device's lock.
 */
public final class ThrownFailures {
  private final Set<DeviceException> thrown = Collections.newSetFromMap(new WeakHashMap<>());

  /** Throws a failure, if there is one, in a new exception whose stack shows the current call. */
  public void rethrow(@Nullable DeviceException failure) {
    if (failure != null) {
      thrown.add(failure);
      throw new DeviceException(failure.getMessage(), failure);
    }
  }

  /** Notes that a failure has reached the program through a future. */
  public void markThrown(DeviceException failure) {
    thrown.add(failure);
  }

  /** Throws a failure only if no call has, so that a close does not repeat a handled failure. */
  void rethrowIfNew(@Nullable DeviceException failure) {
    if (failure != null && !thrown.contains(failure)) {
      rethrow(failure);
    }
  }
}
