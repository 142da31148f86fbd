package dev.weir.cli;

import dev.weir.base.json.JsonWriter.Members;
import dev.weir.base.text.Units;
import dev.weir.runtime.DeviceProperties;
import dev.weir.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Formats a device's properties for {@code weir devices}. What is not known is left out. */
final class DevicePropertiesFormat {
  private DevicePropertiesFormat() {}

  /** A line for the limits and a line for the types. */
  static List<String> lines(DeviceProperties properties) {
    var limits = new ArrayList<String>();
    properties.totalMemoryBytes().ifPresent(bytes -> limits.add("memory " + Units.size(bytes)));
    properties
        .maxAllocationBytes()
        .ifPresent(bytes -> limits.add("largest buffer " + Units.size(bytes)));
    properties
        .maxGroupItems()
        .ifPresent(items -> limits.add("largest group " + Units.count(items, "item")));
    if (!properties.maxGroupSizes().isEmpty()) {
      limits.add(
          properties.maxGroupSizes().stream()
              .map(String::valueOf)
              .collect(Collectors.joining(" x ", "group axes ", "")));
    }
    properties.maxLocalBytes().ifPresent(bytes -> limits.add("local memory " + Units.size(bytes)));

    var lines = new ArrayList<String>();
    if (!limits.isEmpty()) {
      lines.add(String.join(", ", limits));
    }
    if (!properties.supportedTypes().isEmpty()) {
      lines.add("types " + String.join(" ", typeNames(properties)));
    }
    return lines;
  }

  /** Adds them to a device's JSON object. */
  static void addTo(Members device, DeviceProperties properties) {
    properties.totalMemoryBytes().ifPresent(bytes -> device.put("total_memory_bytes", bytes));
    properties.maxAllocationBytes().ifPresent(bytes -> device.put("max_allocation_bytes", bytes));
    properties.maxGroupItems().ifPresent(items -> device.put("max_group_items", items));
    if (!properties.maxGroupSizes().isEmpty()) {
      device.put("max_group_sizes", properties.maxGroupSizes());
    }
    properties.maxLocalBytes().ifPresent(bytes -> device.put("max_local_bytes", bytes));
    if (!properties.supportedTypes().isEmpty()) {
      device.put("supported_types", typeNames(properties));
    }
  }

  private static List<String> typeNames(DeviceProperties properties) {
    return properties.supportedTypes().stream().sorted().map(DataType::toString).toList();
  }
}
