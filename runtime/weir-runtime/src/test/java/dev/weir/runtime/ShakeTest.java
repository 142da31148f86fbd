package dev.weir.runtime;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.weir.runtime.shake.InProcessScheduler;
import dev.weir.runtime.shake.ShakenContext;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.schedule.CommandKey;
import dev.weir.schedule.ScheduleLog;
import dev.weir.schedule.SchedulePlan;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs programs under {@code weir shake}'s schedules, within this JVM. */
class ShakeTest {
  /** A program, which returns its result. */
  interface Body {
    int run(Device device) throws InterruptedException;
  }

  private record Result(int value, List<Finding> findings, List<ScheduleLog.Fact> facts) {}

  /** A driver under shake, as {@code WEIR_SHAKE} would put it. */
  record ShakenDriver(Driver driver, InProcessScheduler scheduler) implements Driver {
    @Override
    public String name() {
      return driver.name();
    }

    @Override
    public List<String> devices() {
      return driver.devices();
    }

    @Override
    public Context open(int index) {
      return new ShakenContext(driver.open(index), scheduler);
    }
  }

  @TempDir Path folder;

  @Test
  void randomCorrectProgramsGiveASerialRunsResultsUnderAHundredSchedules() throws Exception {
    for (long seed = 0; seed <= 100; seed++) {
      long program = 20261225 + seed;
      Result result =
          run(
              seed,
              List.of(),
              device -> {
                new RandomProgram(device, program).run(120);
                return 0;
              });

      assertThat(result.findings).as("seed %s", seed).isEmpty();
      assertThat(result.facts)
          .as("seed %s", seed)
          .contains(ScheduleLog.Fact.HELD)
          .doesNotContain(ScheduleLog.Fact.OVERRAN, ScheduleLog.Fact.UNHELD);
    }
  }

  static List<Named<Body>> races() {
    return List.of(
        Named.of(
            "a read before its write",
            device -> chain(device, device.stream("a"), device.stream("b"), () -> {})),
        Named.of(
            "on one unordered stream",
            device -> {
              Stream loose = device.stream("loose", StreamOptions.of(StreamKind.UNORDERED));
              return chain(device, loose, loose, () -> {});
            }),
        Named.of(
            "with a future that is ignored",
            device -> {
              Stream writer = device.stream("a");
              return chain(
                  device,
                  writer,
                  device.stream("b"),
                  () -> {
                    var _ = writer.completion();
                  });
            }),
        Named.of(
            "behind a slow callback",
            device -> {
              Stream slow = device.stream("slow");
              slow.callback("nap", () -> LockSupport.parkNanos(400_000_000));
              return chain(device, slow, device.stream("b"), () -> {});
            }),
        Named.of(
            "with a callback that only logs",
            device -> {
              Stream logged = device.stream("logged");
              return chain(
                  device, logged, device.stream("b"), () -> logged.callback("log", () -> {}));
            }),
        Named.of(
            "the host reads too soon",
            device -> {
              HostBuffer host = zeroed(device);
              device.stream("s").fill(host, 8);
              return host.toIntArray()[0];
            }),
        Named.of(
            "memory is freed too early",
            device -> {
              Stream owner = device.stream("owner");
              Stream reader = device.stream("reader");
              HostBuffer host = zeroed(device);
              DeviceBuffer x = owner.allocate("x", INT32, 1);
              owner.fill(x, 8);
              reader.waitFor(owner.record());
              reader.copy(x, host);
              owner.free(x);
              owner.fill(owner.allocate("next", INT32, 1), -1);
              device.synchronize();
              return host.toIntArray()[0];
            }));
  }

  @ParameterizedTest
  @MethodSource("races")
  void programOrderGivesTheIntendedResultAndTheRacesOwnSeedDoesNot(Body body) throws Exception {
    var results = new ArrayList<Result>();
    // One call site, so that the findings' frames are the same in each run.
    for (long seed : new long[] {0, 1, 1}) {
      results.add(
          run(
              seed,
              results.isEmpty()
                  ? List.of()
                  : List.of(raceOf(results.getFirst().findings.getFirst())),
              body));
    }

    assertThat(results.getFirst().value).isEqualTo(8);
    assertThat(results.get(1).value).isNotEqualTo(8).isEqualTo(results.get(2).value);
    assertThat(results.get(1).facts).contains(ScheduleLog.Fact.REVERSED);
  }

  @Test
  void randomSchedulesDifferFromOneAnotherAndEachReplays() throws Exception {
    Body body =
        device -> {
          var order = new CopyOnWriteArrayList<Integer>();
          List<Stream> streams =
              List.of(device.stream("a"), device.stream("b"), device.stream("c"));
          for (int i = 0; i < 30; i++) {
            int number = i;
            streams.get(i % 3).callback("note", () -> order.add(number));
          }
          device.synchronize();
          return order.hashCode();
        };
    var orders = new HashSet<Integer>();
    for (long seed = 1; seed <= 20; seed++) {
      int order = run(seed, List.of(), body).value;
      assertThat(run(seed, List.of(), body).value).as("seed %s", seed).isEqualTo(order);
      orders.add(order);
    }

    assertThat(orders).hasSizeGreaterThan(10);
    assertThat(run(0, List.of(), body).value)
        .isEqualTo(IntStream.range(0, 30).boxed().toList().hashCode());
  }

