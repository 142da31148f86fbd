package dev.weir.opencl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.conformance.SanitizedDevice;
import dev.weir.runtime.spi.Driver;
import java.util.concurrent.locks.LockSupport;

/** A sanitized OpenCL device. A test also fails if it leaks a reference to a native object. */
abstract class OpenClTestBase extends SanitizedDevice {
  @Override
  protected Driver driver() {
    return Needs.working(new OpenClDriver());
  }

  @Override
  protected void afterClose() {
    assertEveryObjectIsReleased();
  }

  /** Polls, because a waiter thread releases its event a moment after the event completes. */
  static void assertEveryObjectIsReleased() {
    for (int i = 0; i < 10_000 && Cl.LIVE_REFERENCES.get() != 0; i++) {
      LockSupport.parkNanos(1_000_000);
    }
    assertThat(Cl.LIVE_REFERENCES.getAndSet(0)).as("native references").isZero();
  }
}
