package dev.weir.runtime;

import static dev.weir.runtime.conformance.CallStacks.blockedIn;
import static dev.weir.runtime.conformance.CallStacks.thisLine;
import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;
import org.junit.jupiter.api.Test;

class MisuseTest extends OnCpu {
  private static final Grid ONE = Grid.of(1);

  private Stream stream;
  private DeviceBuffer x;
  private HostBuffer host;

  @BeforeEach
  void make() {
    stream = device.stream("s");
    x = device.buffer("x", INT32, 4);
    host = device.hostBuffer("host", INT32, 4);
  }

  @Test
  void wrongArgumentsAreNamedAndLeaveNoTrace() {
    var floats = device.buffer("floats", FLOAT32, 4);
    device.stream("first", StreamOptions.of(StreamKind.DEFAULT));
    int before = events.size();

    refused(
        () -> stream.launch(ADD, ONE, x), "takes 3 arguments (in, out, amount), but was given 1");
    refused(
        () -> stream.launch(ADD, ONE, x, floats, 1),
        "argument `out` of kernel `add` must be a buffer of int32, but is buffer floats (4 float32)");
    refused(() -> stream.launch(ADD, ONE, x, x, 1L), "must be one int32, but is the Long 1");
    refused(() -> stream.launch(ADD, ONE, null, x, 1), "but is null");
    refused(() -> stream.copy(x, floats), "one type and length");
    refused(() -> stream.copy(x.slice(0, 2), x.slice(1, 2)), "overlaps");
    refused(() -> stream.fill(x, 0.5), "0.5, which is not a valid int32");
    refused(() -> x.slice(1, Long.MAX_VALUE), "from offset 1 of buffer x");
    refused(() -> host.copyFrom(new int[3]), "cannot copy 3 values");
    refused(() -> host.toFloatArray(), "holds int32");
    refused(() -> device.buffer("y", INT32, -1), "cannot have -1 elements");
    refused(() -> device.stream(""), "needs a name");
    refused(() -> device.stream("t", StreamOptions.of(StreamKind.DEFAULT)), "first is it");
    refused(
        () -> device.stream("t", StreamOptions.of(StreamKind.BLOCKING).withFlags("turbo")),
        "has only [serial]");
    refused(() -> device.wrapStream("t", stream.nativeHandle()), "is stream s already");
    refused(() -> Grid.of(10).inGroupsOf(4), "do not divide");
    refused(() -> Device.open("cpu:99", tracer), "no device cpu:99");
    refused(() -> Device.open("abacus", tracer), "no driver named abacus");

    assertThat(events).hasSize(before);
  }

  @Test
  void anotherDevicesObjectsAreRefused() {
    try (var other = Device.open("cpu:1", tracer)) {
      refused(
          () -> stream.fill(other.buffer("y", INT32, 4), 1),
          "buffer y (4 int32) belongs to device cpu:1, and cannot be used on cpu:0");
      refused(() -> stream.record(other.event("e")), "belongs to device cpu:1");
    }
  }

  @Test
  void aClosedBufferIsRefusedAndBecomesAFinding() {
    expectFindings(FindingKind.USE_AFTER_FREE, FindingKind.USE_AFTER_FREE);
    var slice = x.slice(0, 1);
    slice.close();
    stream.fill(slice, 1);
    int line = thisLine() + 1;
    x.close();
    x.close();
    host.close();

    refused(
        () -> stream.fill(slice, 1),
        "buffer x is used after it was closed at dev/weir/runtime/MisuseTest.java:" + line);
    refused(host::toIntArray, "buffer host is used after it was closed");
  }

  @Test
  void closedThingsAreRefusedAndCloseAgain() {
    Event event = stream.record();
    Stream other = device.stream("other");
    for (int i = 0; i < 2; i++) {
      event.close();
      stream.close();
    }
    refused(() -> stream.fill(x, 1), "stream s is closed");
    refused(() -> other.waitFor(event), "is closed");

    device.close();
    refused(other::synchronize, "device cpu:0 is closed");
    refused(() -> device.event("e"), "device cpu:0 is closed");
    other.close();
    x.close();
  }

  @Test
  void aViewIsDeadAfterItsCall() {
    var escaped = new AtomicReference<View>();
    host.write(escaped::set);

    refused(() -> escaped.get().setInt(0, 1), "after the call that it was handed to");
  }

