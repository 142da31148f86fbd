package dev.weir.runtime.cpu;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.WorkGroup;
import dev.weir.runtime.driver.LocalMemoryFill;
import dev.weir.runtime.spi.Program;
import java.util.function.Consumer;

/** A kernel, its Java body, and the byte that fills each group's local memory. */
record CpuProgram(Kernel kernel, Consumer<WorkGroup> body, byte localFill)
    implements Program, LocalMemoryFill {
  static final long MAX_LOCAL_BYTES = 16 << 20;

  CpuProgram(Kernel kernel, Consumer<WorkGroup> body) {
    this(kernel, body, (byte) 0);
  }

  @Override
  public Program withLocalFill(byte value) {
    return new CpuProgram(kernel, body, value);
  }

  @Override
  public void check(Grid grid) {
    if (grid.localBytes() > MAX_LOCAL_BYTES) {
      throw new DeviceException(
          "%s asks for %s bytes of local memory, and the CPU gives a group at most %s"
              .formatted(kernel, grid.localBytes(), MAX_LOCAL_BYTES));
    }
  }

  @Override
  public void close() {}
}
