package dev.weir.sanitizer.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.OptionalLong;
import java.util.SplittableRandom;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * On long traces, memory depends only on what is alive, and work is linear in the number of events.
 * Each test ends with a planted fault, to show that nothing that was dropped on the way was needed.
 */
@Tag("slow")
class GrowthTest {
  private static final int PENDING = 100_000;
  private static final Origin NONE = Origin.NONE;

  /** The costliest trace here takes about 120. Quadratic work would take tens of thousands. */
  private static final long MAX_STEPS_PER_EVENT = 500;

  private final EventChecker checker =
      new EventChecker(Suppressions.NONE, _ -> {}, CompactionLimits.STANDARD);
  private long line;

  @Test
  void weightsThatAreOnlyRead() {
    alloc("w", 1 << 20, 0);
    staysFlat(i -> read("s" + i % 40, Access.of("w")));
    endsInOneRace(Access.of("w"));
  }

  @Test
  void weightsThatAreReadInEverNewRanges() {
    alloc("w", 1L << 40, 0);
    for (int i = 0; i < 1_500_000; i++) {
      read("s", Access.of("w", 64L * i, 64));
    }
    assertThat(checker.footprint()).isLessThan(450_000);
    Finding race = endsInOneRace(Access.of("w", 64 * 777, 1));
    assertThat(779L).isBetween(race.other().firstLine(), race.other().line());
  }

  @Test
  void shortLivedStreamsAndEventsThatAreNeverSynchronised() {
    alloc("w", 64, 0);
    staysFlat(
        i -> {
          emit(new TraceEvent.StreamCreate("s" + i, 0, StreamKind.INDEPENDENT, null, NONE));
          read("s" + i, Access.of("w"));
          emit(new TraceEvent.RecordStream("w", "s" + i, NONE));
          emit(new TraceEvent.EventRecord("e" + i, "s" + i, NONE));
          if (i % 2 == 0) {
            emit(new TraceEvent.EventWait("e" + i, "main", NONE));
          }
          emit(new TraceEvent.EventDestroy("e" + i, NONE));
          emit(new TraceEvent.StreamDestroy("s" + i, NONE));
        });
    write("main", Access.of("w"));
    assertThat(onlyFinding().other().stream()).matches("s[0-9]*[13579]");
  }

  @Test
  void shortLivedBuffersAtReusedAddresses() {
    staysFlat(
        i -> {
          alloc("b" + i, 64, 64L * (i % 100));
          read("s", Access.of("b" + i));
          emit(new TraceEvent.Free("b" + i, "s", false, false, NONE));
        });
    alloc("last", 64, 0);
    write("other", Access.of("last"));
    assertThat(onlyFinding().kind()).isEqualTo(FindingKind.REUSE_RACE);
    assertThat(checker.finish().forgottenAccesses()).isZero();
  }

  @Test
  void shortLivedBuffersAtEverNewAddressesAreForgottenAndCounted() {
    int count = 700_000;
    for (int i = 0; i < count; i++) {
      alloc("b" + i, 64, 128L * i);
      write("s", Access.of("b" + i));
      emit(new TraceEvent.Free("b" + i, "s", false, false, NONE));
    }
    assertThat(checker.footprint()).isLessThan(250_000);
    alloc("last", 64, 128L * (count - 65_000));
    write("other", Access.of("last"));
    assertThat(onlyFinding().kind()).isEqualTo(FindingKind.REUSE_RACE);
    assertThat(checker.finish().forgottenAccesses()).isZero();
    alloc("early", 64, 128);
    assertThat(checker.finish().forgottenAccesses()).isGreaterThan(400_000);
  }

  @Test
  void pooledBuffersThatOnlyAnotherStreamUses() {
    alloc("w", 64, 1 << 20);
    read("side", Access.of("w"));
    staysFlat(
        i -> {
          alloc("b" + i, 64, 64L * (i % 100));
          emit(new TraceEvent.Pool("b" + i, "main", NONE));
          write("side", Access.of("b" + i));
          emit(new TraceEvent.Free("b" + i, "main", false, true, NONE));
        });
    endsInOneRace(Access.of("w"));
  }

  @Test
  void replaysOfAGraphThatAreNeverSynchronised() {
    alloc("t", 64, 0);
    emit(new TraceEvent.Capture("g", "t", true, NONE));
    emit(new TraceEvent.Free("t", "s", false, true, NONE));
    staysFlat(_ -> read("s", Access.of("t")));
    endsInOneRace(Access.of("t"));
  }

