package dev.weir.sanitizer.check;

import static dev.weir.trace.Origin.NONE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.Severity;
import dev.weir.trace.Space;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

/** What findings say of strided accesses, and what checking them costs. */
class StridedAccessesTest {
  private static final long ROWS = 1_000_000;
  private static final long PITCH = 1 << 20;
  private static final int MANY = 10_000;

  private final EventChecker checker =
      new EventChecker(Suppressions.NONE, _ -> {}, CompactionLimits.STANDARD);
  private long line;

  @Test
  void aRaceShowsBothShapesAndTheFirstBytesThatTheyShare() {
    alloc("x", 4096, 0);
    write("a", new StridedAccess("x", 0, 8, List.of(4L, 3L), List.of(1024L, 64L), false));
    write("b", new StridedAccess("x", 644, 8, List.of(5L), List.of(256L), false));

    Finding race = onlyFinding();
    assertThat(race.severity()).isEqualTo(Severity.ERROR);
    assertThat(race.range()).isEqualTo(new Finding.Range(1156, 4));
    assertThat(race.message())
        .isEqualTo(
            "`b` writes x[1156, 1160) while `a` may still be writing it"
                + "; the write is 5 runs of 8 bytes, 256 bytes apart, from byte 644"
                + "; the earlier write is 4 x 3 runs of 8 bytes, 1024 and 64 bytes apart, from byte 0");
  }

  @Test
  void theGapsOfAFreedBufferMayBeReusedAndItsRunsMayNot() {
    alloc("old", 4096, 0);
    write("a", new StridedAccess("old", 0, 8, List.of(16L), List.of(256L), false));
    emit(new TraceEvent.Free("old", "a", false, false, NONE));
    alloc("x", 1024, 1000);
    write("b", StridedAccess.of(Access.of("x", 32, 248)));
    write("b", StridedAccess.of(Access.of("x", 40, 241)));

    Finding race = onlyFinding();
    assertThat(race.kind()).isEqualTo(FindingKind.REUSE_RACE);
    assertThat(race.range()).isEqualTo(new Finding.Range(280, 1));
    assertThat(race.message()).endsWith("256 bytes apart, from byte 0 of old");
  }

  @Test
  void aLastRunBeyondTheBufferIsOutOfBounds() {
    alloc("x", 1024, 0);
    write("a", new StridedAccess("x", 252, 8, List.of(4L), List.of(256L), false));

    assertThat(onlyFinding().message())
        .isEqualTo(
            "`a` writes x[252, 1028), but x has only 1024 bytes; the write is 4 runs of 8 bytes, 256 bytes apart, from byte 252");
  }

  @Test
  void findingsAboutAFreeShowTheShape() {
    alloc("x", ROWS * PITCH, 0);
    write("a", column(1));
    emit(new TraceEvent.Free("x", null, false, false, NONE));
    write("a", column(1));

    assertThat(checker.finish().findings())
        .extracting(Finding::message)
        .hasSize(2)
        .allMatch(
            message ->
                message.endsWith("1000000 runs of 4 bytes, 1048576 bytes apart, from byte 4"));
  }

  @Test
  void aWriteToOneColumnDoesNotReplaceAnEarlierWriteToAnother() {
    alloc("x", ROWS * PITCH, 0);
    write("a", column(1));
    write("a", new StridedAccess("x", 0, 12, List.of(2L), List.of((ROWS - 1) * PITCH), false));

    endsInARaceOnColumn(1);
  }

  @Test
  void twoTallColumnsThatAreWrittenAgainAndAgainAreTwoRecords() {
    alloc("x", ROWS * PITCH, 0);
    for (int i = 0; i < MANY; i++) {
      write("s" + i % 2, column(i % 2));
    }

    assertThat(checker.footprint()).isLessThan(10);
    assertThat(checker.steps()).isLessThan(20 * line);
    endsInARaceOnColumn(1);
  }

  @Test
  void thousandsOfColumnsOnUnorderedStreamsAreExactAndNotQuadratic() {
    alloc("x", ROWS * PITCH, PITCH - 4 * 777);
    for (int i = 0; i < MANY; i++) {
      write("s" + i % 3, column(i * 7919L % MANY));
    }

    assertThat(checker.steps()).isLessThan(400 * line);
    endsInARaceOnColumn(4321);
  }

