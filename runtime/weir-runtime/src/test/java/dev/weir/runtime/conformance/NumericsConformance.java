package dev.weir.runtime.conformance;

import static dev.weir.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.DeviceProperties;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Stream;
import dev.weir.runtime.kernelcheck.NumericsContext;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.NonFiniteCause;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.ValueRange;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;

/** The tests of {@code --check-numerics}. A driver's test supplies a {@link MeasuredDriver}. */
public abstract class NumericsConformance extends SanitizedDevice {
  /** A driver under {@code WEIR_CHECK_NUMERICS}. */
  public record MeasuredDriver(Driver driver) implements Driver {
    @Override
    public String name() {
      return driver.name();
    }

    @Override
    public List<String> devices() {
      return driver.devices();
    }

    @Override
    public DeviceProperties properties(int index) {
      return driver.properties(index);
    }

    @Override
    public Context open(int index) {
      return new NumericsContext(driver.open(index));
    }
  }

  private static final Grid ONE = Grid.of(1);
  private static final Kernel LOG = kernel("logarithm", "log(x)", Math::log);
  private static final Kernel EXP = kernel("exponential", "exp(x)", Math::exp);
  private static final Kernel ZERO = kernel("times_zero", "x * 0.0f", x -> x * 0);

  /** A kernel that maps the first two elements of its input. */
  private static Kernel kernel(String name, String expression, DoubleUnaryOperator function) {
    String body =
        "{ for (int i = 0; i < 2; i++) { float x = in[i]; out[i] = " + expression + "; }}";
    return Kernel.named(name)
        .reads("in", FLOAT32)
        .writes("out", FLOAT32)
        .cpu(
            group -> {
              for (int i = 0; i < 2; i++) {
                double result = function.applyAsDouble(group.buffer("in").getFloat(i));
                group.buffer("out").setFloat(i, (float) result);
              }
            })
        .opencl("kernel void " + name + "(global const float* in, global float* out) " + body)
        .cuda("__global__ void " + name + "(const float* in, float* out) " + body)
        .build();
  }

  private Buffer filled(Stream stream, float... values) {
    Buffer buffer = device.buffer("x", FLOAT32, values.length);
    for (int i = 0; i < values.length; i++) {
      stream.fill(buffer.slice(i, 1), values[i]);
    }
    return buffer;
  }

  private Buffer apply(Stream stream, Kernel kernel, Buffer input) {
    Buffer output = filled(stream, 0, 0);
    stream.launch(kernel, ONE, input, output);
    return output;
  }

  private NonFiniteCause firstCause() {
    device.synchronize();
    return List.copyOf(events).stream()
        .filter(TraceEvent.NonFinite.class::isInstance)
        .map(event -> ((TraceEvent.NonFinite) event).causes().getFirst())
        .findFirst()
        .orElseThrow();
  }

  @Test
  void onlyTheKernelThatMadeANanIsBlamedWithItsLineAndItsInputsRange() {
    expectFindings(FindingKind.NON_FINITE);
    Stream stream = device.stream("s");
    for (int step = 0; step < 3; step++) {
      Buffer copy = filled(stream, 0, 0);
      stream.copy(apply(stream, EXP, apply(stream, LOG, filled(stream, 3, -2))), copy);
      apply(stream, ZERO, copy);
    }

    NonFiniteCause cause = firstCause();
    assertThat(cause.call().name()).isEqualTo("logarithm");
    assertThat(cause.call().site()).isNotEmpty();
    assertThat(cause.call().inputs())
        .containsExactly(new ValueRange("in", "float32", List.of(2L), -2, 3));
  }

  @Test
  void anOverflowThatBecomesANanIsOneFindingAndAnotherCauseIsASecond() {
    expectFindings(FindingKind.NON_FINITE, FindingKind.NON_FINITE);
    Stream stream = device.stream("s");
    apply(stream, ZERO, apply(stream, EXP, filled(stream, 1, 200)));
    apply(stream, LOG, filled(stream, 1, -1));

    assertThat(firstCause().call().name()).isEqualTo("exponential");
  }

  @Test
  void aMaskIsNoFaultIfALaterKernelAbsorbsIt() {
    Stream stream = device.stream("s");
    apply(stream, EXP, filled(stream, 0, Float.NEGATIVE_INFINITY));
    Buffer weights = apply(stream, EXP, apply(stream, LOG, filled(stream, 1, 0)));

    assertThat(download(stream, weights).toFloatArray()).containsExactly(1, 0);
  }

  @Test
  void aNegativeInfinityThatNothingAbsorbsIsAFault() {
    expectFindings(FindingKind.NON_FINITE);
    Stream stream = device.stream("s");
    apply(stream, LOG, filled(stream, 5, 0));

    assertThat(firstCause().call().outputs().getFirst().min()).isNegative().isInfinite();
  }

  @Test
  void aNanInTheDataIsReportedAsSuchAndOneInPaddingIsNot() {
    expectFindings(FindingKind.NON_FINITE);
    Stream stream = device.stream("s");
    stream.launch(ZERO, ONE, filled(stream, 1, 2, Float.NaN), filled(stream, 0, 0, Float.NaN));
    apply(stream, EXP, filled(stream, 1, Float.NaN));

    NonFiniteCause cause = firstCause();
    assertThat(cause.call().name()).isEqualTo("exponential");
    assertThat(cause.sources())
        .extracting(NonFiniteCause::kind)
        .containsExactly(NonFiniteCause.Kind.EXTERNAL);
  }

  @Test
  void aHeldStreamDelaysNeitherTheHostNorAnotherStreamAndNoRaceIsHidden() {
    expectFindings(FindingKind.RACE);
    device.load(EXP);
    Stream held = device.stream("held");
    Stream free = device.stream("free");
    Buffer x = filled(free, 0, 0);
    Buffer y = apply(free, EXP, x);
    free.synchronize();
    Hold hold = hold(held);
    held.launch(EXP, ONE, x, y);
    free.launch(EXP, ONE, x, y);
    free.synchronize();
    hold.release();

    assertThat(List.copyOf(events)).hasAtLeastOneElementOfType(TraceEvent.Checked.class);
  }
}
