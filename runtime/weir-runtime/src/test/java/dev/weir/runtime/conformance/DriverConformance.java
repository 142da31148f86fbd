package dev.weir.runtime.conformance;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.FLOAT64;
import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.INT64;
import static dev.weir.tensor.DataType.INT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Event;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.HostBuffer;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Model;
import dev.weir.runtime.Priority;
import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import dev.weir.sanitizer.FindingKind;
import dev.weir.tensor.DataType;
import dev.weir.trace.StreamKind;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What every driver must do. A driver's test extends this and names the driver. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
public abstract class DriverConformance extends SanitizedDevice {
  @BeforeEach
  final void loadKernels() {
    loadBeforeAnyHold();
  }

  @Test
  void slicesGoThereAndBack() {
    Stream stream = device.stream("s");
    HostBuffer host = device.hostBuffer("host", INT32, 5);
    var x = device.buffer("x", INT32, 5);
    var y = device.buffer("y", INT32, 5);
    host.copyFrom(new int[] {1, 2, 3, 4, 5});

    stream.copy(host, x);
    stream.fill(y, -1);
    stream.copy(x.slice(1, 4).slice(1, 2), y.slice(1, 2));
    stream.copy(y.slice(1, 1), y.slice(4, 1));

    assertThat(download(stream, y).toIntArray()).containsExactly(-1, 3, 4, -1, 3);
  }

  @ParameterizedTest
  @EnumSource(names = {"INT8", "INT16", "INT32", "INT64"})
  void aFillSetsItsSliceAndNothingElse(DataType type) {
    Stream stream = device.stream("s");
    var x = device.buffer("x", type, 1_001);
    stream.fill(x, 0);
    stream.fill(x.slice(1, 999), -1);

    byte[] expected = new byte[1_001 * type.bytes()];
    Arrays.fill(expected, type.bytes(), 1_000 * type.bytes(), (byte) -1);
    download(stream, x)
        .read(
            view -> assertThat(view.segment().toArray(ValueLayout.JAVA_BYTE)).isEqualTo(expected));
  }

  @ParameterizedTest
  @EnumSource(names = {"INT16", "INT32", "INT64"})
  void aFillKeepsTheOrderOfItsBytes(DataType type) {
    Stream stream = device.stream("s");
    var x = device.buffer("x", type, 37);
    stream.fill(x, 0);
    stream.fill(x.slice(1, 35), 0x0807_0605_0403_0201L & -1L >>> (64 - 8 * type.bytes()));

    byte[] expected = new byte[37 * type.bytes()];
    for (int i = type.bytes(); i < 36 * type.bytes(); i++) {
      expected[i] = (byte) (1 + i % type.bytes());
    }
    download(stream, x)
        .read(
            view -> assertThat(view.segment().toArray(ValueLayout.JAVA_BYTE)).isEqualTo(expected));
  }

  @Test
  void aHostBufferIsAKernelsArgumentAndIsFilledAndCopiedInItsTurn() {
    Stream stream = device.stream("s");
    HostBuffer host = device.hostBuffer("host", INT32, 4);
    Hold hold = hold(stream);
    stream.fill(host, 1);
    stream.launch(ADD, Grid.of(1), host.slice(0, 1), host.slice(1, 1), 10);
    stream.copy(host.slice(1, 1), host.slice(3, 1));
    hold.release();
    stream.synchronize();

    assertThat(host.toIntArray()).containsExactly(1, 11, 1, 11);
  }

  @Test
  void aCallbackThatBlocksHoldsUpNoOtherStreamsCallback() {
    hold(device.stream("held"));
    Stream stream = device.stream("s");
    var ran = new AtomicBoolean();
    stream.callback("quick", () -> ran.set(true));
    stream.synchronize();

    assertThat(ran).isTrue();
  }

  @Test
  void emptyBuffersAndGridsAreFine() {
    Stream stream = device.stream("s");
    var none = device.buffer("none", INT32, 0);
    stream.fill(none, 1);
    stream.launch(ADD, Grid.of(0), none, none, 1);

    assertThat(download(stream, none).toIntArray()).isEmpty();
  }

  @Test
  void everyItemOfAGridRunsOnceHoweverItIsGrouped() {
    Stream stream = device.stream("s");
    var cells = device.buffer("cells", INT64, 35 * 6 * 3);
    stream.fill(cells, 0);
    stream.launch(Kernels.STAMP, Grid.of(35, 6, 3), cells);
    stream.launch(Kernels.STAMP, Grid.of(35, 6, 3).inGroupsOf(5, 2), cells);

    assertThat(download(stream, cells).toLongArray())
        .isEqualTo(
            IntStream.range(0, 35 * 6 * 3)
                .mapToLong(i -> 2L * (1 + i % 35 + 100 * (i / 35 % 6) + 10_000 * (i / 210)))
                .toArray());
  }

