package dev.weir.runtime.conformance;

import static dev.weir.tensor.DataType.BFLOAT16;
import static dev.weir.tensor.DataType.FLOAT16;
import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.UINT16;
import static dev.weir.tensor.DataType.UINT8;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.runtime.View;
import dev.weir.sanitizer.FindingKind;
import dev.weir.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What uploads, downloads, 16-bit scalars and views of another type must do on every driver. */
public abstract class TensorConformance extends SanitizedDevice {
  /** Stores the bits of its two 16-bit numbers, with an int between them to test their layout. */
  private static final Kernel HALF_BITS =
      Kernel.named("half_bits")
          .writes("out", INT32)
          .scalar("h", FLOAT16)
          .scalar("i", INT32)
          .scalar("b", BFLOAT16)
          .cpu(
              group -> {
                View out = group.buffer("out");
                out.setInt(0, Float.floatToFloat16(group.getFloat("h")) & 0xFFFF);
                out.setInt(1, group.getInt("i"));
                out.setInt(2, Float.floatToIntBits(group.getFloat("b")) >>> 16);
              })
          .opencl(
"""
kernel void half_bits(global int* out, ushort h, int i, ushort b) {
  out[0] = h, out[1] = i, out[2] = b;
}
""")
          .cuda(
"""
__global__ void half_bits(int* out, unsigned short h, int i, unsigned short b) {
  out[0] = h, out[1] = i, out[2] = b;
}
""")
          .build();

  @Test
  void aTensorOfSeveralChunksGoesToASliceAndBack() {
    int[] values = IntStream.range(0, 2_200_001).toArray();
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, values.length + 2);
    stream.fill(x, -1);

    stream.upload(Tensor.of(values), x.slice(1, values.length));
    Tensor all = stream.download(x);
    x.close();

