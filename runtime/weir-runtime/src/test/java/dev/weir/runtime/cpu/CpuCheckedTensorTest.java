package dev.weir.runtime.cpu;

import static dev.weir.tensor.DataType.FLOAT16;
import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.UINT8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Stream;
import dev.weir.runtime.conformance.CheckedDriver;
import dev.weir.runtime.conformance.TensorConformance;
import dev.weir.runtime.spi.Driver;
import org.junit.jupiter.api.Test;

class CpuCheckedTensorTest extends TensorConformance {
  @Override
  protected Driver driver() {
    return new CheckedDriver(new CpuDriver());
  }

  @Test
  void overlappingArgumentsOfTwoTypesStayAligned() {
    Kernel widen =
        Kernel.named("widen")
            .reads("bytes", UINT8)
            .writes("word", INT32)
            .cpu(group -> group.buffer("word").setInt(0, group.buffer("bytes").getByte(0)))
            .build();
    Stream stream = device.stream("s");
    var x = device.buffer("x", UINT8, 8);
    stream.fill(x, 5);

    stream.launch(widen, Grid.of(1), x.slice(1, 7), x.slice(4, 4).as(INT32));

    assertThat(stream.download(x.as(INT32)).toDoubleArray()).containsExactly(0x05050505, 5);
  }

  @Test
  void anInfiniteSixteenBitScalarExcusesAnInfiniteOutput() {
    Kernel mask =
        Kernel.named("mask")
            .writes("x", FLOAT32)
            .scalar("value", FLOAT16)
            .cpu(group -> group.buffer("x").setFloat(0, group.getFloat("value")))
            .build();
    Stream stream = device.stream("s");
    var x = device.buffer("x", FLOAT32, 1);

    stream.launch(mask, Grid.of(1), x, Float.NEGATIVE_INFINITY);

    assertThat(stream.download(x).toDoubleArray()).containsExactly(Double.NEGATIVE_INFINITY);
  }
}
