package dev.weir.opencl;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.runtime.Device;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.conformance.Needs;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** PoCL replaces the handlers only as it starts, so each case has a JVM of its own. */
class SignalChainingTest {
  private static final String CORRECT_OUTPUT = "4000 null checks threw; division threw";

  @TempDir Path folder;

  @BeforeEach
  void needPocl() {
    Needs.that(
        Needs.working(new OpenClDriver())
            .devices()
            .getFirst()
            .contains("Portable Computing Language"),
        "the first OpenCL device is not PoCL's");
  }

  @Test
  void withoutChainingTheJvmDiesOrDividesByZero() throws IOException {
    assumeTrue(System.getProperty("os.arch").equals("amd64"), "only x86-64 traps on a division");

    assertThat(run("unguarded")).doesNotContain(CORRECT_OUTPUT);
  }

  @Test
  void withChainingJavaFaultsAreExceptionsAndAKernelsDivisionByZeroIsHarmless() throws IOException {
    assertThat(run("guarded")).isEqualTo(CORRECT_OUTPUT + "; exit 0");
  }

  private String run(String mode) throws IOException {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:-CreateCoredumpOnCrash",
                "-cp",
                System.getProperty("java.class.path"),
                FaultingProgram.class.getName(),
                mode)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    return output.strip() + "; exit " + process.onExit().join().exitValue();
  }

  static final class FaultingProgram {
    private static volatile int[] nothing;
    private static volatile int zero;

    private FaultingProgram() {}

    public static void main(String[] arguments) {
      if (arguments[0].equals("guarded")) {
        divideInAKernel();
      } else {
        OpenClDriver.discoverDevices();
      }
      String division;
      try {
        division = "gave " + 7 / zero;
      } catch (ArithmeticException _) {
        division = "threw";
      }
      var threw = new AtomicInteger();
      var together = new CyclicBarrier(4);
      try (var threads = Executors.newFixedThreadPool(4)) {
        IntStream.range(0, 4).forEach(_ -> threads.execute(() -> dereference(together, threw)));
      }
      System.out.println(threw + " null checks threw; division " + division);
    }

    private static void dereference(CyclicBarrier together, AtomicInteger threw) {
      try {
        together.await();
      } catch (InterruptedException | BrokenBarrierException failure) {
        throw new AssertionError(failure);
      }
      for (int i = 0; i < 1_000; i++) {
        try {
          zero = nothing.length;
        } catch (NullPointerException _) {
          threw.incrementAndGet();
        }
      }
    }

    private static void divideInAKernel() {
      Kernel divide =
          Kernel.named("divide")
              .updates("x", INT32)
              .opencl("kernel void divide(global int* x) { x[0] = 7 / x[1]; }")
              .build();
      try (Device device = Device.open("opencl")) {
        var x = device.buffer("x", INT32, 2);
        var stream = device.stream("s");
        stream.fill(x, 0);
        stream.launch(divide, Grid.of(1), x);
      }
    }
  }
}
