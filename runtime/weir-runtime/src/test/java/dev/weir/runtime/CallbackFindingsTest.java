package dev.weir.runtime;

import static dev.weir.runtime.conformance.CallStacks.thisLine;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.logging.Logger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A finding that a callback may explain names it, and is a warning if that can wake a thread. */
class CallbackFindingsTest extends OnCpu {
  private record Request(CompletableFuture<String> answer) {}

  private Stream first;
  private Stream second;
  private DeviceBuffer x;

  @BeforeEach
  void make() {
    first = device.stream("first");
    second = device.stream("second");
    x = device.buffer("x", INT32, 1);
    expectFindings(FindingKind.RACE);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aProgramThatWaitsForItsCallbackGetsOnlyAWarning(boolean readsAnotherBuffer) {
    HostBuffer unrelated = device.hostBuffer("unrelated", INT32, 1);
    second.fill(unrelated, 0);
    second.synchronize();
    var done = new CompletableFuture<Void>();
    first.fill(x, 1);
    int line = thisLine() + 1;
    first.callback("done", () -> done.complete(null));
    done.join();
    if (readsAnotherBuffer) {
      unrelated.toIntArray();
    }
    second.fill(x, 2);

    Finding finding = onlyFinding();
    assertThat(finding.severity()).isEqualTo(Severity.WARNING);
    assertThat(finding.message()).contains("callback `done`", "CallbackFindingsTest.java:" + line);
    assertThat(finding.fix()).contains("future");
  }

  static List<Named<Runnable>> actionsThatCanWake() {
    var queue = new LinkedBlockingQueue<String>();
    var request = new Request(new CompletableFuture<>());
    var pending = new ConcurrentHashMap<>(Map.of(1, request));
    CountDownLatch[] latches = {new CountDownLatch(1)};
    var monitor = new Object();
    return List.of(
        Named.of("a semaphore", new Semaphore(0)::release),
        Named.of("a queue", () -> queue.add("done")),
        Named.of("a request's future", () -> request.answer.complete("done")),
        Named.of("a map of requests", () -> pending.remove(1).answer.complete("done")),
        Named.of("an array of latches", () -> latches[0].countDown()),
        Named.of(
            "a monitor",
            () -> {
              synchronized (monitor) {
                monitor.notifyAll();
              }
            }));
  }

  static List<Named<Runnable>> actionsThatOnlyLog() {
    Logger logger = Logger.getLogger("test");
    var lines = new ArrayList<String>();
    return List.of(
        Named.of("nothing", () -> {}),
        Named.of("a counter", new AtomicLong()::incrementAndGet),
        Named.of("a logger", () -> logger.finest("done")),
        Named.of("a list", () -> lines.add("done")));
  }

  @ParameterizedTest
  @MethodSource("actionsThatCanWake")
  void aCallbackThatCanWakeAThreadMakesItAWarning(Runnable action) {
    assertThat(raceBehind(action).severity()).isEqualTo(Severity.WARNING);
  }

  @ParameterizedTest
  @MethodSource("actionsThatOnlyLog")
  void aCallbackThatOnlyLogsLeavesItAnError(Runnable action) {
    Finding finding = raceBehind(action);

    assertThat(finding.severity()).isEqualTo(Severity.ERROR);
    assertThat(finding.message()).contains("callback `announce`");
  }

  @Test
  void theRuntimesOwnObjectsWakeNobody() {
    Stream stream = first;
    DeviceBuffer buffer = x;
    var lines = new ArrayList<String>();

    assertThat(raceBehind(() -> lines.add(stream + " filled " + buffer)).severity())
        .isEqualTo(Severity.ERROR);
  }

  private Finding raceBehind(Runnable action) {
    var ran = new CountDownLatch(1);
    first.fill(x, 1);
    first.callback("announce", action);
    first.silentCallback("ran", ran::countDown);
    await(ran);
    second.fill(x, 2);
    return onlyFinding();
  }

  private Finding onlyFinding() {
    var sanitizer = new Sanitizer();
    List<TraceEvent> trace = new ArrayList<>(events);
    trace.forEach(sanitizer);
    List<Finding> findings = sanitizer.finish().findings();
    assertThat(findings).hasSize(1);
    return findings.getFirst();
  }
}
