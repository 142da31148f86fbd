package dev.weir.sanitizer.check;

import static dev.weir.sanitizer.check.BufferReporter.describeAccess;
import static dev.weir.sanitizer.check.BufferReporter.occurrence;
import static dev.weir.sanitizer.finding.Phrases.actor;
import static dev.weir.sanitizer.finding.Phrases.brief;
import static dev.weir.sanitizer.finding.Phrases.where;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.FixSuggestions;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.memory.Conflict;
import dev.weir.sanitizer.memory.ConflictLimit;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.trace.StridedAccess;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reports the unordered accesses that {@link AccessChecks} and {@link BufferChecks} find, as races
 * or early frees.
 */
final class ConflictReporter {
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

  private final CheckState state;
  private final CurrentEvent currentEvent;
  private final Findings findings;
  private final FixSuggestions fixes;
  private final ReachedCallbacks callbacks;
  private final ConflictLimit limit = new ConflictLimit(this::isSuppressed);
  private boolean warnedOfLimit;

  ConflictReporter(CheckState state) {
    this.state = state;
    currentEvent = state.currentEvent();
    findings = state.findings();
    fixes = state.fixes();
    callbacks = state.callbacks();
  }

  /** Limits a search for conflicts to those that can be reported. */
  ConflictLimit limit() {
    return limit;
  }

  /** Whether the finding that {@link #races} or {@link #earlyFree} would make is suppressed. */
  private boolean isSuppressed(TrackedBuffer buffer, String action, Conflict conflict) {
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
    Call call = currentEvent.call(write ? "write" : "read");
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
    Call call = currentEvent.call(write ? "write" : "read");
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
                        : fixes.orRecordStream(buffer.name(), free, user.earlier())));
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
    warnIfLimitExhausted();
    return reportedKnown;
  }

  private void warnIfLimitExhausted() {
    if (limit.wasExhausted() && !warnedOfLimit) {
      warnedOfLimit = true;
      state.warnUnchecked(
          "suppressed",
          "line %s has more than %s suppressed conflicts, which from here on may hide others; fix that race instead of suppressing it"
              .formatted(currentEvent.line(), ConflictLimit.MAX_SUPPRESSED));
    }
  }

  private static Occurrence about(Conflict conflict, Occurrence occurrence) {
    return occurrence
        .withOther(conflict.earlier())
        .withRange(conflict.range())
        .assumedIf(conflict.assumed());
  }

  private static String describePending(Conflict conflict) {
    return actor(conflict.earlier())
        + " may still be "
        + (conflict.wrote() ? "writing" : "reading");
  }
}
