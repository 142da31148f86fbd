package dev.weir.tests.drivers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.base.testing.Prerequisites;
import dev.weir.cli.CommandResult;
import dev.weir.tests.support.Manual;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The command with the CUDA and Ascend drivers. The examples run on CUDA in scripts/gpu-check. */
@Timeout(300)
class VendorDriversTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"cuda, libcuda, libcuda.so.1", "ascend, libacl_rt, libacl_rt.so"})
  void aMissingLibraryIsReportedWithTheLocationsTried(String driver, String library, String file)
      throws IOException {
    var weir = new Weir(folder);
    String devices = weir.run("devices").out();
    assumeTrue(!devices.contains(driver + ":0"), "this machine has such a device");
    CommandResult refused = weir.run("run", "--device", driver, "--", "true");

    String reason =
        library
            + " cannot be loaded; it was looked for as "
            + file
            + " on the loader's path, /usr/local/";
    assertThat(devices).containsPattern(driver + " +unavailable: " + reason);
    assertThat(refused.err()).contains("--device " + driver + ": " + reason);
    assertThat(refused.exit()).isEqualTo(2);
  }

  @Test
  @Tag("slow")
  void theManualsCudaProgramRunsOnTwoRanksWithADeviceEach() throws IOException {
    Weir weir = onVirtualDevices();
    Files.writeString(
        folder.resolve("Scale.java"),
        Manual.blocks("docs/runtime/drivers/cuda.md", "java").getFirst());
    CommandResult result = weir.run("run", "--strict", "-n", "2", "--device", "cuda", "Scale.java");

    assertThat(result.out().lines())
        .containsExactlyInAnyOrder("[rank 0] [3.0, 6.0]", "[rank 1] [3.0, 6.0]");
    assertThat(result.exit()).as(result.err()).isZero();
  }

  @Test
  @Tag("slow")
  void theManualsAscendProgramRuns() throws IOException {
    Weir weir = onVirtualDevices();
    Path source =
        Files.writeString(
            folder.resolve("scale.cu"),
            "__global__ void scale(float* x, float by) { x[blockIdx.x] *= by; }");
    Process compiler =
        new ProcessBuilder(Weir.ROOT + "/virtual-gpu/kernel/compile", "ascend", "scale", "scale")
            .redirectInput(source.toFile())
            .redirectOutput(folder.resolve("scale.o").toFile())
            .start();
    assertThat(compiler.onExit().join().exitValue()).isZero();
    Files.writeString(
        folder.resolve("Scale.java"),
        Manual.blocks("docs/runtime/drivers/ascend.md", "java").getFirst());

    assertThat(weir.run("run", "--strict", "Scale.java"))
        .extracting(CommandResult::exit, CommandResult::out)
        .containsExactly(0, "[3.0, 6.0]\n");
  }

  private Weir onVirtualDevices() throws IOException {
    int built =
        new ProcessBuilder(Weir.ROOT + "/virtual-gpu/build").start().onExit().join().exitValue();
    Prerequisites.require(built == 0, "virtual-gpu/build fails");
    var weir = new Weir(folder);
    Path libraries = Weir.ROOT.resolve("target/virtual-gpu");
    weir.environment.put("WEIR_CUDA_LIBRARY", libraries + "/libcuda.so.1");
    weir.environment.put("WEIR_NVRTC_LIBRARY", libraries + "/libnvrtc.so");
    weir.environment.put("WEIR_ASCEND_LIBRARY", libraries + "/libacl_rt.so");
    return weir;
  }
}
