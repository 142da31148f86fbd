package dev.weir.runtime;

import static dev.weir.runtime.command.KernelBinding.LAUNCHES_WITH_CALL_SITE;
import static dev.weir.runtime.conformance.CallStacks.thisLine;
import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.weir.trace.Tracer;
import java.lang.management.ManagementFactory;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The runtime with no trace listener. */
class UntracedTest {
  private static final Grid ONE = Grid.of(1);

  @AutoClose private final Device device = Device.open("cpu", new Tracer());
  private final Stream stream = device.stream("s");
  private final Buffer x = device.buffer("x", INT32, 1);

  @Test
  void anEarlyFailureNamesItsLine() {
    int line = thisLine() + 1;
    stream.launch(ADD, Grid.of(2), x, x, 1);

    assertThatThrownBy(stream::synchronize)
        .hasMessageContaining("launched at dev/weir/runtime/UntracedTest.java:" + line + ",");
  }

  @Test
  void aLateFailureNamesTheLinesOfTheEarlyLaunches() {
    int line = thisLine() + 2;
    for (int i = 0; i <= LAUNCHES_WITH_CALL_SITE; i++) {
      stream.launch(ADD, Grid.of(i < LAUNCHES_WITH_CALL_SITE ? 1 : 2), x, x, 1);
    }

    assertThatThrownBy(stream::synchronize)
        .hasMessageContaining(
            "first 1000 launches were at dev/weir/runtime/UntracedTest.java:" + line + " ");
  }

  @Test
  void aLaunchLeavesTheCallersArgumentArrayAlone() {
    Object[] arguments = {x, x, 1};
    stream.launch(ADD, ONE, arguments);

    assertThat(arguments).containsExactly(x, x, 1);
  }

  /**
   * Only the command itself is allocated: two argument arrays, a list over one, and the driver's
   * closure and queue entry. The smallest object that tracing builds, an Origin, would exceed the
   * bound.
   */
  @Test
  void aLaunchAllocatesOnlyItsCommand() {
    var release = new Semaphore(0);
    stream.callback("hold", release::acquireUninterruptibly);
    int count = 4_000;
    try {
      allocatedBy(25_000);
      assertThat(allocatedBy(count) / count).isLessThan(160 + 32);
    } finally {
      release.release();
    }
  }

  private long allocatedBy(int launches) {
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();
    for (int i = 0; i < launches; i++) {
      stream.launch(ADD, ONE, x, x, 1);
    }
    return threads.getCurrentThreadAllocatedBytes() - before;
  }
}