  @Test
  void eachGroupHasItsOwnLocalMemory() {
    Stream stream = device.stream("s");
    HostBuffer host = device.hostBuffer("host", INT32, 4_096);
    var x = device.buffer("x", INT32, 4_096);
    host.copyFrom(IntStream.range(0, 4_096).toArray());
    stream.copy(host, x);
    stream.launch(Kernels.REVERSE_GROUPS, Grid.of(4_096).inGroupsOf(8).withLocalBytes(32), x);

    assertThat(download(stream, x).toIntArray())
        .isEqualTo(IntStream.range(0, 4_096).map(i -> i ^ 7).toArray());
  }

  @Test
  void numbersArriveWithTheirTypes() {
    Stream stream = device.stream("s");
    var out = device.buffer("out", FLOAT64, 4);
    stream.launch(Kernels.SCALARS, Grid.of(1), out, -3, 1L << 40, 0.5f, 0.1);
    assertThat(download(stream, out).toDoubleArray()).containsExactly(-3, 0x1p40, 0.5, 0.1);

    stream.launch(Kernels.SCALARS, Grid.of(1), out, 1, 2, 3f, 4f);
    assertThat(download(stream, out).toDoubleArray()).containsExactly(1, 2, 3, 4);
  }

  @ParameterizedTest
  @EnumSource(Priority.class)
  void aStreamRunsInOrderWhileAnotherIsHeld(Priority priority) {
    Stream held = device.stream("held");
    hold(held);
    Stream stream = device.stream("s", priority);
    var x = device.buffer("x", INT32, 100);
    stream.fill(x, 0);
    for (int i = 0; i < 500; i++) {
      stream.launch(ADD, Grid.of(100), x, x, 1);
    }

    assertThat(download(stream, x).toIntArray()).containsOnly(500);
    assertThat(held.query()).isFalse();
    assertThat(stream.query()).isTrue();
  }

  @Test
  void aWaitHoldsForWhatTheEventStoodForThen() {
    Stream producer = device.stream("producer");
    Stream consumer = device.stream("consumer");
    var x = device.buffer("x", INT32, 1);
    Event event = device.event("e");
    Hold hold = hold(producer);
    producer.fill(x, 1);
    consumer.waitFor(producer.record(event));
    consumer.launch(ADD, Grid.of(1), x, x, 1);
    assertThat(event.query()).isFalse();

    device.stream("idle").record(event).synchronize();
    event.close();
    assertThat(consumer.query()).isFalse();
    hold.release();

    assertThat(download(consumer, x).toIntArray()).containsExactly(2);
  }

  @Test
  void anEventThatWasNeverRecordedHoldsNothing() {
    expectFindings(FindingKind.UNRECORDED_WAIT);
    Stream stream = device.stream("s");
    Event event = device.event("e");
    stream.waitFor(event);
    stream.synchronize();
    event.synchronize();

    assertThat(event.query()).isTrue();
  }

  @Test
  void elapsedTimeSpansTheWorkBetweenTwoEvents() {
    Stream stream = device.stream("s");
    Event start = stream.record();
    Hold hold = hold(stream);
    Event end = stream.record();
    hold.release();

    assertThat(end.elapsedSince(start))
        .isGreaterThan(Duration.ZERO)
        .isEqualTo(start.elapsedSince(end).negated());
  }

  @Test
  void theDefaultStreamAndBlockingOnesWaitForEachOtherAndNoOthers() {
    Stream legacy = device.stream("default", StreamOptions.of(StreamKind.DEFAULT));
    Stream first = device.stream("first", StreamOptions.of(StreamKind.BLOCKING));
    Stream second = device.stream("second", StreamOptions.of(StreamKind.BLOCKING));
    Stream independent = device.stream("independent");
    var x = device.buffer("x", INT32, 1);
    Hold hold = hold(first);
    second.record().synchronize();
    assertThat(legacy.query()).isFalse();

    first.fill(x, 1);
    legacy.launch(ADD, Grid.of(1), x, x, 10);
    second.launch(ADD, Grid.of(1), x, x, 100);
    independent.record().synchronize();
    assertThat(second.query()).isFalse();
    hold.release();

    assertThat(download(second, x).toIntArray()).containsExactly(111);
  }

