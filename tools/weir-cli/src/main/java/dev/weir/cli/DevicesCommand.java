package dev.weir.cli;

import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.report.Terminal;
import dev.weir.runtime.Device;
import dev.weir.runtime.DriverStatus;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code weir devices}. */
@Command(
    name = "devices",
    description = "Lists the drivers and their devices, and says why a driver has none.",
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
      }
    }
  }

  private void print(String name, String text) {
    console.out().printf("%-10s %s%n", name, Terminal.escape(text));
  }

  private void printJson(List<DriverStatus> drivers) {
    var listed = new ArrayList<Members>();
    for (DriverStatus driver : drivers) {
      var devices = new ArrayList<Members>();
      for (String description : driver.devices()) {
        devices.add(
            new Members()
                .put("name", driver.name() + ":" + devices.size())
                .put("description", description));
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
