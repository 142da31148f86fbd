package dev.weir.runtime;

import dev.weir.runtime.spi.Driver;
import java.util.ArrayList;
import java.util.ServiceLoader;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the device that a name such as {@code cpu:1} means. */
final class Drivers {
  private static final Pattern NAME = Pattern.compile("([a-z][a-z0-9-]*)(?::([0-9]{1,9}))?");

  record Choice(Driver driver, int index) {}

  private Drivers() {}

  static Iterable<Driver> all() {
    return ServiceLoader.load(Driver.class, Drivers.class.getClassLoader());
  }

  static Choice find(String name) {
    Matcher parts = NAME.matcher(name);
    if (!parts.matches()) {
      throw new DeviceException(
          "`"
              + name
              + "` names no device; give a driver, or a driver and an index, as in cpu or cpu:1");
    }
    var known = new ArrayList<String>();
    for (Driver driver : all()) {
      if (driver.name().equals(parts.group(1))) {
        return new Choice(driver, parts.group(2) == null ? 0 : Integer.parseInt(parts.group(2)));
      }
      known.add(driver.name());
    }
    throw new DeviceException(
        "there is no driver named "
            + parts.group(1)
            + "; this Weir has "
            + String.join(", ", known));
  }
}
