package dev.weir.runtime.timeline;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.cpu.CpuDriver;
import dev.weir.runtime.spi.Context;
import org.junit.jupiter.api.Test;

class StreamTimelineTest {
  @Test
  void aPointThatIsDoneKeepsNothingOfThoseWhoWaitForIt() {
    try (Context context = new CpuDriver().open(0)) {
      var leases = new QueuePool("cpu:0", context);
      var holder = new QueueLease.Holder("m");
      Timepoint ready = leases.lease(holder, "upload", StreamOptions.STANDARD).timeline().mark();
      StreamTimeline compute = leases.lease(holder, "compute", StreamOptions.STANDARD).timeline();
      for (int i = 0; i < 1_000; i++) {
        compute.waitForEvent(ready);
      }

      assertThat(ready.waiters).isEmpty();
    }
  }
}