  @Test
  void anUnorderedStreamKeepsToItsWaits() {
    Stream queue = device.stream("queue", StreamOptions.of(StreamKind.UNORDERED));
    var x = device.buffer("x", INT32, 64);
    queue.fill(x, 0);
    for (int round = 0; round < 20; round++) {
      queue.waitFor(queue.record());
      for (int i = 0; i < 64; i++) {
        queue.launch(ADD, Grid.of(1), x.slice(i, 1), x.slice(i, 1), 1);
      }
    }
    queue.synchronize();

    assertThat(download(queue, x).toIntArray()).containsOnly(20);
  }

  @Test
  void aCallbackSeesTheWorkBeforeItAndHoldsTheWorkAfter() {
    Stream stream = device.stream("s");
    HostBuffer host = device.hostBuffer("host", INT32, 1);
    var x = device.buffer("x", INT32, 1);
    stream.fill(x, 20);
    stream.copy(x, host);
    stream.callback(
        "double", () -> host.write(view -> view.setInt(0, 2 * view.getInt(0))), host.writing());
    stream.copy(host, x);

    assertThat(download(stream, x).toIntArray()).containsExactly(40);
  }

  @Test
  void aLibraryCallIsHandedItsStream() {
    Stream stream = device.stream("s");
    long handle = stream.nativeHandle().address();
    var matched = new AtomicBoolean();
    stream.call("probe", given -> matched.set(given.address() == handle));
    stream.synchronize();

    assertThat(matched).isTrue();
    assertThat(device.stream("other").nativeHandle().address()).isNotEqualTo(handle);
  }

  @Test
  void aFailureSticksAndReachesEveryWaiterButNoBystander() {
    expectFindings(FindingKind.KERNEL_FAULT);
    Stream stream = device.stream("s");
    Stream waiter = device.stream("waiter");
    var skipped = new AtomicBoolean(true);
    var cause = new IllegalStateException("boom");
    stream.callback(
        "bad",
        () -> {
          throw cause;
        });
    Event after = stream.record();
    waiter.waitFor(after);
    waiter.callback("later", () -> skipped.set(false));

    for (Runnable sync :
        new Runnable[] {
          stream::synchronize,
          stream::query,
          after::synchronize,
          after::query,
          waiter::synchronize,
          device::synchronize
        }) {
      assertThatThrownBy(sync::run)
          .isInstanceOf(DeviceException.class)
          .hasMessageContaining("callback `bad`")
          .hasRootCause(cause);
    }
    assertThat(skipped).isTrue();
    device.stream("bystander").synchronize();
  }

  @Test
  void aBufferClosedInFlightLastsUntilItsCommandsHaveRun() {
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 1 << 20);
    var y = device.buffer("y", INT32, 1 << 20);
    Hold hold = hold(stream);
    stream.fill(x, 1);
    stream.launch(ADD, Grid.of(1 << 20), x, y, 1);
    x.close();
    hold.release();