  static List<Named<Body>> waits() {
    return List.of(
        Named.of("joining a future", device -> afterFill(device, s -> s.completion().join())),
        Named.of(
            "joining a combination of futures",
            device -> afterFill(device, s -> CompletableFuture.allOf(s.completion()).join())),
        Named.of(
            "polling a future",
            device ->
                afterFill(
                    device,
                    stream -> {
                      for (var future = stream.completion(); !future.isDone(); ) {
                        Thread.onSpinWait();
                      }
                    })),
        Named.of(
            "polling an event",
            device ->
                afterFill(
                    device,
                    stream -> {
                      for (Event event = stream.record(); !event.query(); ) {
                        Thread.onSpinWait();
                      }
                    })),
        Named.of(
            "polling a stream while giving it more",
            device ->
                afterFill(
                    device,
                    stream -> {
                      while (!stream.query()) {
                        stream.callback("more", () -> {});
                      }
                    })),
        Named.of(
            "sleeping until a callback",
            device ->
                afterFill(
                    device,
                    stream -> {
                      var woken = new CompletableFuture<Boolean>();
                      stream.callback("wake", () -> woken.complete(true));
                      woken.join();
                    })),
        Named.of(
            "a callback that waits for the host",
            device ->
                afterFill(
                    device,
                    stream -> {
                      var released = new CompletableFuture<Boolean>();
                      stream.callback("hold", released::join);
                      released.complete(true);
                      stream.synchronize();
                    })),
        Named.of(
            "a callback that waits for another stream's",
            device ->
                afterFill(
                    device,
                    stream -> {
                      var released = new CompletableFuture<Boolean>();
                      stream.callback("hold", released::join);
                      device.stream("other").callback("release", () -> released.complete(true));
                      stream.synchronize();
                    })));
  }

  @ParameterizedTest
  @MethodSource("waits")
  void aCorrectProgramEndsHoweverItWaits(Body body) throws Exception {
    for (long seed : new long[] {0, 1, 3}) {
      Result result = run(seed, List.of(), body);

      assertThat(result.value).isEqualTo(8);
      assertThat(result.findings).isEmpty();
    }
  }

  static List<Named<Consumer<Stream>>> polls() {
    return List.of(
        Named.of("a query", Stream::query),
        Named.of(
            "a future's get with no time",
            stream -> {
              var _ = catchThrowable(() -> stream.completion().get(0, TimeUnit.SECONDS));
            }));
  }

  @ParameterizedTest
  @MethodSource("polls")
  void aPollFailsOnlyWhereTheJournalSaysSoAndMayThenShowARace(Consumer<Stream> poll)
      throws Exception {
    Body careless = device -> afterFill(device, poll);
    var values = new HashSet<Integer>();
    for (long seed = 0; seed <= 12; seed++) {
      Result result = run(seed, List.of(), careless);
      values.add(result.value);

      assertThat(result.findings.isEmpty())
          .isEqualTo(!result.facts.contains(ScheduleLog.Fact.REFUSED));
    }
    assertThat(values).containsExactlyInAnyOrder(0, 8);
  }

  private static int afterFill(Device device, Consumer<Stream> wait) {
    Stream stream = device.stream("s");
    HostBuffer host = zeroed(device);
    stream.fill(host, 8);
    wait.accept(stream);
    return host.toIntArray()[0];
  }

  private static int chain(Device device, Stream writer, Stream reader, Runnable between) {
    HostBuffer x = zeroed(device);
    HostBuffer y = zeroed(device);
    writer.fill(x, 7);
    between.run();
    reader.launch(ADD, Grid.of(1), x, y, 1);
    device.synchronize();
    return y.toIntArray()[0];
  }

  private static HostBuffer zeroed(Device device) {
    HostBuffer host = device.hostBuffer("host", INT32, 1);
    host.copyFrom(new int[1]);
    return host;
  }

  private static SchedulePlan.Race raceOf(Finding finding) {
    Call earlier = finding.other();
    return new SchedulePlan.Race(
        CommandKey.key(earlier.stream(), List.of()),
        CommandKey.key(earlier.name(), earlier.site()),
        CommandKey.key(finding.call().name(), finding.call().site()));
  }

  private Result run(long seed, List<SchedulePlan.Race> races, Body body) throws Exception {
    Path journal = Files.createTempFile(folder, "journal", "");
    var environment = new HashMap<String, String>();
    SchedulePlan.writeTo(new SchedulePlan(seed, races, false, Duration.ZERO, journal), environment);
    var driver = new StrictDriver();
    var tracer = new Tracer();
    var sanitizer = new Sanitizer();
    tracer.subscribe("sanitizer", TraceEvent.class, sanitizer);
    int value;
    try (Device device =
        Device.open(
            new ShakenDriver(driver, InProcessScheduler.start(SchedulePlan.from(environment))),
            0,
            tracer)) {
      value = body.run(device);
    }
    assertThat(driver.violations).isEmpty();
    assertThat(driver.live()).isEmpty();
    return new Result(
        value,
        sanitizer.finish().findings(),
        ScheduleLog.read(journal).stream().map(ScheduleLog.Entry::fact).toList());
  }
}
