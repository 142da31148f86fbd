package dev.weir.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.JsonWriter;
import dev.weir.runtime.DeviceProperties;
import dev.weir.tensor.DataType;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.Test;

class DevicePropertiesFormatTest {
  private record Known(
      String description,
      OptionalLong totalMemoryBytes,
      OptionalLong maxAllocationBytes,
      OptionalLong maxGroupItems,
      List<Long> maxGroupSizes,
      OptionalLong maxLocalBytes,
      Set<DataType> supportedTypes)
      implements DeviceProperties {}

  @Test
  void everyKnownPropertyIsShown() {
    var properties =
        new Known(
            "a GPU",
            OptionalLong.of(8L << 30),
            OptionalLong.of(2L << 30),
            OptionalLong.of(256),
            List.of(256L, 256L, 64L),
            OptionalLong.of(48 << 10),
            Set.of(DataType.FLOAT32, DataType.INT8));

    assertThat(DevicePropertiesFormat.lines(properties))
        .containsExactly(
            "memory 8 GiB, largest buffer 2 GiB, largest group 256 items, group axes 256 x 256 x 64, local memory 48 KiB",
            "types int8 float32");
    assertThat(json(properties))
        .isEqualTo(
            "{\"total_memory_bytes\":8589934592,\"max_allocation_bytes\":2147483648,\"max_group_items\":256,"
                + "\"max_group_sizes\":[256,256,64],\"max_local_bytes\":49152,\"supported_types\":[\"int8\",\"float32\"]}");
  }

  @Test
  void whatIsNotKnownIsLeftOut() {
    DeviceProperties properties = () -> "an NPU";

    assertThat(DevicePropertiesFormat.lines(properties)).isEmpty();
    assertThat(json(properties)).isEqualTo("{}");
  }

  private static String json(DeviceProperties properties) {
    var device = new JsonWriter.Members();
    DevicePropertiesFormat.addTo(device, properties);
    return new String(JsonWriter.line(device), UTF_8).strip();
  }
}
