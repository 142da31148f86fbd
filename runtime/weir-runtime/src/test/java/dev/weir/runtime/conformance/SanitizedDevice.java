package dev.weir.runtime.conformance;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.Device;
import dev.weir.runtime.HostBuffer;
import dev.weir.runtime.Stream;
import dev.weir.runtime.spi.Driver;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test a device, and fails the test on any finding, or leak, that it did not expect. */
public abstract class SanitizedDevice {
  /** Blocks a stream's later commands until it is released. */
  public static final class Hold {
    private final CountDownLatch reached = new CountDownLatch(1);
    private final CountDownLatch released = new CountDownLatch(1);

    public void release() {
      released.countDown();
    }
  }

  protected final Tracer tracer = new Tracer();
  protected final List<TraceEvent> events = Collections.synchronizedList(new ArrayList<>());
  protected Device device;

  private final Sanitizer sanitizer = new Sanitizer();
  private final List<Hold> holds = new ArrayList<>();
  private List<FindingKind> expected = List.of();

  protected abstract Driver driver();

  @BeforeEach
  final void openDevice() {
    tracer.subscribe("sanitizer", TraceEvent.class, sanitizer);
    tracer.subscribe("events", TraceEvent.class, events::add);
    device = Device.open(driver(), 0, tracer);
  }

  @AfterEach
  final void closeDevice() {
    if (device == null) {
      return;
    }
    holds.forEach(Hold::release);
    device.close();
    tracer.emit(new TraceEvent.Exit(Origin.NONE));
    List<Finding> findings = sanitizer.finish().findings();
    assertThat(findings)
        .as("%s", findings)
        .extracting(Finding::kind)
        .containsExactlyElementsOf(expected);
    afterClose();
  }

  /** Loading a kernel may wait for all of a device's work, and so must come before a hold. */
  protected final void loadBeforeAnyHold() {
    device.load(Kernels.ADD);
  }

  /** For further checks once the device is closed. */
  protected void afterClose() {}

  protected final void expectFindings(FindingKind... kinds) {
    expected = List.of(kinds);
  }

  /** Returns once the stream, which must not be waiting for anything, has reached the hold. */
  protected final Hold hold(Stream stream) {
    var hold = new Hold();
    holds.add(hold);
    stream.callback(
        "hold",
        () -> {
          hold.reached.countDown();
          await(hold.released);
        });
    await(hold.reached);
    return hold;
  }

  protected final HostBuffer download(Stream stream, Buffer buffer) {
    HostBuffer host = device.hostBuffer("result", buffer.type(), buffer.length());
    stream.copy(buffer, host);
    stream.synchronize();
    return host;
  }

  protected static void await(CountDownLatch latch) {
    try {
      assertThat(latch.await(30, SECONDS)).as("the latch opened in time").isTrue();
    } catch (InterruptedException interrupted) {
      throw new AssertionError(interrupted);
    }
  }
}
