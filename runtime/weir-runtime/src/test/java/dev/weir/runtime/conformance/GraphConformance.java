package dev.weir.runtime.conformance;

import static dev.weir.runtime.conformance.CallStacks.blockedIn;
import static dev.weir.runtime.conformance.CallStacks.thisLine;
import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.DeviceBuffer;
import dev.weir.runtime.Event;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.HostBuffer;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * What graphs must do on every driver, whether or not the driver has graphs of its own. A driver's
 * test extends this class and supplies the driver.
 */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
public abstract class GraphConformance extends SanitizedDevice {
  protected static final Grid ONE = Grid.of(1);

  protected Model model;
  protected Stream main;
  protected Stream side;
  protected DeviceBuffer x;

  @BeforeEach
  final void createModel() {
    loadBeforeAnyHold();
    model = device.model("m");
    main = model.stream("main");
    side = model.stream("side");
    x = model.value("x", INT32, 1);
  }

  @Test
  void aCaptureRunsAndTracesNothingAndEachReplayIsTracedAsItsWork() {
    int line = thisLine() + 1;
    Graph graph = forked(() -> side.launch(ADD, ONE, x, x, 1));
    assertThat(traced(TraceEvent.Launch.class)).isEmpty();
    side.close();
    main.replay(graph);
    main.replay(graph);

    assertThat(traced(TraceEvent.Launch.class))
        .hasSize(2)
        .allMatch(launch -> launch.stream().equals("side#2"))
        .extracting(launch -> launch.origin().site().subList(0, 2))
        .containsExactly(List.of(here(line), here(line + 3)), List.of(here(line), here(line + 4)));
    assertThat(read(x)).isEqualTo(2);
  }

  @Test
  void aRaceBetweenBranchesIsFoundOnReplay() {
    expectFindings(FindingKind.RACE);
    main.replay(forked(() -> List.of(main, side).forEach(stream -> stream.fill(x, 1))));

    assertThat(read(x)).isOne();
  }

  @Test
  void aReplayIsNotOrderedAfterWorkEnqueuedOnACapturedSideStream() {
    expectFindings(FindingKind.RACE);
    Graph graph = forked(() -> side.fill(x, 1));
    side.fill(x, 1);
    main.replay(graph);
    model.synchronize();

    assertThat(read(x)).isOne();
  }

  @Test
  void replaysOnDifferentStreamsAndModelsAreOrdered() {
    Graph graph = forked(() -> side.launch(ADD, ONE, x, x, 1));
    Stream other = device.model("other").stream("other");
    Hold hold = hold(main);
    main.replay(graph);
    other.replay(graph);

    assertThat(other.query()).isFalse();
    var closing = blockedIn(graph::close);
    assertThat(closing).isNotDone();
    hold.release();
    closing.join();
    assertThat(read(x)).isEqualTo(2);
    assertThatThrownBy(() -> main.replay(graph)).hasMessage("graph g is closed");
  }

  @Test
  void capturedMemoryIsReusedInsideAndKeepsItsAddressUntilTheGraphCloses() {
    long before = device.memoryPool().statistics().liveBytes();
    var output = new AtomicReference<DeviceBuffer>();
    Graph graph =
        model.capture(
            "g",
            main,
            () -> {
              var last = main.allocate("t", INT32, 1);
              main.copy(x, last);
              for (int i = 0; i < 100; i++) {
                var next = main.allocate("t", INT32, 1);
                main.launch(ADD, ONE, last, next, 1);
                if (i % 2 == 0) {
                  main.free(last);
                } else {
                  last.close();
                }
                last = next;
              }
              output.set(last);
            });
    assertThat(device.memoryPool().statistics().liveBytes() - before).isEqualTo(2 * 4);

    for (int input : new int[] {5, 7}) {
      device.memoryPool().trim();
      main.fill(x, input);
      main.replay(graph);
      side.fill(side.allocate("bystander", INT32, 1), -1);
      assertThat(read(output.get())).isEqualTo(input + 100);
    }
    graph.close();
    assertThatThrownBy(output.get()::nativeHandle).hasMessageContaining("closed");
    assertThat(device.memoryPool().statistics().liveBytes() - before).isEqualTo(2 * 4);
  }

