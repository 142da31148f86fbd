package dev.weir.runtime.timeline;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.cpu.CpuDriver;
import dev.weir.runtime.driver.ContextExtensions;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.trace.Tracer;
import org.junit.jupiter.api.Test;

class StreamTimelineTest {
  @Test
  void aPointThatIsDoneKeepsNothingOfThoseWhoWaitForIt() {
    try (Context context = new CpuDriver().open(0)) {
      var queues = new QueuePool("cpu:0", context);
      var holder = new QueueLease.Holder("m");
      Timepoint ready = queues.lease(holder, "upload", StreamOptions.STANDARD).timeline().mark();
      StreamTimeline compute = queues.lease(holder, "compute", StreamOptions.STANDARD).timeline();
      TraceEmitter untraced = new DeviceTracer(new Tracer(), 0, ContextExtensions.NONE, true).off();
      for (int i = 0; i < 1_000; i++) {
        compute.waitForEvent(ready, true, untraced);
      }

      assertThat(ready.waiters).isEmpty();
    }
  }
}
