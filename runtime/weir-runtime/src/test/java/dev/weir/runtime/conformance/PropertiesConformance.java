package dev.weir.runtime.conformance;

import static dev.weir.tensor.DataType.COMPLEX64;
import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.INT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.DeviceProperties;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Stream;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A device's properties, and that the limits which it states are the ones that it enforces. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
public abstract class PropertiesConformance extends SanitizedDevice {
  @Test
  void theyDescribeTheDeviceEvenAfterItsClose() {
    device.close();
    DeviceProperties properties = device.properties();

    assertThat(properties.description()).isEqualTo(driver().devices().getFirst());
    assertThat(properties.maxAllocationBytes().orElse(1))
        .isBetween(1L, properties.totalMemoryBytes().orElse(Long.MAX_VALUE));
    assertThat(properties.maxGroupSizes().size()).isIn(0, 3);
    assertThat(properties.supportedTypes()).doesNotContain(COMPLEX64);
    if (!properties.supportedTypes().isEmpty()) {
      assertThat(properties.supportedTypes()).contains(INT32, FLOAT32);
    }
  }

  @Test
  void aBufferBeyondTheMemoryIsRefused() {
    DeviceProperties properties = device.properties();
    assumeTrue(properties.totalMemoryBytes().isPresent(), "the device's memory is not known");
    long limit = properties.maxAllocationBytes().orElse(properties.totalMemoryBytes().getAsLong());

    assertThatThrownBy(() -> device.buffer("huge", INT8, limit + 1))
        .isInstanceOf(DeviceException.class);
  }

  @Test
  void localMemoryIsGrantedUpToTheLimit() {
    long limit = device.properties().maxLocalBytes().orElse(1_024);
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 2);
    Grid grid = Grid.of(2).inGroupsOf(2);
    stream.fill(x, 0);
    stream.fill(x.slice(0, 1), 7);

    stream.launch(Kernels.REVERSE_GROUPS, grid.withLocalBytes(limit), x);

    assertThat(download(stream, x).toIntArray()).containsExactly(0, 7);
    if (device.properties().maxLocalBytes().isPresent()) {
      assertThatThrownBy(
              () -> stream.launch(Kernels.REVERSE_GROUPS, grid.withLocalBytes(limit + 1), x))
          .isInstanceOf(DeviceException.class)
          .hasMessageContaining("local memory");
    }
  }

  @Test
  void aGroupIsGrantedUpToTheLimits() {
    DeviceProperties properties = device.properties();
    List<Long> sizes = properties.maxGroupSizes();
    long items = properties.maxGroupItems().orElse(8_192);
    long width = sizes.isEmpty() ? items : Math.min(items, sizes.getFirst());
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, width);
    var y = device.buffer("y", INT32, width);
    stream.fill(x, 1);

    stream.launch(Kernels.ADD, oneGroup(width), x, y, 2);

    assertThat(download(stream, y).toIntArray()).containsOnly(3);
    var tooLarge = new ArrayList<Grid>();
    if (properties.maxGroupItems().isPresent()) {
      tooLarge.add(oneGroup(items / 2 + 1, 2));
    }
    for (int axis = 0; axis < sizes.size(); axis++) {
      long[] group = {1, 1, 1};
      group[axis] = sizes.get(axis) + 1;
      tooLarge.add(oneGroup(group));
    }
    for (Grid grid : tooLarge) {
      assertThatThrownBy(() -> stream.launch(Kernels.ADD, grid, x, y, 2))
          .isInstanceOf(DeviceException.class)
          .hasMessageContaining("a group has at most");
    }
  }

  private static Grid oneGroup(long... size) {
    return Grid.of(size).inGroupsOf(size);
  }
}
