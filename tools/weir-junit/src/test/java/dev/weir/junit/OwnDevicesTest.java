package dev.weir.junit;

import static dev.weir.junit.Launches.race;
import static dev.weir.junit.Launches.raceOnOwnDevice;
import static dev.weir.tensor.DataType.INT32;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.junit.Launches.Outcome;
import dev.weir.runtime.Device;
import dev.weir.sanitizer.FindingKind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Devices that the code under test opens. A fixture must fail if its name has "Racy" in it. */
@SuppressWarnings("JUnitMalformedDeclaration")
// On a thread of its own, a test here would count as running beside its fixtures.
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SAME_THREAD)
class OwnDevicesTest {
  static class OnAnyThread {
    static ExecutorService pool;
    Device prepared;

    @BeforeAll
    static void startPool() throws Exception {
      pool = Executors.newSingleThreadExecutor();
      pool.submit(() -> {}).get(30, SECONDS);
    }

    @AfterAll
    static void stopPool() {
      pool.close();
    }

    @BeforeEach
    void open() {
      prepared = Device.open();
    }

    @AfterEach
    void close() {
      prepared.close();
    }

    @SanitizedTest
    void directlyRacy() {
      raceOnOwnDevice();
    }

    @SanitizedTest
    void preparedRacy() {
      race(prepared);
    }

    @SanitizedTest
    void olderPoolRacy() throws Exception {
      pool.submit(Launches::raceOnOwnDevice).get(30, SECONDS);
    }

    @SanitizedTest
    void virtualThreadRacy() throws InterruptedException {
      Thread.startVirtualThread(Launches::raceOnOwnDevice).join(Duration.ofSeconds(30));
    }

    @SanitizedTest(expect = FindingKind.RACE)
    void expected() {
      raceOnOwnDevice();
    }

    @SanitizedTest
    void waitsAcrossDevices(Device given) {
      var stream = given.stream("s");
      stream.fill(given.buffer("x", INT32, 1), 1);
      prepared.stream("s").waitFor(stream.record());
    }

    @Test
    void notAnnotated() {
      raceOnOwnDevice();
    }
  }

  @TestMethodOrder(MethodOrderer.MethodName.class)
  static class Shared {
    static final Device DEVICE = Device.open();

    @AfterAll
    static void close() {
      DEVICE.close();
    }

    @SanitizedTest
    void aRacy() {
      race(DEVICE);
    }

    @SanitizedTest
    void bClean() {
      DEVICE.stream("a").fill(DEVICE.buffer("x", INT32, 1), 1);
    }

    @SanitizedTest
    void cRacy() {
      race(DEVICE);
    }
  }

  static class RacySetUp {
    @BeforeAll
    static void setUp() {
      raceOnOwnDevice();
    }

    @SanitizedTest
    void clean() {}
  }

  @TestMethodOrder(MethodOrderer.MethodName.class)
  static class RacyLeftover {
    static final CompletableFuture<Void> NEXT_TEST = new CompletableFuture<>();
    static Thread thread;
    static Future<?> task;

    @SanitizedTest
    void aLeavesWorkBehind() {
      Runnable late =
          () -> {
            NEXT_TEST.orTimeout(30, SECONDS).join();
            raceOnOwnDevice();
          };
      thread = Thread.ofPlatform().start(late);
      var pool = Executors.newSingleThreadExecutor();
      task = pool.submit(late);
      pool.shutdown();
    }

    @SanitizedTest
    void bIsInnocent() throws Exception {
      NEXT_TEST.complete(null);
      thread.join(Duration.ofSeconds(30));
      task.get(30, SECONDS);
    }
  }

  @TestMethodOrder(MethodOrderer.MethodName.class)
  static class LateFaults {
    static final CompletableFuture<Void> LAST_TEST = new CompletableFuture<>();
    static final List<Device> DEVICES = new ArrayList<>();