  @Test
  void stagedCollectivesThatOnlyAStreamWaitsFor() {
    alloc("w", 64, 0);
    staysFlat(
        i -> {
          emit(
              new TraceEvent.Collective(
                  TraceEvent.Collective.Kind.ALL_REDUCE,
                  "k",
                  "gloo",
                  "world",
                  0,
                  null,
                  "main",
                  "own",
                  List.of(),
                  List.of(Access.of("w")),
                  "e" + i,
                  TraceEvent.Collective.Handle.WORK,
                  NONE));
          emit(
              new TraceEvent.WorkCall("e" + i, TraceEvent.WorkCall.Kind.STREAM_WAIT, "main", NONE));
          emit(new TraceEvent.EventDestroy("e" + i, NONE));
        });
    endsInOneRace(Access.of("w"));
  }

  @Test
  void anUnorderedQueueThatIsSynchronisedNowAndThen() {
    unordered("q");
    alloc("w", 1 << 20, 0);
    staysFlat(
        i -> {
          if (i % 1000 == 0) {
            emit(new TraceEvent.StreamSync("q", NONE));
          }
          write("q", Access.of("w", i % 1000, 1));
        });
    endsInOneRace(Access.of("w", 0, 1));
  }

  @Test
  void pendingReadersOfNestedRangesThenPendingWritersOfSlices() {
    unordered("q");
    alloc("x", PENDING, 0);
    var random = new SplittableRandom(1);
    for (int i = 0; i < PENDING; i++) {
      int offset = random.nextInt(PENDING);
      launch(
          "q",
          List.of(Access.of("x", offset, 1 + random.nextInt(PENDING - offset))),
          List.of(),
          List.of(),
          "r" + i);
    }
    barrier("q");
    for (int i = 0; i < PENDING; i++) {
      launch("q", List.of(), List.of(Access.of("x", i, 1)), List.of(), "w" + i);
    }
    long wrote = line - PENDING + 1 + 777;
    read("q", Access.of("x", 777, 1));
    assertThat(onlyFinding().other().line()).isEqualTo(wrote);
  }

  @Test
  void pendingWritersOfSlicesThenPendingReadersThatEachWaitForSomethingElseToo() {
    unordered("q");
    unordered("side");
    alloc("x", PENDING, 0);
    for (int i = 0; i < PENDING; i++) {
      launch("q", List.of(), List.of(Access.of("x", i, 1)), List.of(), "w" + i);
    }
    barrier("q");
    for (int i = 0; i < PENDING; i++) {
      launch("side", List.of(), List.of(), List.of(), "side");
      launch("q", List.of(Access.of("x")), List.of(), List.of("side"), "r" + i);
    }
    endsInOneRace(Access.of("x", 5, 1));
  }

  @Test
  void pendingCommandsThatEachWaitForTwoLargeInterleavedSets() {
    unordered("q");
    alloc("x", PENDING, 0);
    for (int i = 0; i < PENDING; i++) {
      launch("q", List.of(), List.of(Access.of("x", i, 1)), List.of(), "e" + i);
      emit(new TraceEvent.EventWait("e" + i, i % 2 == 0 ? "even" : "odd", NONE));
      emit(new TraceEvent.EventRecord("marker" + i, "q", NONE));
    }
    emit(new TraceEvent.EventRecord("even", "even", NONE));
    emit(new TraceEvent.EventRecord("odd", "odd", NONE));
    for (int i = 0; i < PENDING; i++) {
      launch("q", List.of(Access.of("x")), List.of(), List.of("even", "odd"), "r" + i);
    }
    for (int i = 0; i < PENDING; i++) {
      emit(new TraceEvent.EventSync("marker" + i, NONE));
    }
    endsInOneRace(Access.of("x"));
  }

