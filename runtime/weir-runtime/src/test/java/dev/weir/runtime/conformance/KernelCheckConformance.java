package dev.weir.runtime.conformance;

import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Stream;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.TraceEvent;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The tests of {@link DriverConformance} under kernel check, and tests of kernel check itself. A
 * driver's test supplies a {@link CheckedDriver}.
 */
public abstract class KernelCheckConformance extends DriverConformance {
  private static final Grid ONE = Grid.of(1);

  private static final Kernel POKE =
      Kernel.named("poke")
          .writes("x", INT32)
          .scalar("at", INT32)
          .cpu(group -> group.buffer("x").setInt(group.getInt("at"), 7))
          .opencl("kernel void poke(global int* x, int at) { x[at] = 7; }")
          .cuda("__global__ void poke(int* x, int at) { x[at] = 7; }")
          .build();

  private static final Kernel LIAR =
      Kernel.named("liar")
          .reads("in", INT32)
          .cpu(group -> group.buffer("in").setInt(1, 7))
          .opencl("kernel void liar(global int* in) { in[1] = 7; }")
          .cuda("__global__ void liar(int* in) { in[1] = 7; }")
          .build();

  private static final Kernel DIVIDE =
      Kernel.named("divide")
          .reads("in", FLOAT32)
          .writes("out", FLOAT32)
          .scalar("by", FLOAT32)
          .cpu(
              group ->
                  group
                      .buffer("out")
                      .setFloat(1, group.buffer("in").getFloat(1) / group.getFloat("by")))
          .opencl(
              "kernel void divide(global const float* in, global float* out, float by) { out[1] = in[1] / by; }")
          .cuda(
              "__global__ void divide(const float* in, float* out, float by) { out[1] = in[1] / by; }")
          .build();

  @ParameterizedTest
  @ValueSource(ints = {3, -1, 1_000})
  void aWriteOutsideASliceIsNamedAndHarmsNoNeighbour(int at) {
    expectFindings(FindingKind.OUT_OF_BOUNDS);
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 2_000);
    stream.fill(x, 0);
    stream.launch(POKE, ONE, x.slice(5, 3), at);

    assertThatThrownBy(stream::synchronize)
        .hasMessageContainingAll(
            "kernel `poke`, launched at",
            "index " + at + " ",
            "outside argument `x` (buffer x), which has 3 elements");
    assertThat(download(device.stream("other"), x).toIntArray()).containsOnly(0);
  }

  @Test
  void aWriteToAReadOnlyParameterIsNamedAndUndone() {
    expectFindings(FindingKind.READ_ONLY_WRITE);
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 2);
    stream.fill(x, 0);
    stream.launch(LIAR, ONE, x);

    assertThatThrownBy(stream::synchronize)
        .hasMessageContaining("argument `in` (buffer x) is written, but that is read-only");
    assertThat(download(device.stream("other"), x).toIntArray()).containsOnly(0);
  }

  @Test
  void onlyTheFirstKernelToMakeAnInfinityIsBlamedAndTheProgramGoesOn() {
    expectFindings(FindingKind.UNINITIALIZED_READ, FindingKind.NON_FINITE);
    Stream stream = device.stream("s");
    var x = device.buffer("x", FLOAT32, 2);
    var y = device.buffer("y", FLOAT32, 2);
    var z = device.buffer("z", FLOAT32, 2);
    stream.launch(DIVIDE, ONE, x, y, 1f);
    stream.fill(x.slice(1, 1), -1);
    stream.launch(DIVIDE, ONE, x, z, Float.NaN);
    stream.launch(DIVIDE, ONE, x, y, 0f);
    stream.launch(DIVIDE, ONE, y, z, 2f);

    assertThat(download(stream, z).toFloatArray()[1]).isEqualTo(Float.NEGATIVE_INFINITY);
    assertThat(List.copyOf(events))
        .filteredOn(TraceEvent.Report.class::isInstance)
        .singleElement()
        .asString()
        .contains("index 1 of argument `out` (buffer y) becomes -Infinity");
  }

  @Test
  void whatAKernelMakesOfUnwrittenPaddingIsNotBlamedOnIt() {
    Kernel negate =
        Kernel.named("negate")
            .updates("x", FLOAT32)
            .cpu(group -> group.buffer("x").setFloat(1, -group.buffer("x").getFloat(1)))
            .opencl("kernel void negate(global float* x) { x[1] = -x[1]; }")
            .cuda("__global__ void negate(float* x) { x[1] = -x[1]; }")
            .build();
    Stream stream = device.stream("s");
    var x = device.buffer("x", FLOAT32, 2);
    stream.fill(x.slice(0, 1), 0);
    stream.launch(negate, ONE, x);

    assertThat(download(stream, x).toFloatArray()[1]).isNaN();
  }

  @Test
  void freshMemoryIsPoisonedAlsoWhenItIsReused() {
    expectFindings(FindingKind.UNINITIALIZED_READ, FindingKind.UNINITIALIZED_READ);
    Stream stream = device.stream("s");
    for (int i = 0; i < 2; i++) {
      var x = stream.allocate("x", FLOAT32, 4);
      assertThat(download(stream, x).toFloatArray()[3]).isNaN();
      stream.fill(x, 1);
      stream.free(x);
    }

    assertThat(device.hostBuffer("host", INT32, 4).toIntArray()).containsOnly(-1);
  }

  @Test
  void kernelsRunOneAtATimeAndThatHidesNoRace() {
    expectFindings(FindingKind.RACE);
    var x = device.buffer("x", INT32, 1);
    List<Stream> streams = List.of(device.stream("a"), device.stream("b"));
    for (int i = 0; i < 40; i++) {
      streams.get(i % 2).launch(POKE, ONE, x, 0);
    }
    device.synchronize();

    List<TraceEvent> runs =
        List.copyOf(events).stream()
            .filter(
                event ->
                    event instanceof TraceEvent.KernelStart
                        || event instanceof TraceEvent.KernelFinish)
            .toList();
    assertThat(runs).hasSize(80);
    for (int i = 0; i < runs.size(); i += 2) {
      assertThat(runs.get(i)).isInstanceOf(TraceEvent.KernelStart.class);
      assertThat(runs.get(i + 1)).isInstanceOf(TraceEvent.KernelFinish.class);
    }
  }
}