    static void failLater() {
      DEVICES.add(Device.open());
      DEVICES.getLast().stream("s")
          .callback(
              "late",
              () -> {
                LAST_TEST.orTimeout(30, SECONDS).join();
                throw new IllegalStateException("too late");
              });
    }

    @SanitizedTest
    void aEnqueues() {
      failLater();
    }

    @Test
    void bIsNotAnnotated() {
      failLater();
    }

    @SanitizedTest
    void cIsInnocent() {
      LAST_TEST.complete(null);
      for (Device device : DEVICES) {
        assertThatThrownBy(device::close).hasMessageContaining("too late");
      }
    }
  }

  @Execution(ExecutionMode.CONCURRENT)
  static class InParallel {
    static final CyclicBarrier ALL = new CyclicBarrier(4);
    static final ExecutorService POOL = Executors.newSingleThreadExecutor();

    @AfterAll
    static void stopPool() {
      POOL.close();
    }

    @BeforeEach
    @AfterEach
    void overlap() throws Exception {
      ALL.await(30, SECONDS);
    }

    @SanitizedTest
    void givenRacy(Device device) throws Exception {
      POOL.submit(() -> race(device)).get(30, SECONDS);
    }

    @SanitizedTest
    void threadRacy() throws InterruptedException {
      Thread.ofPlatform().start(Launches::raceOnOwnDevice).join(Duration.ofSeconds(30));
    }

    @SanitizedTest
    void lambdaRacy() throws Exception {
      POOL.submit(() -> raceOnOwnDevice()).get(30, SECONDS);
    }

    @SanitizedTest
    void untraceable() throws Exception {
      POOL.submit(Launches::raceOnOwnDevice).get(30, SECONDS);
    }
  }

  @Test
  void theyAreCheckedOnAnyThread() {
    assertOnlyTheRacyFail(Launches.run(OnAnyThread.class), 7);
  }

  @Test
  void aSharedDeviceFailsEachTestThatRacesOnIt() {
    List<Outcome> outcomes = Launches.run(Shared.class);

    assertOnlyTheRacyFail(outcomes, 3);
    assertThat(outcomes.getLast().failure())
        .contains("in test dev.weir.junit.OwnDevicesTest$Shared.cRacy")
        .doesNotContain("aRacy");
  }

  @Test
  void aRaceInBeforeAllFailsTheClass() {
    assertOnlyTheRacyFail(Launches.run(RacySetUp.class), 2);
  }

  @Test
  void whatATestLeavesRunningFailsItsClassAndNotTheNextTest() {
    List<Outcome> outcomes = Launches.run(RacyLeftover.class);

    assertOnlyTheRacyFail(outcomes, 3);
    assertThat(outcomes.getLast().failure()).contains("aLeavesWorkBehind (after its end)");
  }

  @Test
  void aLateFaultBelongsToTheTestThatEnqueuedItsCommand() {
    List<Outcome> outcomes = Launches.run(LateFaults.class);

    assertOnlyTheRacyFail(outcomes.subList(0, outcomes.size() - 1), 3);
    assertThat(outcomes.getLast().failure())
        .contains("error[kernel-fault]", "aEnqueues (after its end)")
        .doesNotContain("bIsNotAnnotated");
  }

  @Test
  void parallelTestsKeepTheirFindingsAndTheClassTakesThoseOfUnknownOrigin() {
    List<Outcome> outcomes = Launches.run(InParallel.class);

    assertOnlyTheRacyFail(outcomes.subList(0, outcomes.size() - 1), 4);
    assertThat(outcomes.getLast().name()).endsWith("InParallel");
    assertThat(outcomes.getLast().failure()).contains("error[race]", " or ", ".untraceable");
  }

  private static void assertOnlyTheRacyFail(List<Outcome> outcomes, int count) {
    assertThat(outcomes).hasSize(count);
    for (Outcome outcome : outcomes) {
      if (outcome.name().contains("Racy")) {
        assertThat(outcome.failure()).as(outcome.name()).contains("error[race]");
      } else {
        assertThat(outcome.failure()).as(outcome.name()).isEmpty();
      }
    }
  }
}
