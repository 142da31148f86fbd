package dev.weir.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.conformance.FutureConformance;
import dev.weir.runtime.spi.Driver;

class CpuFutureTest extends FutureConformance {
  private final StrictDriver strict = new StrictDriver();

  @Override
  protected Driver driver() {
    return strict;
  }

  @Override
  protected void afterClose() {
    assertThat(strict.violations).isEmpty();
    assertThat(strict.live()).isEmpty();
  }
}
