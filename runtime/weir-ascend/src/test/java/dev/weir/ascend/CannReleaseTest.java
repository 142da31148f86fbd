package dev.weir.ascend;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Stream;
import dev.weir.trace.Tracer;
import dev.weir.vendor.kit.Subprocess;
import dev.weir.vendor.kit.VirtualDevice;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A CANN release that is too old is reported, and still does what it can. */
class CannReleaseTest {
  /** Runs in a separate JVM, which loads another build of the library. */
  static final class FillProgram {
    private FillProgram() {}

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
      } catch (DeviceException failure) {
        System.out.println(failure.getMessage());
      }
    }
  }

  @Test
  void aReleaseThatCannotLoadKernelsStillRunsOtherCommands() {
    assertThat(runOn("cann-8.1"))
        .containsSubsequence(
            "Virtual Ascend device; kernels need CANN 8.5 or later",
            "filled with 7",
            "has no aclrtBinaryLoadFromData; install CANN 8.5 or later");
  }

  @Test
  void aReleaseWithoutTheEventFunctionsHasNoDevice() {
    assertThat(runOn("no-events").lines())
        .singleElement()
        .asString()
        .endsWith("has no aclrtCreateEventExWithFlag; install CANN 8.5 or later");
  }

  private static String runOn(String release) {
    String library = VirtualDevice.folder().resolve(release).resolve("libacl_rt.so").toString();
    return Subprocess.java(Map.of("WEIR_ASCEND_LIBRARY", library), FillProgram.class)
        .succeeded()
        .out();
  }
}
