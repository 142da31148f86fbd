package dev.weir.opencl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.conformance.PropertiesConformance;
import dev.weir.runtime.spi.Driver;
import dev.weir.tensor.DataType;
import java.util.List;
import org.junit.jupiter.api.Test;

class OpenClPropertiesTest extends PropertiesConformance {
  @Override
  protected Driver driver() {
    return Needs.working(new OpenClDriver());
  }

  @Override
  protected void afterClose() {
    OpenClTestBase.assertEveryObjectIsReleased();
  }

  @Test
  void theTypesFollowTheProfileAndTheExtensions() {
    assertThat(ClProperties.typesOf(true, List.of("cl_khr_fp64")))
        .contains(DataType.INT64, DataType.FLOAT64)
        .doesNotContain(DataType.FLOAT16);
    assertThat(ClProperties.typesOf(false, List.of("cl_khr_fp16")))
        .contains(DataType.FLOAT16)
        .doesNotContain(DataType.INT64, DataType.FLOAT64);
  }
}
