package dev.weir.opencl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.conformance.SanitizedDevice;
import dev.weir.runtime.spi.Driver;
import java.util.concurrent.locks.LockSupport;

/** Also fails a test that leaves a reference to any native object. */
abstract class OnOpenCl extends SanitizedDevice {
  @Override
  protected Driver driver() {
    return Needs.working(new OpenClDriver());
  }

  @Override
  protected void afterClose() {
    assertEveryObjectIsReleased();
  }

  /** A thread that waited for an event lets go of it a moment after the event is complete. */
  static void assertEveryObjectIsReleased() {
    for (int i = 0; i < 10_000 && Cl.HELD.get() != 0; i++) {
      LockSupport.parkNanos(1_000_000);
    }
    assertThat(Cl.HELD.getAndSet(0)).as("native references").isZero();
  }
}
