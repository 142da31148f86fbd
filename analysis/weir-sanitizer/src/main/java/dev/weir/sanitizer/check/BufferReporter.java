package dev.weir.sanitizer.check;

import static dev.weir.sanitizer.finding.Phrases.actor;
import static dev.weir.sanitizer.finding.Phrases.brief;
import static dev.weir.sanitizer.finding.Phrases.where;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.FixSuggestions;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.HandleRegistry;
import dev.weir.sanitizer.memory.Conflict;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.trace.Access;
import dev.weir.trace.StridedAccess;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Builds the message and the fix for each fault that {@link BufferChecks} detects, and reports it
 * at the current event.
 */
final class BufferReporter {
  /** One access or free starts at most this many findings; more would only bury the first. */
  private static final int MAX_NEW_FINDINGS = 4;

  /** A conflict, and the callback that may explain it. */
  private record Candidate(Conflict conflict, ReachedCallbacks.@Nullable Callback callback) {
    boolean isUncertain() {
      return conflict.assumed() || (callback != null && callback.wakes());
    }
  }

  /**
   * Errors come before warnings. Then the latest comes first, since waiting for it often fixes the
   * rest.
   */
  private static final Comparator<Candidate> MOST_USEFUL_FIRST =
      Comparator.comparing(Candidate::isUncertain)
          .thenComparingLong(candidate -> -candidate.conflict.earlier().line());

  private final CurrentEvent currentEvent;
  private final Findings findings;
  private final FixSuggestions fixes;
  private final ReachedCallbacks callbacks;
  private final HandleRegistry<TrackedBuffer> buffers;

  BufferReporter(CheckState state, HandleRegistry<TrackedBuffer> buffers) {
    this.buffers = buffers;
    currentEvent = state.currentEvent();
    findings = state.findings();
    fixes = state.fixes();
    callbacks = state.callbacks();
  }

  /** Whether the finding that {@link #races} or {@link #earlyFree} would make is suppressed. */
  boolean isSuppressed(TrackedBuffer buffer, String action, Conflict conflict) {
    FindingKind kind = action.equals("free") ? FindingKind.EARLY_FREE : kindOfRace(conflict);
    return findings.isSuppressed(
        occurrence(kind, currentEvent.call(action), buffer, () -> "")
            .withOther(conflict.earlier()));
  }

  private static FindingKind kindOfRace(Conflict conflict) {
    return conflict.through().isReleased() ? FindingKind.REUSE_RACE : FindingKind.RACE;
  }

  /** Reports an access's conflicts as races, and returns whether any was reported as an error. */
  boolean races(
      TrackedBuffer buffer,
      List<Conflict> conflicts,
      @Nullable StridedAccess shape,
      boolean write,
      boolean assumed) {
    Call call = accessCall(write);
    return report(conflicts, conflict -> race(buffer, call, shape, conflict).assumedIf(assumed))
        && !assumed;
  }

  private Occurrence race(
      TrackedBuffer buffer, Call call, @Nullable StridedAccess shape, Conflict conflict) {
    TrackedBuffer through = conflict.through();
    Call free = through.isReleased() ? through.end() : null;
    Supplier<String> message =
        () -> {
          String what;
          if (through == buffer) {
            what = "it";
          } else if (through.retained) {
            what = "the same memory as " + brief(through.name()) + ", in a graph's memory pool";
          } else if (free == null) {
            what = "the same memory through " + brief(through.name());
          } else {
            // A trace line would mean nothing to the reader of a finding that has source lines.
            String when =
                free.site().isEmpty() && !call.site().isEmpty() ? "earlier" : "at " + where(free);
            what = "the same memory as " + brief(through.name()) + ", which was freed " + when;
          }
          return describeAccess(call, buffer, conflict.range())
              + " while "
              + describePending(conflict)
              + " "
              + what
              + ShapePhrases.ofBoth(call, shape, buffer, conflict);
        };
    return occurrence(kindOfRace(conflict), call, buffer, message)
        .withFix(
            () ->
                free == null
                    ? fixes.addWait(call, conflict.earlier())
                    : fixes.preventReuse(call, conflict.earlier(), through.name(), free));
  }

