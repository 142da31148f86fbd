package dev.weir.ascend;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Stream;
import dev.weir.trace.Tracer;
import dev.weir.vendor.kit.Shell;
import dev.weir.vendor.kit.StandIn;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A release of CANN that is too old is named, and does what it can. */
class ReleaseTest {
  /** Runs in a JVM of its own, which has another library. */
  static final class Program {
    private Program() {}

    static void main() {
      var driver = new AscendDriver();
      try (Device device = Device.open(driver, 0, new Tracer())) {
        System.out.println(driver.devices().getFirst());
        var x = device.buffer("x", INT32, 3);
        var host = device.hostBuffer("host", INT32, 3);
        Stream stream = device.stream("s");
        stream.fill(x, 7);
        stream.copy(x, host);
        stream.synchronize();
        System.out.println("filled with " + host.toIntArray()[2]);
        device.load(Kernel.named("k").ascend(new byte[1], "k").build());
      } catch (DeviceException refusal) {
        System.out.println(refusal.getMessage());
      }
    }
  }

  @Test
  void oneThatCannotLoadKernelsStillRunsTheRest() {
    assertThat(runOn("cann-8.1"))
        .containsSubsequence(
            "Ascend stand-in; kernels need CANN 8.5 or later",
            "filled with 7",
            "has no aclrtBinaryLoadFromData; install CANN 8.5 or later");
  }

  @Test
  void oneThatLacksMoreHasNoDevice() {
    assertThat(runOn("no-events").lines())
        .singleElement()
        .asString()
        .endsWith("has no aclrtCreateEventExWithFlag; install CANN 8.5 or later");
  }

  private static String runOn(String release) {
    String library = StandIn.folder().resolve(release).resolve("libacl_rt.so").toString();
    return Shell.java(Map.of("WEIR_ASCEND_LIBRARY", library), Program.class).succeeded().out();
  }
}