  @Test
  void aPendingTaskGraphInWhichNoTwoCommandsHaveTheSamePredecessors() {
    unordered("q");
    alloc("w", 8, 0);
    alloc("x", PENDING, 8);
    launch("q", List.of(), List.of(Access.of("w"), Access.of("x")), List.of(), "e0");
    var random = new SplittableRandom(1);
    long before = heapInUse();
    for (int i = 1; i < PENDING; i++) {
      int a = random.nextInt(Math.max(0, i - 2_000), i);
      int b = random.nextInt(Math.max(0, i - 2_000), i);
      launch(
          "q",
          List.of(Access.of("w"), Access.of("x", a, 1), Access.of("x", b, 1)),
          List.of(Access.of("x", i, 1)),
          List.of("e" + a, "e" + b),
          "e" + i);
    }
    emit(new TraceEvent.EventWait("e" + (PENDING - 2), "s", NONE));
    read("s", Access.of("w"));

    assertThat(heapInUse() - before).isLessThan(1_500L * PENDING);
    endsInOneRace(Access.of("x", PENDING - 1, 1));
  }

  @Test
  void aTaskGraphThatIsSynchronisedNowAndThen() {
    unordered("q");
    alloc("x", 8, 0);
    launch("q", List.of(), List.of(), List.of(), "e0");
    launch("q", List.of(), List.of(), List.of(), "e1");
    staysFlat(
        i -> {
          if (i % 1000 == 0) {
            emit(new TraceEvent.StreamSync("q", NONE));
          }
          launch("q", List.of(), List.of(Access.of("x")), List.of("e0", "e1"), "e" + i % 2);
        });
    endsInOneRace(Access.of("x"));
  }

  @Test
  void aPendingChain() {
    unordered("q");
    alloc("x", 8, 0);
    for (int i = 0; i < PENDING; i++) {
      launch(
          "q",
          List.of(),
          List.of(Access.of("x")),
          i == 0 ? List.of() : List.of("e" + (i - 1)),
          "e" + i);
    }
    launch("q", List.of(Access.of("x")), List.of(), List.of("e" + (PENDING - 2)), null);
    assertThat(onlyFinding().other().line()).isEqualTo(line - 1);
  }

  @Test
  void pendingCommandsThatAllRace() {
    unordered("q");
    alloc("x", 8, 0);
    for (int i = 0; i < PENDING; i++) {
      launch("q", List.of(), List.of(Access.of("x")), List.of(), "e" + i);
    }
    assertThat(onlyFinding().count()).isEqualTo(PENDING - 1);
  }

  /**
   * Asserts that the heap in use after 450,000 steps is that after 150,000, to within what
   * accumulates between two compactions.
   */
  private void staysFlat(IntConsumer step) {
    long early = 0;
    for (int i = 0; i < 450_000; i++) {
      step.accept(i);
      if (i == 150_000) {
        early = heapInUse();
      }
    }
    assertThat(checker.footprint()).isLessThan(40_000);
    assertThat(heapInUse() - early).isLessThan(8L << 20);
  }

  private static long heapInUse() {
    ManagementFactory.getMemoryMXBean().gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  private Finding endsInOneRace(Access access) {
    write("intruder", access);
    Finding race = onlyFinding();
    assertThat(race.kind()).isEqualTo(FindingKind.RACE);
    return race;
  }

  private Finding onlyFinding() {
    Verdict verdict = checker.finish();
    assertThat(verdict.findings()).hasSize(1);
    Finding finding = verdict.findings().getFirst();
    assertThat(finding.call().line() + finding.count() - 1).isEqualTo(line);
    return finding;
  }

  private void barrier(String queue) {
    emit(new TraceEvent.EventRecord("barrier", queue, NONE));
    emit(new TraceEvent.EventWait("barrier", queue, NONE));
  }

  private void unordered(String queue) {
    emit(new TraceEvent.StreamCreate(queue, 0, StreamKind.UNORDERED, null, NONE));
  }

  private void alloc(String buffer, long bytes, long address) {
    emit(
        new TraceEvent.Alloc(
            buffer, bytes, null, OptionalLong.of(address), Space.DEVICE, 0, null, NONE));
  }

  private void read(String stream, Access access) {
    launch(stream, List.of(access), List.of(), List.of(), null);
  }

  private void write(String stream, Access access) {
    launch(stream, List.of(), List.of(access), List.of(), null);
  }

  private void launch(
      String stream, List<Access> reads, List<Access> writes, List<String> waits, String signals) {
    emit(new TraceEvent.Launch(stream, "k", reads, writes, waits, signals, NONE));
  }

  private void emit(TraceEvent event) {
    checker.check(event, ++line);
    if (checker.steps() > MAX_STEPS_PER_EVENT * line) {
      throw new AssertionError(checker.steps() + " steps for " + line + " events is not linear");
    }
  }
}