    assertThat(download(stream, y.slice(12_345, 1)).toIntArray()).containsExactly(2);
  }

  @Test
  void closedHostMemoryThrowsAndDoesNotCrash() {
    try (Context context = driver().open(0)) {
      HostMemory memory = context.allocateHost(8);
      MemorySegment bytes = memory.segment();
      memory.close();

      assertThatThrownBy(() -> bytes.get(ValueLayout.JAVA_BYTE, 0))
          .isInstanceOf(IllegalStateException.class);
    }
  }

  @Test
  void whatIsWrappedOutlivesItsWrapper() {
    try (Context context = driver().open(0);
        CommandQueue queue = context.createQueue(Priority.NORMAL, false, Set.of());
        Memory memory = context.allocate(8);
        Fence fence = queue.mark()) {
      for (int i = 0; i < 2; i++) {
        try (CommandQueue wrappedQueue = context.wrapQueue(queue.nativeHandle());
            Fence wrappedFence = context.wrapFence(fence.nativeHandle());
            Memory wrappedMemory = context.wrapMemory(memory.nativeHandle(), 8)) {
          wrappedQueue.await(wrappedFence);
          try (Fence after = wrappedQueue.mark()) {
            while (!after.await(1_000_000)) {}
          }
          assertThat(fence.isDone()).isTrue();
          assertThat(wrappedMemory.address()).isEqualTo(memory.address());
        }
      }
    }
  }

  @Test
  void aWrapperIsKnownToShareItsBytesWithTheBufferThatItWraps() {
    expectFindings(FindingKind.RACE);
    device.buffer("before", INT32, 1);
    var x = device.buffer("x", INT32, 4);
    try (var alias = device.wrapBuffer("alias", INT32, 4, x.nativeHandle())) {
      device.stream("a").fill(x, 1);
      Stream other = device.stream("b");
      other.fill(alias.slice(3, 1), 1);

      assertThatThrownBy(() -> other.copy(x, alias)).hasMessageContaining("overlaps");
    }
  }

  @Test
  void whatTheDeviceCannotDoIsRefusedAndHarmsNothing() {
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 1);

    assertThatThrownBy(() -> device.buffer("huge", INT8, 1L << 60))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("" + (1L << 60));
    assertThatThrownBy(() -> stream.launch(Kernel.named("bodiless").build(), Grid.of(1)))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("bodiless");
    assertThatThrownBy(() -> stream.launch(ADD, Grid.of(1).withLocalBytes(1L << 40), x, x, 1))
        .isInstanceOf(DeviceException.class);
    stream.synchronize();
  }

  @Test
  void aStreamWaitsForAnotherDevicesEvent() {
    assumeTrue(driver().devices().size() > 1, "the driver has one device");
    try (Device other = Device.open(driver(), 1, tracer)) {
      Stream here = device.stream("here");
      Stream there = other.stream("there");
      Hold hold = hold(here);
      there.waitFor(here.record());

      assertThat(there.query()).isFalse();
      hold.release();
      there.synchronize();
      assertThat(here.query()).isTrue();
    }
  }

  @Test
  void manyVirtualThreadsShareAStream() {
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 1);
    stream.fill(x, 0);
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < 1_000; i++) {
        threads.execute(
            () -> {
              stream.launch(ADD, Grid.of(1), x, x, 1);
              stream.synchronize();
            });
      }
    }

    assertThat(download(stream, x).toIntArray()).containsExactly(1_000);
  }

  @Test
  void aValueIsZeroThoughItsMemoryWasUsed() {
    Stream stream = device.stream("s");
    try (var dirty = device.buffer("dirty", INT8, 1 << 20)) {
      stream.fill(dirty, -1);
      stream.synchronize();
    }
    hold(stream);

    assertThat(download(device.stream("other"), device.model("m").value("v")).toLongArray())
        .containsExactly(0);
  }

  @Test
  void aGraphOfTwoBranchesGivesTheSameResultAtEachReplay() {
    Model model = device.model("m");
    Stream main = model.stream("main");
    Stream side = model.stream("side");
    var x = model.buffer("x", INT32, 64);
    var y = model.buffer("y", INT32, 64);
    main.fill(x, 0);
    Graph graph =
        model.capture(
            "g",
            main,
            () -> {
              side.waitFor(main.record());
              side.launch(ADD, Grid.of(64), x, y, 1);
              side.fill(y.slice(0, 1), -1);
              main.waitFor(side.record());
              main.copy(y, x);
            });
    for (int i = 0; i < 50; i++) {
      main.replay(graph);
    }

    assertThat(download(main, x.slice(0, 3)).toIntArray()).containsExactly(-1, 50, 50);
  }

  @Test
  void aStreamThatIsAbortedOrFailsLeavesOthersOnItsQueueAlone() {
    expectFindings(FindingKind.KERNEL_FAULT);
    device.streamPool().setSpread(1);
    Stream aborted = device.model("a").stream("aborted");
    Stream failing = device.model("b").stream("failing");
    Stream bystander = device.model("c").stream("bystander");
    var x = device.buffer("x", INT32, 1);
    var dropped = new AtomicBoolean(true);
    Hold hold = hold(aborted);
    bystander.fill(x, 1);
    aborted.callback("pending", () -> dropped.set(false));
    failing.callback("bad", () -> assertThat(dropped).isFalse());
    bystander.launch(ADD, Grid.of(1), x, x, 1);
    aborted.abort();
    hold.release();

    assertThat(download(bystander, x).toIntArray()).containsExactly(2);
    assertThat(bystander.physical().models()).contains("b", "c");
    assertThat(dropped).isTrue();
    assertThatThrownBy(failing::synchronize).hasMessageContaining("callback `bad`");
  }

  @Test
  void anInterruptEndsNoWaitAndStaysSet() {
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 1 << 20);
    stream.fill(x, 7);
    Thread.currentThread().interrupt();

    assertThat(download(stream, x.slice(0, 1)).toIntArray()).containsExactly(7);
    assertThat(Thread.interrupted()).isTrue();
  }
}
