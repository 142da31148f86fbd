package dev.weir.runtime.stream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.cpu.CpuDriver;
import dev.weir.runtime.spi.Context;
import org.junit.jupiter.api.Test;

class ProgressTest {
  @Test
  void aPointThatIsDoneKeepsNothingOfThoseWhoWaitForIt() {
    try (Context context = new CpuDriver().open(0)) {
      var leases = new Leases("cpu:0", context);
      var holder = new Lease.Holder("m");
      Point ready = leases.lease(holder, "upload", StreamOptions.STANDARD).progress().mark();
      Progress compute = leases.lease(holder, "compute", StreamOptions.STANDARD).progress();
      for (int i = 0; i < 1_000; i++) {
        compute.follow(ready);
      }

      assertThat(ready.waiters).isEmpty();
    }
  }
}
