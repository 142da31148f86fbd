package dev.weir.junit;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.runtime.Device;
import dev.weir.runtime.World;
import dev.weir.sanitizer.FindingKind;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.testkit.engine.EngineTestKit;
import org.junit.platform.testkit.engine.Events;

class AnnotationsTest {
  /** Tests that are meant to fail. Only the tests below run them. */
  @SuppressWarnings("JUnitMalformedDeclaration")
  static class Fixtures {
    static Device last;

    @BeforeEach
    void keep(Device device) {
      last = device;
    }

    @SanitizedTest
    void clean(Device device) {
      device.stream("s").fill(device.buffer("x", INT32, 1), 1);
      assertThat(device).isSameAs(last);
    }

    @SanitizedTest
    void race(Device device) {
      var x = device.buffer("x", INT32, 1);
      device.stream("a").fill(x, 1);
      device.stream("b").fill(x, 2);
    }

    @SanitizedTest(expect = FindingKind.RACE)
    void wantedRace(Device device) {
      race(device);
    }

    @SanitizedTest(expect = FindingKind.RACE)
    void absentRace(Device device) {
      clean(device);
    }

    @SanitizedTest
    void openModel(Device device) {
      device.model("m");
    }

    @SanitizedTest
    void unfreed(Device device) {
      device.stream("s").allocate("scratch", INT32, 1);
    }

    @SanitizedTest
    void throwing(Device device) {
      device.model("m");
      throw new IllegalStateException("its own");
    }

    @EachDriverTest
    void everywhere(Device device) {
      race(device);
    }

    @WorkersTest(3)
    void assertion(World world) {
      world.barrier();
      assertEquals(0, world.rank() % 2, "parity");
      world.barrier();
    }

    @WorkersTest(2)
    void raceOnOneRank(World world, Device device) {
      if (world.rank() == 1) {
        race(device);
      }
    }

    @WorkersTest(value = 2, timeoutSeconds = 12)
    void hang(World world) throws InterruptedException {
      if (world.rank() == 1) {
        Thread.sleep(600_000);
      }
      world.barrier();
    }

    @WorkersTest(1)
    void exits() {
      Runtime.getRuntime().halt(0);
    }

    @WorkersTest(2)
    void assumes(World world) {
      assumeTrue(world.rank() == 0, "not here");
      world.barrier();
    }

    @WorkersTest(2)
    void skipAndFail(World world) throws InterruptedException {
      world.barrier();
      assumeTrue(world.rank() == 0);
      Thread.sleep(700);
      throw new IllegalStateException("real");
    }

    @WorkersTest(value = 3, mesh = "data=2")
    void misfit(World world) {
      world.barrier();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          clean         | SUCCESSFUL | ''
          wantedRace    | SUCCESSFUL | ''
          race          | FAILED     | error[race]; device.stream("b").fill(x, 2)
          absentRace    | FAILED     | expects a finding of the kind race
          openModel     | FAILED     | leak: model m, made at dev/weir/junit/AnnotationsTest.java:
          unfreed       | FAILED     | leak: buffer scratch; never freed
          raceOnOneRank | FAILED     | rank 1: ; error[race]
          """)
  void eachFixtureEndsAsItShould(String fixture, TestExecutionResult.Status status, String words) {
    TestExecutionResult result = resultOf(run(fixture));

    assertThat(result.getStatus()).as("%s", result).isEqualTo(status);
    assertThat(result.getThrowable().map(Throwable::getMessage).orElse(""))
        .contains(words.split("; ", -1));
    assertThat(ProcessHandle.current().descendants()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          hang        | FAILED  | within 12 seconds; rank 0 was in World.barrier at AnnotationsTest.java:; rank 1 was in Thread.sleep
          exits       | FAILED  | rank 0 exited before its test had ended
          assumes     | ABORTED | not here
          skipAndFail | FAILED  | rank 0: java.lang.IllegalStateException: real
          misfit      | FAILED  | divided evenly
          """)
  @Tag("slow")
  void eachFixtureWhoseRanksStopEarlyOrHangEndsAsItShould(
      String fixture, TestExecutionResult.Status status, String words) {
    eachFixtureEndsAsItShould(fixture, status, words);
  }

  @Test
  void aTestsOwnFailureIsKeptAndItsDeviceIsShutDown() {
    assertThat(resultOf(run("throwing")).getThrowable().orElseThrow())
        .hasMessage("its own")
        .hasNoSuppressedExceptions();
    assertThat(Fixtures.last.isClosed()).isTrue();
  }

  @Test
  void everyDriverIsTriedAndAnAbsentOneIsSkippedWithItsReason() {
    Events tests = run("everywhere");

    assertThat(tests.skipped().map(each -> each.getRequiredPayload(String.class)))
        .containsExactly("absent is unavailable: libabsent is not found");
    assertThat(tests.failed().map(each -> each.getTestDescriptor().getDisplayName()))
        .containsExactly("cpu");
  }

  @Test
  void aWorkersAssertionArrivesWithItsRankAndItsStack() {
    Throwable failure = resultOf(run("assertion")).getThrowable().orElseThrow();

    assertThat(failure)
        .isInstanceOf(AssertionError.class)
        .hasMessageStartingWith(
            "rank 1: org.opentest4j.AssertionFailedError: parity ==> expected: <0> but was: <1>")
        .hasMessageContaining("ranks 0, 2 were in World.barrier");
    assertThat(failure.getStackTrace())
        .anyMatch(frame -> frame.getMethodName().equals("assertion") && frame.getLineNumber() > 0);
  }

  private static Events run(String fixture) {
    var method =
        Arrays.stream(Fixtures.class.getDeclaredMethods())
            .filter(each -> each.getName().equals(fixture))
            .findFirst()
            .orElseThrow();
    return EngineTestKit.engine("junit-jupiter")
        .selectors(DiscoverySelectors.selectMethod(Fixtures.class, method))
        .execute()
        .testEvents();
  }

  private static TestExecutionResult resultOf(Events tests) {
    return tests.finished().list().getFirst().getRequiredPayload(TestExecutionResult.class);
  }
}
