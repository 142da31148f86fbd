package dev.weir.runtime.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.Driver;

/** Skips a test that cannot run here, with the reason; under {@code CI=true} it fails instead. */
public final class Needs {
  private Needs() {}

  public static void that(boolean present, String reason) {
    assertThat(present || !"true".equals(System.getenv("CI"))).as(reason).isTrue();
    assumeTrue(present, reason);
  }

  public static Driver working(Driver driver) {
    try {
      driver.devices();
    } catch (DeviceException absent) {
      that(false, absent.getMessage());
    }
    return driver;
  }
}