  @Test
  void aCapturedEarlyFreeIsFoundAndRecordStreamFixesIt() {
    expectFindings(FindingKind.EARLY_FREE);
    for (boolean fixed : new boolean[] {true, false}) {
      main.replay(
          forked(
              () -> {
                var t = main.allocate("t", INT32, 1);
                side.waitFor(main.record());
                side.fill(t, 1);
                if (fixed) {
                  t.recordStream(side);
                }
                main.free(t);
                if (fixed) {
                  main.fill(main.allocate("u", INT32, 1), 2);
                }
              }));
    }

    assertThat(traced(TraceEvent.RecordStream.class)).hasSize(1);
  }

  @Test
  void aBlockIsReusedOnAnyBranchThatIsOrderedAfterItsFree() {
    long before = device.memoryPool().statistics().liveBytes();
    main.replay(
        forked(
            () -> {
              for (int i = 0; i < 100; i++) {
                var t = main.allocate("t", INT32, 1);
                main.copy(x, t);
                side.waitFor(main.record());
                side.launch(ADD, ONE, t, x, 1);
                side.free(t);
                main.waitFor(side.record());
              }
            }));

    assertThat(read(x)).isEqualTo(100);
    assertThat(device.memoryPool().statistics().liveBytes() - before).isEqualTo(4);
  }

  @Test
  void anOutputInAReusedBlockIsCheckedAgainstItsAllocation() {
    expectFindings(FindingKind.RACE);
    main.replay(
        forked(
            () -> {
              try (var t = side.allocate("t", INT32, 1)) {
                side.fill(t, 1);
              }
              main.fill(side.allocate("out", INT32, 1), 2);
            }));

    assertThat(traced(TraceEvent.Alloc.class))
        .extracting(TraceEvent.Alloc::buffer)
        .containsExactly("x", "out", "t");
  }

  @Test
  void aReplayIsNotHeldUpByOtherWorkOnACapturedStream() {
    Graph graph = forked(() -> side.fill(x, 1));
    hold(side);
    main.replay(graph);

    assertThat(read(x)).isOne();
  }

  @Test
  void destroyCallbacksRunAfterAReplayOnAnotherOwnersStream() {
    HostBuffer host = model.hostBuffer("host", INT32, 1);
    Stream other = device.stream("other");
    Hold hold = hold(other);
    other.replay(forked(() -> side.fill(host, 7)));
    model.onClose(() -> assertThat(host.toIntArray()).containsExactly(7));
    var closing = blockedIn(model::close);
    hold.release();

    closing.join();
  }

  @Test
  void aFailedCaptureLeavesAnEventAsItWas() {
    Event event = model.event("e");
    Hold hold = hold(side);
    side.record(event);
    refused(
        () -> model.capture("g", main, () -> main.record(event).synchronize()),
        "cannot synchronize");

    assertThat(event.query()).isFalse();
    hold.release();
    event.synchronize();
  }

  @Test
  void callbacksAndLibraryCallsRunAtEachReplay() {
    var count = new AtomicInteger();
    Graph graph =
        forked(
            () -> {
              var t = side.allocate("t", INT32, 1);
              main.callback("tick", count::incrementAndGet);
              side.call("lib", _ -> count.addAndGet(4), t.writing());
              side.free(t);
            });
    main.replay(graph);
    main.replay(graph);
    main.synchronize();

    assertThat(count).hasValue(2 * (1 + 4));
  }

  @Test
  void everySyncOrQueryInACaptureIsRefusedAndTheCaptureGoesOn() {
    Event earlier = side.record();
    Graph other = forked(() -> {});
    Graph graph =
        model.capture(
            "g",
            main,
            () -> {
              for (Runnable call :
                  List.<Runnable>of(
                      main::synchronize,
                      main::query,
                      main::close,
                      side::synchronize,
                      earlier::synchronize,
                      earlier::query,
                      main.record()::synchronize,
                      model::synchronize,
                      model::close,
                      device::synchronize,
                      device::close,
                      other::close,
                      () -> main.replay(other),
                      () -> model.capture("inner", side, () -> {}),
                      () -> onAnotherThread(main::synchronize))) {
                assertThatThrownBy(call::run)
                    .hasMessageContaining("while graph g#2 is being captured, at dev/weir/");
              }
              main.fill(x, 3);
            });
    main.replay(graph);

    assertThat(read(x)).isEqualTo(3);
  }

