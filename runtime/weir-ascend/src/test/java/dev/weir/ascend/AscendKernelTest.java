package dev.weir.ascend;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Kernel.AscendCore;
import dev.weir.runtime.Stream;
import dev.weir.runtime.conformance.SanitizedDevice;
import dev.weir.runtime.spi.Driver;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each kind of object file runs on its own cores with its own arguments, or is refused. */
class AscendKernelTest extends SanitizedDevice {
  private static final String SOURCE =
      "__global__ void sum(int* x, int a, int b, int c) { x[0] = 100 * a + 10 * b + c; }";

  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }

  @Override
  protected void afterClose() {
    AscendFixture.VIRTUAL_DEVICE.assertClean();
  }

  @ParameterizedTest
  @ValueSource(strings = {"-DSYNCS_ACROSS_CORES", "-DNO_GRID"})
  void aKernelGetsItsHiddenParametersAroundItsOwn(String macro) {
    assertRuns(sum().ascend(AscendFixture.compile(SOURCE, "sum", macro), "sum"));
  }

  @ParameterizedTest
  @CsvSource({"VECTOR, VECTOR_CORE", "CUBE, CUBE_CORE", "AI_CORE, BOTH_CORES"})
  void anObjectFileWithNoMetadataRunsOnTheCoresThatAreNamed(AscendCore core, String compiledFor) {
    assertRuns(sum().ascend(withoutMetadata(compiledFor), "sum", core));
  }

  @ParameterizedTest
  @ValueSource(strings = {"nothing", "a default core"})
  void anObjectFileWithNoMetadataIsRefusedIfNoCoresAreNamed(String disabled) {
    AscendFixture.VIRTUAL_DEVICE.disableFeature(disabled);
    Kernel kernel = sum().ascend(withoutMetadata("VECTOR_CORE"), "sum").build();

    assertThatThrownBy(() -> device.load(kernel))
        .hasMessageContainingAll("has no metadata", "Kernel.AscendCore.VECTOR");
  }

  @Test
  void anObjectFileWithNoMetadataRunsOnAChipWithOneKindOfCore() {
    AscendFixture.VIRTUAL_DEVICE.disableFeature("separate cores");

    assertRuns(sum().ascend(withoutMetadata("BOTH_CORES"), "sum"));
  }

  private void assertRuns(Kernel.Builder kernel) {
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 1);
    stream.launch(kernel.build(), Grid.of(1), x, 1, 2, 3);

    assertThat(download(stream, x).toIntArray()).containsExactly(123);
  }

  private static byte[] withoutMetadata(String core) {
    return AscendFixture.compile(SOURCE, "sum", "-DNO_METADATA", "-DCORE=" + core);
  }

  private static Kernel.Builder sum() {
    return Kernel.named("sum")
        .writes("x", INT32)
        .scalar("a", INT32)
        .scalar("b", INT32)
        .scalar("c", INT32);
  }
}
