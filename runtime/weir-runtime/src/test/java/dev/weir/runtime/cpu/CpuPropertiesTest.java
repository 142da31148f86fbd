package dev.weir.runtime.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.Device;
import dev.weir.runtime.conformance.PropertiesConformance;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.trace.Tracer;
import java.util.List;
import org.junit.jupiter.api.Test;

class CpuPropertiesTest extends PropertiesConformance {
  @Override
  protected Driver driver() {
    return new CpuDriver();
  }

  @Test
  void aDriverThatKnowsNoPropertiesGivesOnlyItsDescription() {
    var older =
        new Driver() {
          @Override
          public String name() {
            return "older";
          }

          @Override
          public List<String> devices() {
            return List.of("first", "second");
          }

          @Override
          public Context open(int index) {
            return new CpuDriver().open(index);
          }
        };

    try (Device second = Device.open(older, 1, new Tracer())) {
      assertThat(second.properties().description()).isEqualTo("second");
      assertThat(second.properties().totalMemoryBytes()).isEmpty();
      assertThat(second.properties().supportedTypes()).isEmpty();
    }
  }
}