  @Test
  void capturedAndRealWorkDoNotMix() {
    Event outside = main.record();
    Event inside = model.event("inside");
    var loose = main.allocate("loose", INT32, 1);
    Stream foreign = device.stream("foreign");
    Stream unordered = model.stream("unordered", StreamOptions.of(StreamKind.UNORDERED));
    Graph graph =
        model.capture(
            "g",
            main,
            () -> {
              main.record(inside);
              var t = main.allocate("t", INT32, 1);
              refused(() -> side.fill(x, 1), "side.waitFor(main.record())");
              refused(() -> main.waitFor(outside), "was not recorded in the capture of graph g");
              refused(() -> main.free(loose), "a second replay would free it again");
              refused(() -> foreign.waitFor(inside), "can capture only streams of model m");
              refused(() -> unordered.waitFor(inside), "only independent and blocking streams");
              refused(() -> onAnotherThread(() -> main.fill(x, 1)), "by another thread");
              refused(
                  () -> onAnotherThread(() -> side.fill(t, 1)), "only when its capture has ended");
              onAnotherThread(() -> side.fill(x, 9));
              onAnotherThread(device::synchronize);
            });

    refused(() -> side.waitFor(inside), "means nothing outside it");
    refused(() -> unordered.replay(graph), "which is unordered");
    assertThat(read(x)).isEqualTo(9);
  }

  @Test
  void aReplayOnAStreamWithOtherFlagsIsRefused() {
    assumeFalse(device.streamFlags().isEmpty(), "the driver has no stream flags");
    String flag = Collections.min(device.streamFlags());
    Stream flagged = device.stream("s", StreamOptions.STANDARD.withFlags(flag));
    Graph graph = forked(() -> side.fill(x, 1));

    refused(() -> flagged.replay(graph), "has [" + flag + "]");
  }

  @Test
  void aStreamThatDoesNotJoinBackIsNamedWithItsLineAndNothingIsKept() {
    long before = device.memoryPool().statistics().liveBytes();
    Stream third = model.stream("third");
    int line = thisLine() + 4;
    Runnable body =
        () -> {
          List.of(side, third).forEach(stream -> stream.waitFor(main.record()));
          third.fill(third.allocate("t", INT32, 1), 1);
          main.waitFor(side.record());
          side.waitFor(third.record());
        };

    refused(
        () -> model.capture("g", main, body),
        "stream side never joins back into graph g: nothing makes stream main wait for the work enqueued on it at "
            + here(line + 2));
    assertThat(device.memoryPool().statistics().liveBytes()).isEqualTo(before);
    main.replay(
        model.capture(
            "g",
            main,
            () -> {
              body.run();
              main.waitFor(side.record());
            }));
    model.synchronize();
  }

  @Test
  void aReplayOverAClosedBufferIsRefusedAndAFinding() {
    expectFindings(FindingKind.USE_AFTER_FREE);
    var y = model.buffer("y", INT32, 1);
    int line = thisLine() + 1;
    Graph graph = forked(() -> side.launch(ADD, ONE, x, y, 1));
    Hold hold = hold(main);
    main.replay(graph);
    OptionalLong address = address(y);
    y.close();

    assertThat(address(side.allocate("next", INT32, 1))).isNotEqualTo(address);
    refused(
        () -> main.replay(graph),
        "`add`, captured at "
            + here(line)
            + ", uses buffer y, which was closed at "
            + here(line + 4));
    hold.release();
  }

  /** Captures a graph in which {@link #side} forks from {@link #main} and joins it again. */
  protected final Graph forked(Runnable work) {
    return model.capture(
        "g",
        main,
        () -> {
          side.waitFor(main.record());
          work.run();
          main.waitFor(side.record());
        });
  }

  protected final int read(Buffer buffer) {
    return download(main, buffer).toIntArray()[0];
  }

  protected final <E extends TraceEvent> List<E> traced(Class<E> type) {
    return List.copyOf(events).stream().filter(type::isInstance).map(type::cast).toList();
  }

  /** The address in the trace, since a native handle need not be an address. */
  private OptionalLong address(Buffer buffer) {
    return traced(TraceEvent.Alloc.class).stream()
        .filter(alloc -> alloc.buffer().equals(buffer.name()))
        .findFirst()
        .orElseThrow()
        .address();
  }

  private static void onAnotherThread(Runnable call) {
    CompletableFuture.runAsync(call).join();
  }

  protected static void refused(Runnable call, String message) {
    assertThatThrownBy(call::run).hasMessageContaining(message);
  }

  private static String here(int line) {
    return "dev/weir/runtime/conformance/GraphConformance.java:" + line;
  }
}
