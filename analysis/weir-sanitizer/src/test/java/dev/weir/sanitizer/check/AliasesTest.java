package dev.weir.sanitizer.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.Space;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An access to a whole arena skips the aliases that it is ordered after, and no others. */
class AliasesTest {
  private static final int ALIASES = 2_000;
  private static final int BYTES = 64;
  private static final Origin NONE = Origin.NONE;

  private final EventChecker checker =
      new EventChecker(Suppressions.NONE, _ -> {}, CompactionLimits.STANDARD);
  private long line;

  @BeforeEach
  void writeEachAlias() {
    alloc("arena", 0, (long) ALIASES * BYTES);
    for (int i = 0; i < ALIASES; i++) {
      alloc("a" + i, (long) i * BYTES, BYTES);
      write("main", "a" + i);
    }
  }

  @Test
  void readsOnSeveralStreamsTakeFewSteps() {
    for (int i = 0; i < ALIASES; i++) {
      order("main", "reader" + i % 3);
      read("reader" + i % 3, "arena");
    }
    assertCleanInFewSteps();
  }

  @Test
  void accessesToTheArenaAndToItsAliasesInTurnTakeFewSteps() {
    for (int i = 0; i < ALIASES; i++) {
      write("main", "a" + i * 7 % ALIASES);
      read("main", "arena");
      write("main", "arena");
    }
    assertCleanInFewSteps();
  }

  @Test
  void aLaterWriteThroughAnAliasIsNotSkipped() {
    read("main", "arena");
    order("main", "side");
    long wrote = write("side", "a1500");
    read("main", "arena");
    assertOneRace(wrote, 1500);
  }

  @Test
  void aLaterAliasIsNotSkipped() {
    read("main", "arena");
    order("main", "side");
    alloc("late", 1500L * BYTES, BYTES);
    long wrote = write("side", "late");
    read("main", "arena");
    assertOneRace(wrote, 1500);
  }

  @Test
  void aWriteDoesNotSkipTheReadsThatAReadDid() {
    order("main", "side");
    long read = read("side", "a1500");
    read("main", "arena");
    write("main", "arena");
    assertOneRace(read, 1500);
  }

  @Test
  void aStreamDoesNotSkipWhatOnlyAnotherWaitedFor() {
    order("main", "side");
    long wrote = write("main", "a1500");
    read("main", "arena");
    read("side", "arena");
    assertOneRace(wrote, 1500);
  }

  @Test
  void aReadOfPartOfAnAliasDoesNotVouchForTheRest() {
    order("main", "side");
    long wrote = launch("side", List.of(), List.of(Access.of("a1999", BYTES - 1, 1)));
    launch("main", List.of(Access.of("arena", 0, (long) ALIASES * BYTES - 1)), List.of());
    read("main", "arena");
    assertOneRace(wrote, 1999);
  }

  /** A visit to every alias at each access would take thousands of steps for each event. */
  private void assertCleanInFewSteps() {
    assertThat(checker.finish().findings()).isEmpty();
    assertThat(checker.steps()).isLessThan(100 * line);
  }

  private void assertOneRace(long otherLine, long alias) {
    List<Finding> findings = checker.finish().findings();
    assertThat(findings).extracting(Finding::kind).containsExactly(FindingKind.RACE);
    Finding race = findings.getFirst();
    assertThat(race.call().line()).isEqualTo(line);
    assertThat(race.other().line()).isEqualTo(otherLine);
    assertThat(race.range().offset() / BYTES).isEqualTo(alias);
  }

  private void alloc(String id, long address, long bytes) {
    emit(
        new TraceEvent.Alloc(
            id, bytes, null, OptionalLong.of(address), Space.DEVICE, 0, null, NONE));
  }

  private void order(String before, String after) {
    emit(new TraceEvent.EventRecord("e", before, NONE));
    emit(new TraceEvent.EventWait("e", after, NONE));
  }

  private long read(String stream, String buffer) {
    return launch(stream, List.of(Access.of(buffer)), List.of());
  }

  private long write(String stream, String buffer) {
    return launch(stream, List.of(), List.of(Access.of(buffer)));
  }

  private long launch(String stream, List<Access> reads, List<Access> writes) {
    emit(new TraceEvent.Launch(stream, "k", reads, writes, List.of(), null, NONE));
    return line;
  }

  private void emit(TraceEvent event) {
    checker.check(event, ++line);
  }
}
