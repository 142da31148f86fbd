package dev.weir.tests.drivers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.Prerequisites;
import dev.weir.cli.CommandResult;
import dev.weir.tests.support.Manual;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(300)
class OpenClTest {
  private static String devices;

  @TempDir Path folder;

  private Weir weir;

  @BeforeEach
  void makeWeir() {
    weir = new Weir(folder);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Pipeline    | 0 | blurred 64 images; 0 pixels are wrong                       | no findings
          Models      | 0 | 480 requests on 24 models; 0 answers are wrong; 0 bytes are | no findings
          MissingWait | 1 | blurred 64 images                                           | error[race]: `blur` reads
          EarlyFree   | 1 | summed 32 batches                                           | error[early-free]
          """)
  @Tag("slow")
  void theExamplesDoTheSameAsOnTheCpu(String example, int exit, String out, String err)
      throws IOException {
    requireOpenCl();
    CommandResult result =
        weir.run(
            "run",
            "--strict",
            "--device",
            "opencl",
            Weir.ROOT.resolve("examples/" + example + ".java").toString());

    assertThat(result.out()).contains(out);
    assertThat(result.err()).contains(err).doesNotContain("WARNING");
    assertThat(result.exit()).isEqualTo(exit);
  }

  @Test
  void theManualsProgramRuns() throws IOException {
    requireOpenCl();
    Files.writeString(
        folder.resolve("Scale.java"),
        Manual.blocks("docs/runtime/drivers/opencl.md", "java").getFirst());

    assertThat(weir.run("run", "--strict", "Scale.java"))
        .extracting(CommandResult::exit, CommandResult::out)
        .containsExactly(0, "[3.0, 6.0]\n");
  }

  @Test
  void underKernelCheckACrashNamesItsKernelAndItsLaunch() throws IOException {
    requireOpenCl();
    String program = Manual.blocks("docs/runtime/drivers/opencl.md", "java").getFirst();
    Files.writeString(
        folder.resolve("Scale.java"), program.replace("x[get_global_id(0)] *=", "x[1L << 60] ="));
    weir.environment.put("JAVA_TOOL_OPTIONS", "-XX:-CreateCoredumpOnCrash");
    CommandResult result = weir.run("run", "--kernel-check", "Scale.java");

    assertThat(result.err()).contains("`scale`", "Scale.java:18");
    assertThat(result.exit()).isEqualTo(3);
  }

  @Test
  void poclsBasicDeviceRunsHostCodeThoughItHangsOnUserEvents() throws IOException {
    requireOpenCl();
    weir.environment.put("POCL_DEVICES", "basic");
    CommandResult result =
        weir.run(
            "run",
            "--strict",
            "--kernel-check",
            "--timeout",
            "120",
            "--device",
            "opencl",
            Weir.ROOT.resolve("examples/Models.java").toString());

    assertThat(result.out()).contains("0 answers are wrong");
    assertThat(result.exit()).isZero();
  }

  @Test
  void anExitWaitsALittleForPendingWork() throws IOException {
    requireOpenCl();
    String program = Manual.blocks("docs/runtime/drivers/opencl.md", "java").getFirst();
    Files.writeString(
        folder.resolve("Scale.java"),
        program.replace(
            "stream.synchronize();",
            """
      stream.callback("late", () -> {
        java.util.concurrent.locks.LockSupport.parkNanos(100_000_000);
        System.out.println("ran");
      });
      System.exit(0);"""));

    assertThat(weir.run("run", "Scale.java"))
        .extracting(CommandResult::exit, CommandResult::out)
        .containsExactly(0, "ran\n");
  }

  @Test
  void underKernelCheckAStrayWriteIsAFinding() throws IOException {
    requireOpenCl();
    String program = Manual.blocks("docs/runtime/drivers/opencl.md", "java").getFirst();
    Files.writeString(folder.resolve("Scale.java"), program.replace("Grid.of(2)", "Grid.of(3)"));
    CommandResult result = weir.run("run", "--kernel-check", "Scale.java");

    assertThat(result.err())
        .contains(Manual.blocks("docs/guides/kernel-check.md", "").getFirst().strip());
    assertThat(result.exit()).isOne();
  }

  @Test
  void aMissingLoaderIsReportedAndOtherDriversWork() throws IOException {
    weir.environment.put("WEIR_OPENCL_LIBRARY", "libAbsent.so");
    weir.environment.put("WEIR_CPU_DEVICES", "1");

    assertThat(weir.run("devices").out())
        .matches(
            "(?s).*cpu:0 +\\d+ cores\n.*opencl +unavailable: the OpenCL loader libAbsent.so cannot be loaded; .*\n");
    assertThat(weir.run("devices", "--format", "json").out())
        .matches(
            "\\{\"drivers\":\\[.*\\{\"name\":\"cpu\",\"devices\":\\[\\{\"name\":\"cpu:0\",.*\\{\"name\":\"opencl\",\"unavailable\":\"the OpenCL .*\",\"devices\":\\[]}]}\n");
    CommandResult refused = weir.run("run", "--device", "opencl", "--", "true");
    assertThat(refused.err()).contains("--device opencl: the OpenCL loader libAbsent.so");
    assertThat(refused.exit()).isEqualTo(2);
  }

  @Test
  void aMissingPlatformIsReported() throws IOException {
    requireOpenCl();
    weir.environment.put(
        "OCL_ICD_VENDORS", Files.createDirectory(folder.resolve("none")).toString());

    assertThat(weir.run("devices").out())
        .contains("unavailable: the OpenCL loader finds no platform");
  }

  private void requireOpenCl() throws IOException {
    if (devices == null) {
      devices = weir.run("devices").out();
    }
    Prerequisites.require(devices.contains("opencl:0"), devices);
  }
}
