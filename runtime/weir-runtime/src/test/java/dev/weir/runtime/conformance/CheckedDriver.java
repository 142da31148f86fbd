package dev.weir.runtime.conformance;

import dev.weir.runtime.DeviceProperties;
import dev.weir.runtime.kernelcheck.CheckedContext;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import java.util.List;

/** A driver under kernel check, as {@code WEIR_KERNEL_CHECK} would put it. */
public record CheckedDriver(Driver driver) implements Driver {
  @Override
  public String name() {
    return driver.name();
  }

  @Override
  public List<String> devices() {
    return driver.devices();
  }

  @Override
  public DeviceProperties properties(int index) {
    return driver.properties(index);
  }

  @Override
  public Context open(int index) {
    return new CheckedContext(driver.open(index));
  }
}
