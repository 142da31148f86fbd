package dev.weir.opencl;

import dev.weir.runtime.DeviceProperties;
import dev.weir.tensor.DataType;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;

/**
 * An OpenCL device's properties, from the same queries that its launches and buffers are held to.
 */
record ClProperties(
    String description,
    OptionalLong totalMemoryBytes,
    OptionalLong maxAllocationBytes,
    OptionalLong maxGroupItems,
    List<Long> maxGroupSizes,
    OptionalLong maxLocalBytes,
    Set<DataType> supportedTypes)
    implements DeviceProperties {
  static ClProperties of(ClDevice device) {
    return new ClProperties(
        device.describe(),
        OptionalLong.of(device.globalBytes()),
        OptionalLong.of(device.largestAllocation()),
        OptionalLong.of(device.largestGroup()),
        Arrays.stream(device.largestGroupSizes()).limit(GroupLimits.AXES).boxed().toList(),
        OptionalLong.of(device.localBytes()),
        typesOf(device.isFullProfile(), device.extensions()));
  }

  static Set<DataType> typesOf(boolean fullProfile, List<String> extensions) {
    Set<DataType> types = EnumSet.range(DataType.BOOL, DataType.UINT32);
    types.add(DataType.FLOAT32);
    if (fullProfile || extensions.contains("cles_khr_int64")) {
      types.addAll(List.of(DataType.INT64, DataType.UINT64));
    }
    if (extensions.contains("cl_khr_fp16")) {
      types.add(DataType.FLOAT16);
    }
    if (extensions.contains("cl_khr_fp64")) {
      types.add(DataType.FLOAT64);
    }
    return Collections.unmodifiableSet(types);
  }
}
