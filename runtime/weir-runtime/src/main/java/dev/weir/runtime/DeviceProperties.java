package dev.weir.runtime;

import dev.weir.tensor.DataType;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;

/**
 * What a device is, and its limits. They never change, any thread may read them, and no method
 * blocks.
 *
 * {@snippet :
 * DeviceProperties limits = device.properties();
 * long groupItems = Math.min(256, limits.maxGroupItems().orElse(256));
 * boolean half = limits.supportedTypes().contains(DataType.FLOAT16);
 * }
 *
 * <p>A value is empty if the device states no such limit, or its driver cannot learn it. A launch
 * or an allocation beyond a limit throws {@link DeviceException}. One within the limits can still
 * be refused: a kernel may need many registers or declare local memory of its own, and memory may
 * be in use.
 *
 * <p>A driver implements this, and overrides what it knows. A later release may add methods, which
 * are empty by default.
 */
public interface DeviceProperties {
  /** What {@link Device#drivers} says about the device, such as its product's name. */
  String description();

  /** The size of the device's memory, whether or not it is in use. */
  default OptionalLong totalMemoryBytes() {
    return OptionalLong.empty();
  }

  /** The size of the largest buffer. */
  default OptionalLong maxAllocationBytes() {
    return OptionalLong.empty();
  }

  /**
   * The most work-items in a group: the limit on the product of {@link Grid#inGroupsOf}'s sizes.
   */
  default OptionalLong maxGroupItems() {
    return OptionalLong.empty();
  }

  /** The largest size of a group along each of the three axes, or an empty list. */
  default List<Long> maxGroupSizes() {
    return List.of();
  }

  /** The most local memory for a group: the limit on {@link Grid#withLocalBytes}. */
  default OptionalLong maxLocalBytes() {
    return OptionalLong.empty();
  }

  /**
   * The types that a kernel can compute with, or an empty set if the driver cannot learn them. On
   * every device, a buffer can hold, copy and pass to a kernel any type that is not complex.
   */
  default Set<DataType> supportedTypes() {
    return Set.of();
  }
}
