package com.example;

import static dev.weir.tensor.DataType.INT32;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.weir.junit.EachDriverTest;
import dev.weir.junit.SanitizedTest;
import dev.weir.junit.WorkersTest;
import dev.weir.runtime.Device;
import dev.weir.runtime.World;
import dev.weir.sanitizer.FindingKind;
import dev.weir.tensor.Mesh;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FillTest {
  @SanitizedTest
  void fills(Device device) {
    assertEquals(7, filled(device, 7));
  }

  @SanitizedTest
  @ParameterizedTest
  @ValueSource(ints = {0, -1})
  void fillsWith(int value, Device device) {
    assertEquals(value, filled(device, value));
  }

  @SanitizedTest(expect = FindingKind.RACE)
  void twoFillsRaceOnADeviceOfTheirOwn() {
    try (var device = Device.open()) {
      var x = device.buffer("x", INT32, 1);
      device.stream("a").fill(x, 1);
      device.stream("b").fill(x, 2);
    }
  }

  @EachDriverTest
  void fillsEverywhere(Device device) {
    assertEquals(7, filled(device, 7));
  }

  @WorkersTest(value = 4, mesh = "data=2,model=2")
  void fillsOnEveryRank(World world, Mesh mesh, Device device) {
    int row = filled(device, mesh.coordinate(world.rank(), "data"));

    assertEquals(List.of("0", "0", "1", "1"), world.allGather("" + row));
  }

  private static int filled(Device device, int value) {
    try (var model = device.model("fill")) {
      var stream = model.stream("main");
      var x = model.hostBuffer("x", INT32, 1);
      stream.fill(x, value);
      stream.synchronize();
      return x.toIntArray()[0];
    }
  }
}
