package dev.weir.junit;

import static dev.weir.junit.Launches.race;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.weir.junit.Launches.Outcome;
import dev.weir.runtime.Device;
import dev.weir.runtime.World;
import dev.weir.sanitizer.FindingKind;
import java.util.List;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The annotations beside JUnit's own templates. */
@SuppressWarnings("JUnitMalformedDeclaration")
class TemplatesTest {
  static class Parameterized {
    @SanitizedTest
    @ParameterizedTest(name = "{0}")
    @ValueSource(booleans = {true, false, true})
    void races(boolean racy, Device device) {
      if (racy) {
        race(device);
      }
    }
  }

  static class SuppliedDevices {
    static List<Device> devices() {
      return List.of(Device.open("cpu"), Device.open("cpu"));
    }

    @SanitizedTest
    @ParameterizedTest
    @MethodSource("devices")
    void races(Device device) {
      race(device);
    }

    @SanitizedTest
    @ParameterizedTest
    @ValueSource(strings = "cpu")
    void racesByName(Device device) {
      try (device) {
        race(device);
      }
    }
  }

  static class DeviceFirst {
    @SanitizedTest
    @ParameterizedTest
    @ValueSource(ints = 1)
    void fills(Device device, int value) {}
  }

  static class Repeated {
    @RepeatedTest(value = 2, name = "{currentRepetition}")
    @SanitizedTest(expect = FindingKind.RACE)
    void races(Device device) {
      race(device);
    }
  }

  static class OnEachDriver {
    @EachDriverTest
    @ParameterizedTest(name = "{0}")
    @ValueSource(ints = {1, 2})
    void names(int number, Device device) {
      throw new IllegalStateException(number + " on " + device.name());
    }

    @EachDriverTest
    @RepeatedTest(2)
    void repeats(RepetitionInfo info, Device device) {
      names(info.getCurrentRepetition() + 2, device);
    }
  }

  static class OnWorkers {
    @WorkersTest(1)
    @ParameterizedTest(name = "{0}")
    @ValueSource(ints = {1, 2})
    void hasSize(int size, World world) {
      assertEquals(size, world.size());
    }
  }

  @Test
  void eachInvocationIsCheckedByItselfAndNoneIsAdded() {
    List<Outcome> outcomes = Launches.run(Parameterized.class);

    assertThat(outcomes)
        .extracting(Outcome::name, outcome -> outcome.failure().contains("error[race]"))
        .containsExactly(tuple("true", true), tuple("false", false), tuple("true", true));
    assertThat(outcomes.getLast().failure()).doesNotContain("x#", "seen 2 times");
  }

  @Test
  void aDeviceFromTheSourceIsChecked() {
    assertThat(Launches.run(SuppliedDevices.class))
        .hasSize(3)
        .allSatisfy(outcome -> assertThat(outcome.failure()).contains("error[race]"));
  }

  @Test
  void aDeviceBeforeTheSourcesParametersIsToldWhereToGo() {
    assertThat(Launches.run(DeviceFirst.class))
        .singleElement()
        .extracting(Outcome::failure)
        .asString()
        .contains("parameter 1 of fills", "put the Device after");
  }

  @Test
  void eachRepetitionMustCauseWhatIsExpected() {
    assertThat(Launches.run(Repeated.class))
        .containsExactly(new Outcome("1", ""), new Outcome("2", ""));
  }

  @Test
  void eachInvocationRunsOnEveryDriver() {
    System.setProperty("absent.present", "true");
    List<Outcome> outcomes;
    try {
      outcomes = Launches.run(OnEachDriver.class);
    } finally {
      System.clearProperty("absent.present");
    }

    assertThat(outcomes)
        .extracting(outcome -> outcome.failure().replaceFirst(".*Exception: ", ""))
        .containsExactlyInAnyOrder(
            "1 on cpu:0",
            "2 on cpu:0",
            "1 on absent:0",
            "2 on absent:0",
            "3 on cpu:0",
            "4 on cpu:0",
            "3 on absent:0",
            "4 on absent:0");
  }

  @Test
  @Tag("slow")
  void eachInvocationHasWorkersOfItsOwn() {
    assertThat(Launches.run(OnWorkers.class))
        .extracting(Outcome::name, outcome -> outcome.failure().contains("expected: <2>"))
        .containsExactly(tuple("1", false), tuple("2", true));
  }
}
