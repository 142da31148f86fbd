package dev.weir.runtime.driver;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.DriverStatus;
import dev.weir.runtime.spi.Driver;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the installed drivers, and the device that a name such as {@code cpu:1} selects. */
public final class InstalledDrivers {
  private static final Pattern NAME = Pattern.compile("([a-z][a-z0-9-]*)(?::([0-9]{1,9}))?");

  private static final ClassLoader LOADER = InstalledDrivers.class.getClassLoader();

  /** A driver, and the index of one of its devices. The index may be out of range. */
  public record DeviceChoice(Driver driver, int index) {}

  private InstalledDrivers() {}

  /** Each driver with its devices, or the reason that it has none, sorted by name. */
  public static List<DriverStatus> statuses() {
    var statuses = new ArrayList<DriverStatus>();
    for (Driver driver : all(LOADER)) {
      try {
        statuses.add(new DriverStatus(driver.name(), driver.devices(), null));
      } catch (DeviceException absent) {
        statuses.add(new DriverStatus(driver.name(), List.of(), absent.getMessage()));
      }
    }
    List<String> installed = statuses.stream().map(DriverStatus::name).toList();
    for (String name : UnregisteredDrivers.besides(installed, LOADER)) {
      statuses.add(new DriverStatus(name, List.of(), UnregisteredDrivers.explain(name)));
    }
    statuses.sort(Comparator.comparing(DriverStatus::name));
    return statuses;
  }

  /** Parses a device's name, and finds its driver. */
  public static DeviceChoice find(String name) {
    return find(name, LOADER);
  }

  static DeviceChoice find(String name, ClassLoader loader) {
    Matcher parts = NAME.matcher(name);
    if (!parts.matches()) {
      throw new DeviceException(
          "`"
              + name
              + "` names no device; give a driver, or a driver and an index, as in cpu or cpu:1");
    }
    var known = new ArrayList<String>();
    for (Driver driver : all(loader)) {
      if (driver.name().equals(parts.group(1))) {
        return new DeviceChoice(
            driver, parts.group(2) == null ? 0 : Integer.parseInt(parts.group(2)));
      }
      known.add(driver.name());
    }
    String missing = "there is no driver named " + parts.group(1) + "; ";
    List<String> unregistered = UnregisteredDrivers.besides(known, loader);
    if (unregistered.contains(parts.group(1))) {
      throw new DeviceException(missing + UnregisteredDrivers.explain(parts.group(1)));
    }
    throw new DeviceException(
        missing
            + "this Weir has "
            + (known.isEmpty() ? "none" : String.join(", ", known))
            + (unregistered.isEmpty() ? "" : ". " + UnregisteredDrivers.REMEDY));
  }

  private static List<Driver> all(ClassLoader loader) {
    try {
      return ServiceLoader.load(Driver.class, loader).stream()
          .map(ServiceLoader.Provider::get)
          .toList();
    } catch (ServiceConfigurationError broken) {
      throw new DeviceException(
          "a driver cannot be loaded: " + broken.getMessage() + ". " + UnregisteredDrivers.REMEDY,
          broken);
    }
  }
}