  @Test
  void thousandsOfElementsBesideAColumnAreNotQuadratic() {
    alloc("x", ROWS * PITCH, 0);
    for (int i = 0; i < MANY / 2; i++) {
      write("a", StridedAccess.of(Access.of("x", i * PITCH, 4)));
      write("b", column(1 + i));
    }

    assertThat(checker.steps()).isLessThan(400 * line);
    endsInARaceOnColumn(9);
  }

  @Test
  void twoStreamsThatDecodeWithTheirOwnHeadsOfOneCacheAreExactAndNotQuadratic() {
    long tokens = 2_000;
    long head = tokens * 256;
    List<Long> counts = List.of(2L, 4L);
    List<Long> strides = List.of(8 * head, head);
    alloc("x", 16 * head, 0);
    for (long token = 0; token < tokens; token++) {
      for (int half = 0; half < 2; half++) {
        long start = half * 4L * head;
        var newest = new StridedAccess("x", start + token * 256, 256, counts, strides, false);
        var all = new StridedAccess("x", start, (token + 1) * 256, counts, strides, false);
        write("s" + half, newest);
        List<Access> reads = AccessList.of(List.of(all));
        emit(new TraceEvent.Launch("s" + half, "attend", reads, List.of(), List.of(), null, NONE));
      }
    }

    assertThat(checker.steps()).isLessThan(400 * line);
    assertThat(checker.finish().findings()).isEmpty();
  }

  @Test
  void aPairThatIsTooCostlyToCompareIsAWarning() {
    alloc("x", 1L << 30, 0);
    write("a", interleaved(0));
    write("b", interleaved(1));

    Finding warning = onlyFinding();
    assertThat(warning.kind()).isEqualTo(FindingKind.NOT_MODELLED);
    assertThat(warning.severity()).isEqualTo(Severity.WARNING);
    assertThat(warning.message()).startsWith("`b` may race with `a` on x");
  }

  @Test
  void costlyShapesThatAreOrderedAreClean() {
    alloc("x", 1L << 30, 0);
    write("a", interleaved(0));
    write("a", interleaved(1));

    assertThat(checker.finish().findings()).isEmpty();
  }

  @Test
  void costlyPairsShareABudgetAndLeaveEnoughForASimpleRace() {
    alloc("x", ROWS * PITCH, 0);
    alloc("y", 1L << 30, ROWS * PITCH);
    write("a", column(1));
    for (int i = 0; i < 1_000; i++) {
      StridedAccess each = interleaved(i);
      write("s" + i % 2, new StridedAccess("y", i, 1, each.counts(), each.strides(), false));
    }
    write("b", column(1));

    assertThat(checker.steps()).isLessThan(25_000_000);
    assertThat(checker.finish().findings())
        .extracting(Finding::kind)
        .containsOnly(FindingKind.NOT_MODELLED, FindingKind.RACE)
        .containsOnlyOnce(FindingKind.RACE);
  }

  private static StridedAccess column(long index) {
    return new StridedAccess("x", 4 * index, 4, List.of(ROWS), List.of(PITCH), false);
  }

  /** Bytes of one parity, in an order that no array has. */
  private static StridedAccess interleaved(long offset) {
    return new StridedAccess(
        "x", offset, 1, List.of(900L, 900L, 900L), List.of(20_014L, 20_018L, 20_074L), false);
  }

  private void endsInARaceOnColumn(long index) {
    long offset = 777_777 * PITCH + 4 * index;
    write("last", StridedAccess.of(Access.of("x", offset, 4)));

    Finding race = onlyFinding();
    assertThat(race.kind()).isEqualTo(FindingKind.RACE);
    assertThat(race.range()).isEqualTo(new Finding.Range(offset, 4));
  }

  private Finding onlyFinding() {
    List<Finding> findings = checker.finish().findings();
    assertThat(findings).hasSize(1);
    return findings.getFirst();
  }

  private void alloc(String id, long bytes, long address) {
    emit(
        new TraceEvent.Alloc(
            id, bytes, null, OptionalLong.of(address), Space.DEVICE, 0, null, NONE));
  }

  private void write(String stream, StridedAccess access) {
    emit(
        new TraceEvent.Launch(
            stream, stream, List.of(), AccessList.of(List.of(access)), List.of(), null, NONE));
  }

  private void emit(TraceEvent event) {
    checker.check(event, ++line);
  }
}
