package dev.weir.runtime;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one driver finds on this machine.
 *
 * @param devices a description of each; {@code Device.open(name + ":" + index)} opens it
 * @param absence why it cannot work here, if it cannot
 */
public record DriverStatus(String name, List<String> devices, @Nullable String absence) {
  /** Copies the list. */
  public DriverStatus {
    devices = List.copyOf(devices);
  }
}
