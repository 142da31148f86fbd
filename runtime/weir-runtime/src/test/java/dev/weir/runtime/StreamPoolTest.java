package dev.weir.runtime;

import static dev.weir.runtime.StreamOptions.STANDARD;
import static dev.weir.runtime.conformance.CallStacks.blockedIn;
import static dev.weir.runtime.conformance.CallStacks.thisLine;
import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.StreamKind;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class StreamPoolTest extends OnStrictDriver {
  private StreamPool pool;

  @BeforeEach
  void shareAtOnce() {
    pool = device.streamPool();
    pool.setSpread(1);
  }

  @Test
  void modelsShareByDeclaredTasksOnceTheSpreadIsReached() {
    pool.setSpread(2);
    int[] tasks = {100, 10, 50, 45, 1};
    for (int i = 0; i < tasks.length; i++) {
      device.model("m" + i).stream("s" + i, STANDARD.withTasks(tasks[i]));
    }

    assertThat(pool.streams())
        .extracting(
            PhysicalStream::id,
            PhysicalStream::models,
            PhysicalStream::streams,
            PhysicalStream::tasks)
        .containsExactly(
            tuple(1, List.of("m0", "m4"), List.of("s0", "s4"), 101L),
            tuple(2, List.of("m1", "m2", "m3"), List.of("s1", "s2", "s3"), 105L));
  }

  @Test
  void onlyStreamsOfDifferentModelsAndOneKindPriorityAndFlagsShare() {
    Model model = device.model("m");
    List<Stream> apart =
        List.of(
            model.stream("a"),
            model.stream("b"),
            device.stream("own"),
            device.model("high").stream("s", Priority.HIGH),
            device.model("serial").stream("s", STANDARD.withFlags("serial")),
            device.model("unordered").stream("s", StreamOptions.of(StreamKind.UNORDERED)),
            device.model("alone").stream("s", STANDARD.exclusive()));
    assertThat(apart).extracting(stream -> stream.physical().id()).doesNotHaveDuplicates();

    assertThat(
            IntStream.range(0, 9).mapToObj(_ -> device.model("more").stream("s").physical().id()))
        .containsOnly(1, 2);
  }

  @Test
  void aClosedStreamsPhysicalOneIsKeptForTheNextUnlessReuseIsOff() {
    for (int i = 0; i < 5; i++) {
      try (Model model = device.model("m")) {
        model.stream("s", i % 2 == 0 ? STANDARD : STANDARD.exclusive());
      }
    }
    assertThat(strict.calls("Context.createQueue")).isOne();

    pool.setReuse(false);
    assertThat(pool.streams()).isEmpty();
    Stream first = device.model("a").stream("s");
    assertThat(device.model("b").stream("s").physical().id()).isNotEqualTo(first.physical().id());
    first.close();
    assertThat(strict.live()).containsEntry("CommandQueue", 1L);
  }

  @Test
  void sharingHidesNoRace() {
    expectFindings(FindingKind.RACE);
    Stream writer = device.model("a").stream("writer");
    Stream reader = device.model("b").stream("reader");
    var x = device.buffer("x", INT32, 1);
    writer.fill(x, 1);

    assertThat(download(reader, x).toIntArray()).containsExactly(1);
    assertThat(reader.physical()).isEqualTo(writer.physical());
  }

  @Test
  void aStreamDoesNotWaitForLaterWorkOfAStreamThatSharesItsQueue() {
    Model model = device.model("early");
    Stream early = model.stream("early");
    Stream late = device.model("late").stream("late");
    var x = model.buffer("x", INT32, 1);
    early.fill(x, 1);
    hold(late);

    assertThat(early.query()).isTrue();
    assertThat(late.query()).isFalse();
    early.synchronize();
    device.model("idle").stream("idle").synchronize();
    model.close();
  }

  @Test
  void atTheLimitIdleStreamsMakeRoomAndThenTheErrorNamesTheHolders() {
    pool.setLimit(4);
    device.stream("idle", Priority.LOW).close();
    Model greedy = device.model("greedy");
    greedy.stream("a");
    greedy.stream("b");
    greedy.stream("c", STANDARD.exclusive());
    device.stream("own");
    device.model("modest").stream("d");

    assertThatThrownBy(() -> greedy.stream("e"))
        .isInstanceOf(DeviceException.class)
        .hasMessage(
            """
            stream e of model greedy cannot be made: device strict:0 has its limit of 4 streams, \
            and none can be shared with it. Close a stream or a model. The holders are:
              model greedy holds 3: a, b, c (exclusive)
              model modest holds 1: d
              the device itself holds 1: own""");
  }

  @Test
  void whenTheDriverRefusesBelowItsLimitModelsShareOrGetTheReason() {
    pool.setSpread(8);
    strict.queueCapacity = 1;
    Model model = device.model("a");
    model.stream("first");

    assertThat(device.model("b").stream("s").physical().models()).containsExactly("a", "b");
    assertThatThrownBy(() -> model.stream("second"))
        .hasMessageContainingAll("no stream is left", "model a holds 1: first");
  }

  @Test
  void anAbortFailsEveryWaiterAtOnceThoughItsCommandIsStuck() {
    Model model = device.model("m");
    Stream stuck = model.stream("stuck");
    Stream waiter = device.stream("waiter");
    Stream second = device.stream("second");
    var x = device.hostBuffer("x", INT32, 1);
    stuck.fill(x, 1);
    Event before = stuck.record();
    Hold hold = hold(stuck);
    stuck.launch(ADD, Grid.of(1), x, x, 10);
    Event after = stuck.record();
    waiter.waitFor(after);
    waiter.launch(ADD, Grid.of(1), x, x, 100);
    second.waitFor(waiter.record());
    var waits =
        List.of(
            blockedIn(stuck::synchronize),
            blockedIn(after::synchronize),
            blockedIn(second::synchronize),
            blockedIn(model::synchronize),
            blockedIn(stuck::close));

    int line = thisLine() + 1;
    stuck.abort();
    stuck.abort();
    stuck.close();

    String message = "stream stuck was aborted at dev/weir/runtime/StreamPoolTest.java:" + line;
    waits.forEach(wait -> assertThatThrownBy(wait::join).hasMessageContaining(message));
    assertThatThrownBy(after::query).hasMessageContaining(message);
    assertThatThrownBy(waiter::query).hasMessageContaining(message);
    assertThatThrownBy(() -> stuck.fill(x, 0)).hasMessage("stream stuck was aborted");
    assertThat(before.query()).isTrue();
    var closing = blockedIn(model::close);
    assertThat(closing).isNotDone();
    hold.release();
    closing.join();
    waiter.close();
    assertThat(x.toIntArray()).containsExactly(1);
  }

  @Test
  void anAbortIsNoSynchronisationButClosingItsModelIs() {
    expectFindings(FindingKind.RACE);
    var early = device.hostBuffer("early", INT32, 1);
    var late = device.hostBuffer("late", INT32, 1);
    try (Model model = device.model("m")) {
      Stream stream = model.stream("s");
      stream.fill(early, 1);
      stream.fill(late, 1);
      stream.abort();
      early.copyFrom(new int[] {2});
    }
    late.copyFrom(new int[] {2});

    assertThat(late.toIntArray()).containsExactly(2);
  }

  @Test
  void aStuckAbortedStreamKeepsItsMemoryAndItsQueueIsNotShared() {
    Stream stuck = device.model("a").stream("stuck");
    var x = stuck.allocate("x", INT32, 1);
    long address = address(x);
    Hold hold = hold(stuck);
    stuck.fill(x, 1);
    stuck.abort();
    x.close();

    Stream fresh = device.model("b").stream("fresh");
    var y = fresh.allocate("y", INT32, 1);
    fresh.fill(y, 2);
    assertThat(address(y)).isNotEqualTo(address);
    assertThat(download(fresh, y).toIntArray()).containsExactly(2);
    hold.release();
    device.synchronize();
    assertThat(pool.streams()).flatExtracting(PhysicalStream::models).containsExactly("b");
  }

  @Test
  void theDefaultStreamStillWaitsForWhatAnAbortedBlockingOneRuns() {
    Stream blocking = device.stream("blocking", StreamOptions.of(StreamKind.BLOCKING));
    Hold hold = hold(blocking);
    blocking.abort();
    Stream legacy = device.stream("default", StreamOptions.of(StreamKind.DEFAULT));
    Event event = legacy.record();

    assertThat(event.query()).isFalse();
    hold.release();
    event.synchronize();
  }

  @Test
  void closingAnAbortedBlockingStreamsModelWaitsForAllThatTheTraceSaysItDoes() {
    Stream legacy = device.stream("default", StreamOptions.of(StreamKind.DEFAULT));
    Model model = device.model("m");
    var x = device.hostBuffer("x", INT32, 1);
    Hold hold = hold(legacy);
    legacy.fill(x, 7);
    model.stream("blocking", StreamOptions.of(StreamKind.BLOCKING)).abort();
    var closing = blockedIn(model::close);

    assertThat(closing).isNotDone();
    hold.release();
    closing.join();
    assertThat(x.toIntArray()).containsExactly(7);
  }

  @Test
  void aSyncThatMeetsAnAbortPoisonsNoStream() {
    Stream legacy = device.stream("default", StreamOptions.of(StreamKind.DEFAULT));
    Stream blocking = device.model("a").stream("blocking", StreamOptions.of(StreamKind.BLOCKING));
    Hold hold = hold(blocking);
    var waits = List.of(blockedIn(device::synchronize), blockedIn(legacy::synchronize));
    blocking.abort();
    waits.forEach(wait -> assertThatThrownBy(wait::join).hasMessageContaining("was aborted"));
    hold.release();

    Stream later = device.model("b").stream("later", StreamOptions.of(StreamKind.BLOCKING));
    var x = later.allocate("x", INT32, 1);
    later.fill(x, 1);
    assertThat(download(legacy, x).toIntArray()).containsExactly(1);
  }

  @Test
  void aFailureReachesNoEarlierEventAndSkipsNoEarlierCommandOfAWaiter() {
    expectFindings(FindingKind.KERNEL_FAULT);
    Stream failing = device.stream("failing");
    Stream waiter = device.stream("waiter");
    var x = device.hostBuffer("x", INT32, 1);
    Hold hold = hold(waiter);
    waiter.fill(x, 1);
    Event filled = waiter.record();
    Event before = failing.record();
    failing.callback("bad", () -> Integer.parseInt("boom"));
    waiter.waitFor(failing.record());
    waiter.fill(x, 2);
    assertThatThrownBy(failing::synchronize).hasMessageContaining("boom");
    hold.release();

    before.synchronize();
    filled.synchronize();
    assertThatThrownBy(waiter::synchronize).hasMessageContaining("boom");
    assertThat(x.toIntArray()).containsExactly(1);
  }

  @Test
  void settingsOutOfRangeAreRefusedAndTheDriversLimitStands() {
    pool.setLimit(1_000_000);

    assertThat(pool.limit()).isEqualTo(2_048);
    assertThatThrownBy(() -> pool.setLimit(0)).hasMessageContaining("1 or more");
    assertThatThrownBy(() -> pool.setSpread(-1)).hasMessageContaining("1 or more");
    assertThatThrownBy(() -> STANDARD.withTasks(-1)).hasMessageContaining("-1 tasks");
  }
}
