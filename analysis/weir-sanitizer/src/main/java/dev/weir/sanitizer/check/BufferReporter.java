package dev.weir.sanitizer.check;

import static dev.weir.sanitizer.finding.Phrases.actor;
import static dev.weir.sanitizer.finding.Phrases.brief;
import static dev.weir.sanitizer.finding.Phrases.where;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.FixSuggestions;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.Handles;
import dev.weir.sanitizer.memory.Conflict;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.trace.Access;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Words and reports what {@link BufferChecks} finds, at the current event. */
final class BufferFaults {
  /** One access or free starts at most this many findings; more would only bury the first. */
  private static final int MAX_NEW_FINDINGS = 4;

  /** Facts before guesses, and then the nearest first, since following it often cures the rest. */
  private static final Comparator<Conflict> MOST_TELLING =
      Comparator.comparing(Conflict::assumed)
          .thenComparingLong(conflict -> -conflict.earlier().line());

  private final CurrentEvent cursor;
  private final Findings findings;
  private final FixSuggestions fixes;
  private final Suppressions suppressions;
  private final Handles<TrackedBuffer> buffers;

  BufferFaults(CheckState context, Handles<TrackedBuffer> buffers) {
    this.buffers = buffers;
    suppressions = context.suppressions();
    cursor = context.cursor();
    findings = context.findings();
    fixes = context.fixes();
  }

  /** Whether the finding that {@link #races} or {@link #earlyFree} would make is suppressed. */
  boolean isSuppressed(TrackedBuffer buffer, String action, Conflict conflict) {
    FindingKind kind = action.equals("free") ? FindingKind.EARLY_FREE : kindOfRace(conflict);
    return suppressions.matches(kind, cursor.call(action), conflict.earlier(), buffer.id());
  }

  private static FindingKind kindOfRace(Conflict conflict) {
    return conflict.through().end() == null ? FindingKind.RACE : FindingKind.REUSE_RACE;
  }

  /** Returns whether an error was reported. */
  boolean races(TrackedBuffer buffer, List<Conflict> conflicts, boolean write, boolean assumed) {
    Call call = accessCall(write);
    return report(conflicts, conflict -> race(buffer, call, conflict).assumedIf(assumed))
        && !assumed;
  }

  private Occurrence race(TrackedBuffer buffer, Call call, Conflict conflict) {
    TrackedBuffer through = conflict.through();
    Call free = through.end();
    Supplier<String> message =
        () -> {
          String what;
          if (through == buffer) {
            what = "it";
          } else if (free == null) {
            what = "the same memory through " + brief(through.id());
          } else {
            what =
                "the same memory as " + brief(through.id()) + ", which was freed at " + where(free);
          }
          return touches(call, buffer, conflict.range())
              + " while "
              + mayStill(conflict)
              + " "
              + what;
        };
    return sighting(kindOfRace(conflict), call, buffer, message)
        .fix(
            () ->
                free == null
                    ? fixes.addWait(call, conflict.earlier())
                    : fixes.preventReuse(call, conflict.earlier(), through.id(), free));
  }

  void earlyFree(TrackedBuffer buffer, List<Conflict> users, boolean cached) {
    if (users.isEmpty()) {
      return;
    }
    Call call = cursor.call("free");
    report(
        users,
        user ->
            sighting(
                    FindingKind.EARLY_FREE,
                    call,
                    buffer,
                    () -> brief(buffer.id()) + " is freed while " + mayStill(user) + " it")
                .warningIf(cached)
                .fix(
                    () ->
                        fixes.addWait(call, user.earlier())
                            + (call.stream() == null
                                ? ""
                                : fixes.orRecordStream(buffer.id(), user.earlier()))));
  }

  private boolean report(List<Conflict> conflicts, Function<Conflict, Occurrence> describe) {
    conflicts.sort(MOST_TELLING);
    int started = 0;
    boolean firm = false;
    for (int i = 0; i < conflicts.size() && started < MAX_NEW_FINDINGS; i++) {
      Conflict conflict = conflicts.get(i);
      if (i > 0 && conflict.isLike(conflicts.get(i - 1))) {
        continue;
      }
      Findings.Fate fate =
          findings.add(
              describe
                  .apply(conflict)
                  .against(conflict.earlier())
                  .over(conflict.range())
                  .assumedIf(conflict.assumed()));
      started += fate == Findings.Fate.NEW ? 1 : 0;
      firm |= fate != Findings.Fate.SUPPRESSED && !conflict.assumed();
    }
    return firm;
  }

