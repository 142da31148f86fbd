package dev.weir.cli;

import dev.weir.report.JsonReport;
import dev.weir.report.Terminal;
import dev.weir.runtime.Device;
import dev.weir.runtime.DriverStatus;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import tools.jackson.core.JsonGenerator;

/** {@code weir devices}. */
@Command(
    name = "devices",
    description = "Lists the drivers and their devices, and says why a driver has none.")
final class DevicesCommand implements Runnable {
  @Option(names = "--format", paramLabel = "FORMAT", description = "text or json.")
  CheckCommand.Format format = CheckCommand.Format.TEXT;

  private final Console console;

  DevicesCommand(Console console) {
    this.console = console;
  }

  @Override
  public void run() {
    List<DriverStatus> drivers = Device.drivers();
    if (format == CheckCommand.Format.JSON) {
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
    console.out().printf("%-10s %s%n", name, Terminal.safe(text));
  }

  private void printJson(List<DriverStatus> drivers) {
    try (JsonGenerator json = JsonReport.generator(console.out())) {
      json.writeStartObject().writeArrayPropertyStart("drivers");
      for (DriverStatus driver : drivers) {
        json.writeStartObject().writeStringProperty("name", driver.name());
        if (driver.absence() != null) {
          json.writeStringProperty("unavailable", driver.absence());
        }
        json.writeArrayPropertyStart("devices");
        for (int i = 0; i < driver.devices().size(); i++) {
          json.writeStartObject()
              .writeStringProperty("name", driver.name() + ":" + i)
              .writeStringProperty("description", driver.devices().get(i))
              .writeEndObject();
        }
        json.writeEndArray().writeEndObject();
      }
      json.writeEndArray().writeEndObject().writeRaw('\n');
    }
  }
}
