package dev.weir.sanitizer.check;

import static dev.weir.sanitizer.FindingKind.EARLY_FREE;
import static dev.weir.sanitizer.FindingKind.INVALID_HANDLE;
import static dev.weir.sanitizer.FindingKind.NOT_MODELLED;
import static dev.weir.sanitizer.FindingKind.OUT_OF_BOUNDS;
import static dev.weir.sanitizer.FindingKind.RACE;
import static dev.weir.trace.Origin.NONE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.Suppressions;
import dev.weir.trace.Access;
import dev.weir.trace.Space;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Past each of the sanitizer's limits, either a fault is still found or the verdict warns that it
 * may be missed.
 */
class LimitsTest {
  private static final int MORE_THAN_REMEMBERED = 70_000;

  private Sanitizer sanitizer = new Sanitizer();

  @ParameterizedTest
  @ValueSource(ints = {0, 250, 499})
  void suppressedConflictsHideNoRace(int slice) {
    writeSlicesOfWhichOneIsNotSuppressed(500, slice);
    write("other", "whole", Access.of("x"));

    assertThat(kinds()).containsExactly(RACE);
  }

  @Test
  void suppressedConflictsHideNoEarlyFree() {
    writeSlicesOfWhichOneIsNotSuppressed(500, 499);
    sanitizer.accept(new TraceEvent.Free("x", "other", false, false, NONE));

    assertThat(kinds()).containsExactly(EARLY_FREE);
  }

  @Test
  void suppressedConflictsAloneAreNoFinding() {
    writeSlicesOfWhichOneIsNotSuppressed(500, -1);
    write("other", "whole", Access.of("x"));

    assertThat(kinds()).isEmpty();
  }

  @Test
  void tooManySuppressedConflictsAreAWarning() {
    writeSlicesOfWhichOneIsNotSuppressed(20_000, -1);
    write("other", "whole", Access.of("x"));

    assertThat(kinds()).containsExactly(NOT_MODELLED);
  }

  static Stream<Function<String, TraceEvent>> destroys() {
    return Stream.of(
        id -> new TraceEvent.StreamDestroy(id, NONE),
        id -> new TraceEvent.EventDestroy(id, NONE),
        id -> new TraceEvent.ModelDestroy(id, NONE));
  }

  @ParameterizedTest
  @MethodSource("destroys")
  void aHandleThatWasDestroyedLongAgoIsStillInvalid(Function<String, TraceEvent> destroy) {
    sanitizer.accept(destroy.apply("first"));
    for (int i = 0; i < MORE_THAN_REMEMBERED; i++) {
      sanitizer.accept(destroy.apply("h" + i));
    }
    sanitizer.accept(destroy.apply("first"));

    assertThat(kinds()).containsExactly(INVALID_HANDLE);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void whereIdsAreTooScatteredToKeepOnlyAnOldOneIsAWarning(boolean reused) {
    for (int i = 1; i <= 2 * MORE_THAN_REMEMBERED; i++) {
      sanitizer.accept(new TraceEvent.EventDestroy("e" + 2 * i, NONE));
    }
    sanitizer.accept(new TraceEvent.EventRecord(reused ? "e2" : "e999999", "s", NONE));

    assertThat(kinds()).isEqualTo(reused ? List.of(NOT_MODELLED) : List.of());
  }

  @Test
  void aSuppressedUseOfAnEventWhoseOrderIsForgottenIsAWarning() {
    suppress("kind=invalid-handle");
    allocate(8);
    sanitizer.accept(new TraceEvent.EventRecord("early", "s", NONE));
    sanitizer.accept(new TraceEvent.EventDestroy("early", NONE));
    write("s", "first", Access.of("x"));
    for (int i = 0; i < 2_000; i++) {
      sanitizer.accept(new TraceEvent.EventRecord("e" + i, "s", NONE));
      sanitizer.accept(new TraceEvent.EventDestroy("e" + i, NONE));
    }
    sanitizer.accept(new TraceEvent.EventWait("early", "other", NONE));
    write("other", "second", Access.of("x"));

    assertThat(kinds()).containsExactly(NOT_MODELLED);
  }

  @Test
  void anErrorThatATracerSwallowsLeavesNoVerdict() {
    sanitizer =
        new Sanitizer(
            Suppressions.NONE,
            finding -> {
              if (finding.kind() == OUT_OF_BOUNDS) {
                throw new OutOfMemoryError("planted");
              }
            });
    allocate(8);
    var tracer = new Tracer();
    try (var _ = tracer.subscribe("sanitizer", TraceEvent.class, sanitizer)) {
      tracer.emit(launch("s", "long", Access.of("x", 0, 9)));
      tracer.emit(new TraceEvent.Exit(NONE));
    }

    assertThatThrownBy(sanitizer::finish).hasRootCauseMessage("planted");
  }

  @Test
  void aRangeWhoseEndOverflowsIsOutOfBoundsAndStillRaces() {
    allocate(8);
    write("s", "first", Access.of("x", 4, Long.MAX_VALUE));
    write("other", "second", Access.of("x", 7, 1));

    assertThat(kinds()).containsExactly(OUT_OF_BOUNDS, RACE);
  }

  private void writeSlicesOfWhichOneIsNotSuppressed(int count, int unsuppressed) {
    suppress("name=known");
    allocate(2L * count);
    for (int i = 0; i < count; i++) {
      write("s", i == unsuppressed ? "new" : "known", Access.of("x", 2L * i, 1));
    }
  }

  private void suppress(String rule) {
    sanitizer = new Sanitizer(Suppressions.parse(rule, "rules"), _ -> {});
  }

  private void allocate(long bytes) {
    sanitizer.accept(
        new TraceEvent.Alloc("x", bytes, null, OptionalLong.empty(), Space.DEVICE, 0, null, NONE));
  }

  private void write(String stream, String name, Access access) {
    sanitizer.accept(launch(stream, name, access));
  }

  private static TraceEvent launch(String stream, String name, Access write) {
    return new TraceEvent.Launch(stream, name, List.of(), List.of(write), List.of(), null, NONE);
  }

  private List<FindingKind> kinds() {
    return sanitizer.finish().findings().stream().map(Finding::kind).toList();
  }
}
