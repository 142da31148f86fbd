package dev.weir.cuda;

import dev.weir.runtime.DeviceProperties;
import dev.weir.tensor.DataType;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;

/** A GPU's properties. CUDA states no limit on one allocation. */
record CudaProperties(
    String description,
    OptionalLong totalMemoryBytes,
    OptionalLong maxGroupItems,
    List<Long> maxGroupSizes,
    OptionalLong maxLocalBytes,
    Set<DataType> supportedTypes)
    implements DeviceProperties {
  // The first compute capability that has instructions for each type.
  private static final int FIRST_WITH_FLOAT16 = 53;
  private static final int FIRST_WITH_BFLOAT16 = 80;
  private static final int FIRST_WITH_FLOAT8 = 89;

  static CudaProperties of(String description, CudaDevice device) {
    return new CudaProperties(
        description,
        OptionalLong.of(device.totalBytes()),
        OptionalLong.of(device.attribute(CudaConstants.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)),
        Arrays.stream(device.maxBlockSize()).asLongStream().boxed().toList(),
        OptionalLong.of(device.maxSharedBytes()),
        typesOf(device.architecture()));
  }

  static Set<DataType> typesOf(int architecture) {
    Set<DataType> types = EnumSet.range(DataType.BOOL, DataType.UINT64);
    types.addAll(List.of(DataType.FLOAT32, DataType.FLOAT64));
    if (architecture >= FIRST_WITH_FLOAT16) {
      types.add(DataType.FLOAT16);
    }
    if (architecture >= FIRST_WITH_BFLOAT16) {
      types.add(DataType.BFLOAT16);
    }
    if (architecture >= FIRST_WITH_FLOAT8) {
      types.addAll(List.of(DataType.FLOAT8_E4M3FN, DataType.FLOAT8_E5M2));
    }
    return Collections.unmodifiableSet(types);
  }
}
