package dev.weir.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.conformance.PropertiesConformance;
import dev.weir.runtime.spi.Driver;
import dev.weir.tensor.DataType;
import org.junit.jupiter.api.Test;

class CudaPropertiesTest extends PropertiesConformance {
  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected void afterClose() {
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }

  @Test
  void theTypesFollowTheComputeCapability() {
    assertThat(CudaProperties.typesOf(50)).doesNotContain(DataType.FLOAT16);
    assertThat(CudaProperties.typesOf(75))
        .contains(DataType.FLOAT16)
        .doesNotContain(DataType.BFLOAT16);
    assertThat(CudaProperties.typesOf(86))
        .contains(DataType.BFLOAT16)
        .doesNotContain(DataType.FLOAT8_E5M2);
    assertThat(CudaProperties.typesOf(90)).contains(DataType.FLOAT8_E4M3FN);
  }
}
