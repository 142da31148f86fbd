package dev.weir.runtime;

import static dev.weir.runtime.conformance.CallStacks.thisLine;
import static dev.weir.tensor.DataType.INT8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.Tracer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Other tests' garbage may be reported meanwhile, so only reports that name this file count. */
class LeakTest extends OnStrictDriver {
  private static final String HERE = "made at dev/weir/runtime/LeakTest.java:";

  private final Logger logger = Logger.getLogger("dev.weir.runtime");
  private final BlockingQueue<String> reports = new LinkedBlockingQueue<>();

  @BeforeEach
  void listen() {
    logger.setFilter(
        entry -> !(entry.getMessage().contains(HERE) && reports.add(entry.getMessage())));
  }

  @AfterEach
  void stopListening() {
    logger.setFilter(null);
  }

  @Test
  void aDroppedModelIsReportedWithWhatItHoldsAndItsDeviceStillReleasesIt()
      throws InterruptedException {
    int line = thisLine() + 1;
    device.model("lost").buffer("weights", INT8, MIB);

    assertThat(nextReport())
        .isEqualTo(
            "model lost, %s, was collected without being closed. Until device strict:0 is closed it keeps 0 streams, 0 graphs and:\n  1 MiB in 1 buffer (weights) of model lost, %s",
            HERE + line, HERE + line);
  }

  @Test
  void aDroppedDeviceIsReported() throws InterruptedException {
    int line = thisLine() + 1;
    Device.open("cpu:3", new Tracer()).stream("s");

    assertThat(nextReport()).startsWith("device cpu:3, " + HERE + line).contains("1 stream,");
  }

  @Test
  void aDroppedAllocationIsReportedButNothingFreedSlicedOrLeftToItsModel()
      throws InterruptedException {
    Stream inUse = device.model("dropped, but in use").stream("s");
    Model model = device.model("m");
    Stream stream = model.stream("s");
    model.buffer("owned", INT8, 1);
    stream.free(stream.allocate("freed", INT8, 1));
    var slice = stream.allocate("sliced", INT8, 2).slice(1, 1).slice(0, 1);
    try (Model closed = device.model("closed")) {
      closed.stream("s").allocate("gone", INT8, 1).close();
    }

    for (String name : new String[] {"first", "second"}) {
      int line = thisLine() + 1;
      stream.allocate(name, INT8, KIB);
      assertThat(nextReport())
          .isEqualTo(
              "buffer %s, %s, was collected without being freed. It keeps 1 KiB until model m is closed",
              name, HERE + line);
    }
    assertThat(reports).isEmpty();
    assertThat(inUse.query()).isTrue();
    assertThat(slice.name()).isEqualTo("sliced");
    model.close();
  }

  @Test
  void aDroppedAllocationThatAGraphUsesIsNotReported() throws InterruptedException {
    Model model = device.model("m");
    Stream stream = model.stream("s");
    var inputs = new ArrayDeque<>(List.of(stream.allocate("input", INT8, 1)));
    Graph graph = model.capture("g", stream, () -> stream.fill(inputs.remove(), 1));

    for (String name : new String[] {"first", "second"}) {
      stream.allocate(name, INT8, 1);
      assertThat(nextReport()).startsWith("buffer " + name + ",");
    }
    assertThat(reports).isEmpty();
    stream.replay(graph);
    model.close();
  }

  private String nextReport() throws InterruptedException {
    while (true) {
      System.gc();
      String report = reports.poll(100, MILLISECONDS);
      if (report != null) {
        return report;
      }
    }
  }
}
