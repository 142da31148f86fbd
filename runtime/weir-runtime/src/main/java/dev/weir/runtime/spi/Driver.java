package dev.weir.runtime.spi;

import dev.weir.runtime.DeviceProperties;
import java.util.List;

/**
 * One family of devices, found by {@link java.util.ServiceLoader}.
 *
 * <p>A driver only moves bytes and runs commands. The runtime above it checks every argument, keeps
 * every object alive while work uses it, applies the default stream's rule, pools streams and
 * memory, and traces. The kit in {@code dev.weir.runtime.conformance} tests this package's
 * contract. A call that the device refuses throws {@link dev.weir.runtime.DeviceException}.
 */
public interface Driver {
  /** The name that selects it, such as {@code cpu}. */
  String name();

  /**
   * A description of each of its devices. If the driver cannot work on this machine, this throws
   * the reason.
   */
  List<String> devices();

  /**
   * The properties of one of {@link #devices}, which need not be open. Its limits must be those
   * that {@link Program#check} and {@link Context#allocate} enforce. By default, only the
   * description is known.
   */
  default DeviceProperties properties(int index) {
    record DescriptionOnly(String description) implements DeviceProperties {}
    return new DescriptionOnly(devices().get(index));
  }

  /** Opens one of {@link #devices}. */
  Context open(int index);
}
