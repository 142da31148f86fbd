package dev.weir.opencl;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.junit.EachDriverTest;
import dev.weir.junit.SanitizedTest;
import dev.weir.junit.WorkersTest;
import dev.weir.runtime.Device;
import dev.weir.runtime.Grid;
import dev.weir.runtime.World;
import dev.weir.runtime.conformance.Needs;
import dev.weir.sanitizer.FindingKind;
import org.junit.jupiter.api.BeforeAll;

class AcrossDevicesTest {
  @BeforeAll
  static void needOpenCl() {
    Needs.working(new OpenClDriver());
  }

  @EachDriverTest
  void oneKernelGivesOneResultEverywhere(Device device) {
    assertThat(sum(device, 40, 2)).isEqualTo(42);
  }

  @SanitizedTest(device = "opencl:1", expect = FindingKind.RACE)
  void aSecondDeviceIsTracedToo(Device device) {
    var x = device.buffer("x", INT32, 1);
    device.stream("a").fill(x, 1);
    device.stream("b").launch(ADD, Grid.of(1), x, x, 1);
  }

  @WorkersTest(value = 2, device = "opencl")
  void eachWorkerSeesOnlyItsOwnDevice(World world, Device device) {
    assertThat(new OpenClDriver().devices()).hasSize(1);
    assertThat(
            world.allGather(
                System.getenv("WEIR_OPENCL_DEVICES") + ":" + sum(device, 10, world.rank())))
        .containsExactly("0:10", "1:11");
  }

  private static int sum(Device device, int one, int other) {
    var stream = device.stream("s");
    var x = device.hostBuffer("x", INT32, 1);
    stream.fill(x, one);
    stream.launch(ADD, Grid.of(1), x, x, other);
    stream.synchronize();
    return x.toIntArray()[0];
  }
}