  /** Warns of an unordered access that may share a byte with the current one, or may not. */
  void undecided(TrackedBuffer buffer, Conflict conflict, boolean write) {
    Call call = accessCall(write);
    Supplier<String> message =
        () ->
            "%s may race with %s on %s: nothing orders them, and comparing the strided accesses there takes too many steps"
                .formatted(actor(call), actor(conflict.earlier()), brief(buffer.name()));
    findings.add(
        occurrence(FindingKind.NOT_MODELLED, call, buffer, message)
            .warningIf(true)
            .withTopic("strided")
            .withOther(conflict.earlier())
            .withFix(() -> fixes.addWait(call, conflict.earlier())));
  }

  void earlyFree(TrackedBuffer buffer, List<Conflict> users, boolean isWarning) {
    if (users.isEmpty()) {
      return;
    }
    Call call = currentEvent.call("free");
    report(users, user -> earlyFree(call, user, "").warningIf(isWarning));
  }

  /** Reports an earlier free, now that the current command could have been given its memory. */
  void earlyFreeBeforeReuse(Conflict user) {
    Call reuse = currentEvent.call("use");
    Call free = Objects.requireNonNull(user.through().end());
    String consequence =
        ", and " + actor(reuse) + " at " + where(reuse) + " could reuse its memory";
    findings.add(about(user, earlyFree(free, user, consequence).warningIf(true)));
  }

  private Occurrence earlyFree(Call free, Conflict user, String consequence) {
    TrackedBuffer buffer = user.through();
    return occurrence(
            FindingKind.EARLY_FREE,
            free,
            buffer,
            () ->
                brief(buffer.name())
                    + " is freed while "
                    + describePending(user)
                    + " it"
                    + consequence
                    + ShapePhrases.of(user.earlier(), user.shape(), buffer))
        .withFix(
            () ->
                fixes.addWait(free, user.earlier())
                    + (free.stream() == null
                        ? ""
                        : fixes.orRecordStream(buffer.name(), user.earlier())));
  }

  private boolean report(List<Conflict> conflicts, Function<Conflict, Occurrence> describe) {
    List<Candidate> candidates =
        conflicts.stream()
            .map(conflict -> new Candidate(conflict, callbacks.after(conflict)))
            .sorted(MOST_USEFUL_FIRST)
            .toList();
    int newFindings = 0;
    boolean reportedKnown = false;
    for (int i = 0; i < candidates.size() && newFindings < MAX_NEW_FINDINGS; i++) {
      Conflict conflict = candidates.get(i).conflict;
      if (i > 0 && conflict.isEquivalentTo(candidates.get(i - 1).conflict)) {
        continue;
      }
      Findings.Disposition disposition =
          findings.add(
              callbacks.explain(
                  about(conflict, describe.apply(conflict)), candidates.get(i).callback));
      newFindings += disposition == Findings.Disposition.NEW ? 1 : 0;
      reportedKnown |= disposition != Findings.Disposition.SUPPRESSED && !conflict.assumed();
    }
    return reportedKnown;
  }

  private static Occurrence about(Conflict conflict, Occurrence occurrence) {
    return occurrence
        .withOther(conflict.earlier())
        .withRange(conflict.range())
        .assumedIf(conflict.assumed());
  }

  void useBeforeAlloc(
      TrackedBuffer buffer, Access access, @Nullable StridedAccess shape, boolean write) {
    Call call = accessCall(write);
    Call alloc = buffer.creation();
    Finding.Range range = range(buffer, access);
    Occurrence early =
        occurrence(
                FindingKind.USE_BEFORE_ALLOC,
                call,
                buffer,
                () ->
                    describeAccess(call, buffer, range)
                        + " before "
                        + brief(Objects.requireNonNull(alloc.stream()))
                        + " is sure to have reached its allocation"
                        + ShapePhrases.of(call, shape, buffer))
            .withOther(alloc)
            .withRange(range)
            .assumedIf(access.assumed())
            .withFix(() -> fixes.addWait(call, alloc));
    findings.add(
        callbacks.explain(early, callbacks.after(Objects.requireNonNull(buffer.allocationPast))));
  }

