package dev.weir.runtime.dump;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.dump.format.Provenance;
import dev.weir.runtime.cpu.CpuDriver;
import dev.weir.runtime.device.DeviceAssembly;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.BufferRange;
import dev.weir.trace.Space;
import dev.weir.trace.Tracer;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ProvenanceTrackerTest {
  private static final int ELEMENTS = 5_000;

  private final DeviceAssembly device = DeviceAssembly.open(new CpuDriver(), 0, new Tracer());
  private final ProvenanceTracker provenance = new ProvenanceTracker();

  @AfterEach
  void closeDevice() {
    device.owners.close(device.resources);
  }

  @Test
  void aDumpAfterAForgottenWriteIsNotTakenForWhatWasReadBeforeIt() {
    BufferAllocation table = allocate("table", ELEMENTS);
    BufferRange first = element(table, 0);
    BufferRange result = element(allocate("result", 1), 0);
    addCommand(List.of(first), result);
    for (int i = 0; i < ELEMENTS; i++) {
      addCommand(List.of(), element(table, i));
    }
    provenance.addDump(first, new Provenance.Input(1, "first"));

    assertThat(provenance.producerOf(result).inputs()).isEmpty();
  }

  private BufferAllocation allocate(String name, long elements) {
    return device.buffers.allocate(device.resources, Space.DEVICE, name, elements * Integer.BYTES);
  }

  private static BufferRange element(BufferAllocation allocation, long index) {
    return new BufferRange(allocation, INT32, index * Integer.BYTES, Integer.BYTES, "an element");
  }

  private void addCommand(List<BufferRange> reads, BufferRange write) {
    provenance.addCommand("command", List.of(), 0, null, reads, List.of(write));
  }
}
