package dev.weir.junit;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import java.util.List;

/** A driver that is installed and cannot work. */
public final class AbsentDriver implements Driver {
  @Override
  public String name() {
    return "absent";
  }

  @Override
  public List<String> devices() {
    throw new DeviceException("libabsent is not found");
  }

  @Override
  public Context open(int index) {
    throw new AssertionError("it has no device");
  }
}