  void outOfBounds(
      TrackedBuffer buffer, Access access, @Nullable StridedAccess shape, boolean write) {
    Call call = accessCall(write);
    Finding.Range range = range(buffer, access);
    findings.add(
        occurrence(
                FindingKind.OUT_OF_BOUNDS,
                call,
                buffer,
                () ->
                    describeAccess(call, buffer, range)
                        + ", but "
                        + brief(buffer.name())
                        + " has only "
                        + buffer.bytes()
                        + " bytes"
                        + ShapePhrases.of(call, shape, buffer))
            .withRange(range)
            .assumedIf(access.assumed())
            .withFix(
                () ->
                    "shorten the range, or allocate at least "
                        + Long.toUnsignedString(range.offset() + range.bytes())
                        + " bytes"));
  }

  /**
   * Reports an access to a freed buffer, or to one that was never allocated if {@code buffer} is
   * null.
   */
  void accessToDeadBuffer(
      @Nullable TrackedBuffer buffer, Access access, @Nullable StridedAccess shape, boolean write) {
    if (buffer == null) {
      neverAllocated(access.buffer(), accessCall(write).action());
    } else {
      findings.add(useAfterFree(buffer, access, shape, write));
    }
  }

  /** It is a warning, since the memory stays valid and unchanged until its allocator reuses it. */
  void replayOnFreedBuffer(
      TrackedBuffer buffer, Access access, @Nullable StridedAccess shape, boolean write) {
    findings.add(
        useAfterFree(buffer, access, shape, write)
            .warningIf(true)
            .withFix(
                () ->
                    "keep "
                        + brief(buffer.name())
                        + " alive for as long as the graph is replayed"));
  }

  private Occurrence useAfterFree(
      TrackedBuffer buffer, Access access, @Nullable StridedAccess shape, boolean write) {
    Call call = accessCall(write);
    Call free = Objects.requireNonNull(buffer.end());
    Finding.Range range = range(buffer, access);
    return occurrence(
            FindingKind.USE_AFTER_FREE,
            call,
            buffer,
            () ->
                describeAccess(call, buffer, range)
                    + " after it was freed"
                    + ShapePhrases.of(call, shape, buffer))
        .withOther(free)
        .withRange(range)
        .assumedIf(access.assumed())
        .withFix(() -> "move the free at " + where(free) + " to after the buffer's last use");
  }

  void doubleFree(TrackedBuffer buffer) {
    findings.add(
        occurrence(
                FindingKind.DOUBLE_FREE,
                currentEvent.call("free"),
                buffer,
                () -> brief(buffer.name()) + " is freed twice")
            .withOther(Objects.requireNonNull(buffer.end()))
            .withFix(() -> "give the buffer one owner, and remove the other free"));
  }

  void neverAllocated(String id, String action) {
    findings.add(
        new Occurrence(
                FindingKind.INVALID_HANDLE,
                currentEvent.call(action),
                () ->
                    "buffer "
                        + brief(id)
                        + " is used, but was never allocated"
                        + (buffers.hasForgotten()
                            ? ", or was freed before the latest "
                                + HandleRegistry.MAX_REMEMBERED
                                + " frees"
                            : ""))
            .withBuffer(id, null)
            .withTopic("buffer")
            .withFix(
                () ->
                    "allocate it first; a trace that starts late needs an `alloc` for each buffer that exists already"));
  }

  private Call accessCall(boolean write) {
    return currentEvent.call(write ? "write" : "read");
  }

  private static Occurrence occurrence(
      FindingKind kind, Call call, TrackedBuffer buffer, Supplier<String> message) {
    return new Occurrence(kind, call, message)
        .withBuffer(buffer.id(), buffer.allocation())
        .withLabel(buffer.label);
  }

  private static String describeAccess(Call call, TrackedBuffer buffer, Finding.Range range) {
    String where =
        buffer.isAddressSpace()
            ? " [0x%x, 0x%x)".formatted(range.offset(), range.offset() + range.bytes())
            : range.toString();
    return actor(call) + " " + call.action() + "s " + brief(buffer.name()) + where;
  }

  private static String describePending(Conflict conflict) {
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