  void useBeforeAlloc(TrackedBuffer buffer, Access access, boolean write) {
    Call call = accessCall(write);
    Call alloc = buffer.creation();
    Finding.Range range = range(buffer, access);
    findings.add(
        sighting(
                FindingKind.USE_BEFORE_ALLOC,
                call,
                buffer,
                () ->
                    touches(call, buffer, range)
                        + " before "
                        + brief(Objects.requireNonNull(alloc.stream()))
                        + " is sure to have reached its allocation")
            .against(alloc)
            .over(range)
            .assumedIf(access.assumed())
            .fix(() -> fixes.addWait(call, alloc)));
  }

  void outOfBounds(TrackedBuffer buffer, Access access, boolean write) {
    Call call = accessCall(write);
    Finding.Range range = range(buffer, access);
    findings.add(
        sighting(
                FindingKind.OUT_OF_BOUNDS,
                call,
                buffer,
                () ->
                    touches(call, buffer, range)
                        + ", but "
                        + brief(buffer.id())
                        + " has only "
                        + buffer.bytes()
                        + " bytes")
            .over(range)
            .assumedIf(access.assumed())
            .fix(
                () ->
                    "shorten the range, or allocate at least "
                        + Long.toUnsignedString(range.offset() + range.bytes())
                        + " bytes"));
  }

  /** An access through a buffer that was freed, or with none, never allocated. */
  void deadAccess(@Nullable TrackedBuffer buffer, Access access, boolean write) {
    Call call = accessCall(write);
    if (buffer == null) {
      neverAllocated(access.buffer(), call.action());
      return;
    }
    Call free = Objects.requireNonNull(buffer.end());
    Finding.Range range = range(buffer, access);
    findings.add(
        sighting(
                FindingKind.USE_AFTER_FREE,
                call,
                buffer,
                () -> touches(call, buffer, range) + " after it was freed")
            .against(free)
            .over(range)
            .assumedIf(access.assumed())
            .fix(() -> "move the free at " + where(free) + " to after the buffer's last use"));
  }

  void doubleFree(TrackedBuffer buffer) {
    findings.add(
        sighting(
                FindingKind.DOUBLE_FREE,
                cursor.call("free"),
                buffer,
                () -> brief(buffer.id()) + " is freed twice")
            .against(Objects.requireNonNull(buffer.end()))
            .fix(() -> "give the buffer one owner, and remove the other free"));
  }

  void neverAllocated(String id, String action) {
    findings.add(
        new Occurrence(
                FindingKind.INVALID_HANDLE,
                cursor.call(action),
                () ->
                    "buffer "
                        + brief(id)
                        + " is used, but was never allocated"
                        + (buffers.hasForgotten()
                            ? ", or was freed before the latest " + Handles.REMEMBERED + " frees"
                            : ""))
            .in(id, null)
            .about("buffer")
            .fix(
                () ->
                    "allocate it first; a trace that starts late needs an `alloc` for each buffer that exists already"));
  }

  private Call accessCall(boolean write) {
    return cursor.call(write ? "write" : "read");
  }

  private static Occurrence sighting(
      FindingKind kind, Call call, TrackedBuffer buffer, Supplier<String> message) {
    return new Occurrence(kind, call, message).in(buffer.id(), buffer.allocation());
  }

  private static String touches(Call call, TrackedBuffer buffer, Finding.Range range) {
    String where =
        buffer.isAddressSpace()
            ? " [0x%x, 0x%x)".formatted(range.offset(), range.offset() + range.bytes())
            : range.toString();
    return actor(call) + " " + call.action() + "s " + brief(buffer.id()) + where;
  }

  private static String mayStill(Conflict conflict) {
    return actor(conflict.earlier())
        + " may still be "
        + (conflict.wrote() ? "writing" : "reading");
  }

  private static Finding.Range range(TrackedBuffer buffer, Access access) {
    long toEnd = Math.max(0, buffer.bytes() - access.offset());
    return new Finding.Range(
        access.offset(), access.bytes() == Access.TO_END ? toEnd : access.bytes());
  }
}
