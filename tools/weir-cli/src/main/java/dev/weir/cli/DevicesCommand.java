package dev.weir.cli;

import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.report.Terminal;
import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.DeviceProperties;
import dev.weir.runtime.DriverStatus;
import dev.weir.runtime.spi.Driver;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code weir devices}. */
@Command(
    name = "devices",
    description = "Lists the devices with their limits, and says why a driver has none.",
    footer = {"", "Example:", "  weir devices --format json"})
final class DevicesCommand implements Runnable {
  @Option(names = "--format", paramLabel = "FORMAT", description = "text or json.")
  OutputFormat format = OutputFormat.TEXT;

  private final Console console;

  DevicesCommand(Console console) {
    this.console = console;
  }

  @Override
  public void run() {
    List<DriverStatus> drivers = Device.drivers();
    if (format == OutputFormat.JSON) {
      printJson(drivers);
      return;
    }
    for (DriverStatus driver : drivers) {
      if (driver.absence() != null) {
        print(driver.name(), "unavailable: " + driver.absence());
      }
      for (int i = 0; i < driver.devices().size(); i++) {
        print(driver.name() + ":" + i, driver.devices().get(i));
        propertiesOf(driver, i)
            .ifPresent(
                known -> DevicePropertiesFormat.lines(known).forEach(line -> print("", line)));
      }
    }
  }

  /** Asks the driver, since opening a GPU takes time and memory, and fails if it is reserved. */
  private static Optional<DeviceProperties> propertiesOf(DriverStatus status, int index) {
    for (Driver driver : ServiceLoader.load(Driver.class, Driver.class.getClassLoader())) {
      if (driver.name().equals(status.name())) {
        try {
          return Optional.of(driver.properties(index));
        } catch (DeviceException _) {
          // The device is still listed, and so are the other drivers.
        }
      }
    }
    return Optional.empty();
  }

  private void print(String name, String text) {
    console.out().printf("%-10s %s%n", name, Terminal.escape(text));
  }

  private void printJson(List<DriverStatus> drivers) {
    var listed = new ArrayList<Members>();
    for (DriverStatus driver : drivers) {
      var devices = new ArrayList<Members>();
      for (String description : driver.devices()) {
        Members device =
            new Members()
                .put("name", driver.name() + ":" + devices.size())
                .put("description", description);
        propertiesOf(driver, devices.size())
            .ifPresent(known -> DevicePropertiesFormat.addTo(device, known));
        devices.add(device);
      }
      listed.add(
          new Members()
              .put("name", driver.name())
              .putIfNotNull("unavailable", driver.absence())
              .put("devices", devices));
    }
    JsonWriter.write(new Members().put("drivers", listed), console.out());
  }
}
