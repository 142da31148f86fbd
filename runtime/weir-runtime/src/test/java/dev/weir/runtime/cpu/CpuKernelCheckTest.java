package dev.weir.runtime.cpu;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Stream;
import dev.weir.runtime.View;
import dev.weir.runtime.conformance.CheckedDriver;
import dev.weir.runtime.conformance.KernelCheckConformance;
import dev.weir.runtime.spi.Driver;
import org.junit.jupiter.api.Test;

class CpuKernelCheckTest extends KernelCheckConformance {
  @Override
  protected Driver driver() {
    return new CheckedDriver(new CpuDriver());
  }

  @Test
  void everyGroupStartsWithPoisonedLocalMemory() {
    Kernel peek =
        Kernel.named("peek")
            .writes("seen", INT32)
            .cpu(
                group -> {
                  View local = group.local(INT32);
                  group.buffer("seen").setInt(group.index(0), local.getInt(1));
                  local.setInt(1, 5);
                })
            .build();
    Stream stream = device.stream("s");
    var seen = device.buffer("seen", INT32, 64);
    stream.launch(peek, Grid.of(64).inGroupsOf(1).withLocalBytes(8), seen);

    assertThat(download(stream, seen).toIntArray()).containsOnly(-1);
  }
}