  @Test
  void codeThatCouldWaitForItselfThrowsInstead() {
    expectFindings(FindingKind.KERNEL_FAULT, FindingKind.KERNEL_FAULT, FindingKind.KERNEL_FAULT);
    host.copyFrom(new int[4]);
    Stream second = device.stream("second");
    Stream third = device.stream("third");
    var inListener = new ArrayList<String>();

    stream.callback("c", stream::synchronize);
    refused(stream::synchronize, "cannot be used from inside callback `c`");
    second.launch(Kernel.named("k").cpu(_ -> device.close()).build(), ONE);
    refused(second::synchronize, "cannot be used from inside a kernel");
    third.callback("c", () -> host.copyFrom(new int[4]), host.reading());
    refused(third::synchronize, "writes host buffer host, which it does not declare");
    refused(() -> host.read(_ -> host.close()), "from inside a host buffer's read or write");
    try (var _ =
        tracer.subscribe(
            "meddler",
            TraceEvent.EventCreate.class,
            _ -> {
              refused(device::synchronize, "from inside a trace listener");
              inListener.add("refused");
            })) {
      device.event("e");
    }
    assertThat(inListener).hasSize(1);
  }

  @Test
  void anExceptionThatCannotDescribeItselfHangsNothing() {
    expectFindings(FindingKind.KERNEL_FAULT);
    var mute =
        new IllegalStateException() {
          private static final long serialVersionUID = 1;

          @Override
          public String getMessage() {
            throw new StackOverflowError();
          }
        };
    tracer.subscribe(
        "mute",
        TraceEvent.KernelStart.class,
        _ -> {
          throw mute;
        });
    stream.launch(
        Kernel.named("k")
            .cpu(
                _ -> {
                  throw mute;
                })
            .build(),
        ONE);

    refused(stream::synchronize, mute.getClass().getName());
  }

  @Test
  void closingReportsEveryFailureThatNobodyHasSeenAndStillReleasesAll() {
    expectFindings(FindingKind.KERNEL_FAULT);
    for (Stream each : List.of(stream, device.stream("other"))) {
      each.callback(
          "bad",
          () -> {
            throw new AssertionError();
          });
    }

    assertThatThrownBy(device::close)
        .isInstanceOf(DeviceException.class)
        .satisfies(first -> assertThat(first.getSuppressed()).hasSize(1));
  }

  @Test
  void everyThreadThatClosesMidFlightWaitsForTheWork() {
    Hold hold = hold(stream);
    var ran = new CountDownLatch(1);
    stream.callback("last", ran::countDown);
    var waiting =
        List.of(
            blockedIn(stream::synchronize),
            blockedIn(stream::close),
            blockedIn(device::close),
            blockedIn(device::close));

    assertThat(waiting).noneMatch(CompletableFuture::isDone);
    hold.release();
    waiting.forEach(CompletableFuture::join);
    assertThat(ran.getCount()).isZero();
  }

  @RepeatedTest(20)
  void correctThreadsThatRaceWithCloseAreRefusedAndCauseNoFinding(RepetitionInfo repetition) {
    var warm = new CountDownLatch(1 + 7 * repetition.getCurrentRepetition());
    var workers = new ArrayList<CompletableFuture<Void>>();
    try (var threads = Executors.newFixedThreadPool(6)) {
      for (int i = 0; i < 6; i++) {
        var random = new SplittableRandom(100L * repetition.getCurrentRepetition() + i);
        workers.add(
            CompletableFuture.runAsync(() -> refused(() -> work(random, warm), "closed"), threads));
      }
      await(warm);
      device.close();
    }
    workers.forEach(CompletableFuture::join);
  }

  private void work(SplittableRandom random, CountDownLatch rounds) {
    while (true) {
      try (var own =
              device.stream(
                  "own",
                  StreamOptions.of(
                      random.nextBoolean() ? StreamKind.BLOCKING : StreamKind.INDEPENDENT));
          var event = device.event("e");
          var a = device.buffer("a", INT32, 64);
          var result = device.hostBuffer("result", INT32, 64)) {
        own.fill(a, 1);
        stream.waitFor(own.record(event));
        stream.launch(ADD, Grid.of(64), a, result, 1);
        List.<Runnable>of(
                stream::synchronize, device::synchronize, () -> stream.record(event).synchronize())
            .get(random.nextInt(3))
            .run();
        rounds.countDown();
        assertThat(result.toIntArray()).containsOnly(2);
      }
    }
  }

  private static void refused(ThrowingCallable call, String message) {
    assertThatThrownBy(call).hasMessageContaining(message);
  }
}
