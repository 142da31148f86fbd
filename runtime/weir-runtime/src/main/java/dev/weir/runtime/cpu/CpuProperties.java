package dev.weir.runtime.cpu;

import dev.weir.runtime.DeviceProperties;
import dev.weir.tensor.DataType;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;

/** A CPU device's properties. A group is a loop on one thread, so its size has no limit. */
record CpuProperties(String description, OptionalLong totalMemoryBytes, OptionalLong maxLocalBytes)
    implements DeviceProperties {
  CpuProperties(String description) {
    this(
        description,
        OptionalLong.of(CpuMemory.machineBytes()),
        OptionalLong.of(CpuProgram.MAX_LOCAL_BYTES));
  }

  @Override
  public OptionalLong maxAllocationBytes() {
    return totalMemoryBytes;
  }

  /** The types that a view reads as numbers. It gives only the bits of a float8. */
  @Override
  public Set<DataType> supportedTypes() {
    Set<DataType> types = EnumSet.range(DataType.BOOL, DataType.UINT64);
    types.addAll(List.of(DataType.FLOAT16, DataType.BFLOAT16, DataType.FLOAT32, DataType.FLOAT64));
    return Collections.unmodifiableSet(types);
  }
}
