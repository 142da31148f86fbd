package dev.weir.runtime.driver;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.DriverStatus;
import dev.weir.runtime.spi.Driver;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.ServiceLoader;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the installed drivers, and the device that a name such as {@code cpu:1} selects. */
public final class InstalledDrivers {
  private static final Pattern NAME = Pattern.compile("([a-z][a-z0-9-]*)(?::([0-9]{1,9}))?");

  /** A driver, and the index of one of its devices. The index may be out of range. */
  public record DeviceChoice(Driver driver, int index) {}

  private InstalledDrivers() {}

  /** Each driver with its devices, or the reason that it has none, sorted by name. */
  public static List<DriverStatus> statuses() {
    var statuses = new ArrayList<DriverStatus>();
    for (Driver driver : all()) {
      try {
        statuses.add(new DriverStatus(driver.name(), driver.devices(), null));
      } catch (DeviceException absent) {
        statuses.add(new DriverStatus(driver.name(), List.of(), absent.getMessage()));
      }
    }
    statuses.sort(Comparator.comparing(DriverStatus::name));
    return statuses;
  }

  /** Parses a device's name, and finds its driver. */
  public static DeviceChoice find(String name) {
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
        return new DeviceChoice(
            driver, parts.group(2) == null ? 0 : Integer.parseInt(parts.group(2)));
      }
      known.add(driver.name());
    }
    throw new DeviceException(
        "there is no driver named "
            + parts.group(1)
            + "; this Weir has "
            + String.join(", ", known));
  }

  private static Iterable<Driver> all() {
    return ServiceLoader.load(Driver.class, InstalledDrivers.class.getClassLoader());
  }
}
