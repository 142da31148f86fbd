package dev.weir.runtime;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.dump.format.Provenance.Input;
import java.util.List;
import org.junit.jupiter.api.Test;

class LineageTest extends OnCpu {
  private final Lineage lineage = new Lineage();

  @Test
  void aDumpAfterAForgottenWriteIsNotTakenForWhatWasReadBeforeIt() {
    DeviceBuffer table = device.buffer("table", INT32, 5_000);
    DeviceBuffer first = table.slice(0, 1);
    DeviceBuffer result = device.buffer("result", INT32, 1);
    note(List.of(first), result);
    for (int i = 0; i < table.length(); i++) {
      note(List.of(), table.slice(i, 1));
    }
    lineage.dumped(first, new Input(1, "first"));

    assertThat(lineage.producerOf(result).inputs()).isEmpty();
  }

  private void note(List<Buffer> reads, Buffer write) {
    lineage.note("command", List.of(), 0, null, reads, List.of(write));
  }
}
