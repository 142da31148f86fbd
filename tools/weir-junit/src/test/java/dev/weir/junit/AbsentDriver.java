package dev.weir.junit;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import java.util.List;
import java.util.ServiceLoader;

/** A driver that is installed and cannot work, unless a test sets {@code absent.present}. */
public final class AbsentDriver implements Driver {
  @Override
  public String name() {
    return "absent";
  }

  @Override
  public List<String> devices() {
    if (!Boolean.getBoolean("absent.present")) {
      throw new DeviceException("libabsent is not found");
    }
    return List.of("the CPU");
  }

  @Override
  public Context open(int index) {
    return ServiceLoader.load(Driver.class).stream()
        .map(ServiceLoader.Provider::get)
        .filter(driver -> driver.name().equals("cpu"))
        .findFirst()
        .orElseThrow()
        .open(index);
  }
}