    int[] back = new int[values.length + 2];
    all.copyTo(MemorySegment.ofArray(back));
    assertThat(Arrays.mismatch(back, 1, back.length - 1, values, 0, values.length)).isEqualTo(-1);
    assertThat(new int[] {back[0], back[back.length - 1]}).containsOnly(-1);
    assertThat(device.hostMemoryPool().statistics().liveBytes()).isZero();
  }

  @Test
  void anUploadTakesItsPlaceInTheStreamAndNoLongerNeedsItsTensor() {
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 2);
    var host = device.hostBuffer("host", INT32, 2);
    Hold hold = hold(stream);
    stream.fill(x, 9);
    try (Arena arena = Arena.ofConfined()) {
      stream.upload(Tensor.of(INT32, arena.allocateFrom(JAVA_INT, 1, 2)), x);
    }
    stream.upload(Tensor.of(new int[] {3, 4}), host);
    hold.release();

    assertThat(stream.download(x).toDoubleArray()).containsExactly(1, 2);
    assertThat(stream.download(host, 2, 1).shape()).containsExactly(2L, 1L);
    assertThat(host.toIntArray()).containsExactly(3, 4);
  }

  @Test
  void anEmptyTensorIsUploadedAndDownloaded() {
    Stream stream = device.stream("s");
    var none = device.buffer("none", FLOAT32, 0);

    stream.upload(Tensor.of(new float[0]), none);

    assertThat(stream.download(none, 0, 3).shape()).containsExactly(0L, 3L);
  }

  @Test
  void anUploadThatWaitsForStagingHidesNoRaceAndHoldsBoundedMemory() {
    Stream stream = device.stream("s");
    var flag = device.hostBuffer("flag", INT32, 1);
    var x = device.buffer("x", UINT8, 4 << 20);
    Tensor zeros = Tensor.of(UINT8, MemorySegment.ofArray(new byte[4 << 20]));

    stream.fill(flag, 1);
    for (int i = 0; i < 12; i++) {
      stream.upload(zeros, x);
    }
    var _ = flag.toIntArray();

    expectFindings(FindingKind.RACE);
    assertThat(device.hostMemoryPool().statistics().reservedBytes()).isLessThanOrEqualTo(42 << 20);
  }

  @Test
  void aDownloadOrdersTheHostAfterTheStream() {
    Stream stream = device.stream("s");
    var flag = device.hostBuffer("flag", INT32, 1);
    var x = device.buffer("x", INT32, 1);
    stream.fill(flag, 1);
    stream.fill(x, 2);

    assertThat(stream.download(x).toDoubleArray()).containsExactly(2);
    assertThat(flag.toIntArray()).containsExactly(1);
  }

  @Test
  void anotherStreamMustWaitForAnUpload() {
    var x = device.buffer("x", INT32, 1);
    device.stream("a").upload(Tensor.of(new int[] {1}), x);

    var _ = device.stream("b").download(x);

    expectFindings(FindingKind.RACE);
  }

  @Test
  void aDownloadThrowsTheStreamsFailureAndReturnsNoStaleData() {
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 1);
    stream.callback(
        "broken",
        () -> {
          throw new IllegalStateException("no luck");
        });
    stream.upload(Tensor.of(new int[] {1}), x);

    assertThatThrownBy(() -> stream.download(x))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("no luck");
    assertThat(device.hostMemoryPool().statistics().liveBytes()).isZero();
    expectFindings(FindingKind.KERNEL_FAULT);
  }

  @Test
  void aCaptureRefusesBothAndGoesOn() {
    Model model = device.model("m");
    Stream stream = model.stream("s");
    var x = device.buffer("x", INT32, 1);

    Graph graph =
        model.capture(
            "g",
            stream,
            () -> {
              assertThatThrownBy(() -> stream.upload(Tensor.of(new int[1]), x))
                  .hasMessageStartingWith("cannot upload a tensor on stream s while graph g");
              assertThatThrownBy(() -> stream.download(x))
                  .hasMessageStartingWith("cannot download a tensor on stream s while graph g");
              stream.fill(x, 5);
            });
    stream.replay(graph);

    assertThat(stream.download(x).toDoubleArray()).containsExactly(5);
  }

  @Test
  void sixteenBitScalarsAreRoundedOrPassedAsBitsAlsoInAGraph() {
    Model model = device.model("m");
    Stream stream = model.stream("s");
    var out = device.buffer("out", INT32, 3);

    stream.launch(HALF_BITS, Grid.of(1), out, -0.1f, 7, 0.1f);
    assertThat(stream.download(out).toDoubleArray()).containsExactly(0xAE66, 7, 0x3DCD);

    Runnable launch =
        () -> stream.launch(HALF_BITS, Grid.of(1), out, (short) 0x3C00, 8, (short) 0xC000);
    stream.replay(model.capture("g", stream, launch));
    assertThat(stream.download(out).toDoubleArray()).containsExactly(0x3C00, 8, 0xC000);
  }

  @Test
  void aViewOfAnotherTypeHasTheSameBytesAndOwnsNothing() {
    Stream stream = device.stream("s");
    var bytes = device.buffer("bytes", UINT8, 12);
    stream.fill(bytes, 1);
    var ints = bytes.slice(4, 8).as(INT32);

    stream.launch(Kernels.ADD, Grid.of(1), ints.slice(0, 1), ints.slice(1, 1), 2);
    stream.fill(bytes.slice(2, 2).as(FLOAT16), 1);
    ints.close();

    assertThat(stream.download(bytes.as(UINT16)).toDoubleArray())
        .containsExactly(0x0101, 0x3C00, 0x0101, 0x0101, 0x0103, 0x0101);
  }

  @Test
  void viewsOfTwoTypesRaceOnlyWhereTheirBytesOverlap() {
    var x = device.buffer("x", INT32, 4);
    Stream a = device.stream("a");
    Stream b = device.stream("b");

    a.fill(x.slice(0, 2), 1);
    b.fill(x.as(UINT16).slice(4, 4), 2);
    b.fill(x.as(UINT8).slice(7, 1), 3);

    expectFindings(FindingKind.RACE);
  }
}
