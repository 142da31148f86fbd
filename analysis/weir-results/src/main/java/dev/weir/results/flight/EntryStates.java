package dev.weir.results.flight;

import dev.weir.results.flight.FlightCall.State;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;

/**
 * Works out how far each entry of a dump has come. An entry's own state is not enough: gloo marks
 * no entry as completed and retires one that fails too, and NCCL completes one when it is aborted.
 */
final class EntryStates {
  /** How soon after a timeout a process reacts to it, with another call or with its dump. */
  private static final long REACTION_NANOS = Duration.ofSeconds(5).toNanos();

  /** Fewer entries do not show how long a process usually pauses. */
  private static final int MIN_ENTRIES_FOR_PAUSES = 100;

  private static final long MAX_USUAL_PAUSE_NANOS = Duration.ofSeconds(10).toNanos();

  /** A file's time is coarser than an entry's. */
  private static final long FILE_TIME_ERROR_NANOS = Duration.ofSeconds(1).toNanos();

  private final List<FlightEntry> entries;
  private final long written;
  private final boolean marksCompletion;

  /** When the process was seen to act, in order: at each entry, and when it wrote the dump. */
  private final long[] moments;

  private final long usualPause;

  private EntryStates(List<FlightEntry> entries, long written) {
    this.entries = entries;
    this.written = written;
    marksCompletion =
        entries.stream().anyMatch(entry -> entry.completed() || entry.title().startsWith("nccl"));
    moments = new long[entries.size() + 1];
    Arrays.setAll(moments, i -> i < entries.size() ? entries.get(i).created() : written);
    long longest = 0;
    for (int i = 1; i < entries.size(); i++) {
      longest = Math.max(longest, moments[i] - moments[i - 1]);
    }
    usualPause = Math.min(longest, MAX_USUAL_PAUSE_NANOS);
    Arrays.sort(moments);
  }

  /** The state of each entry of a dump whose file was written at this time. */
  static State[] of(List<FlightEntry> entries, long writtenNanos) {
    return new EntryStates(entries, writtenNanos).all();
  }

  private State[] all() {
    var states = new State[entries.size()];
    var failedGroups = new HashSet<Long>();
    for (int i = 0; i < states.length; i++) {
      FlightEntry entry = entries.get(i);
      states[i] = stateOf(entry, i == states.length - 1);
      if (states[i].isOverdue() && entry.retired()) {
        failedGroups.add(entry.localGroup());
      } else if (states[i] == State.COMPLETE && failedGroups.contains(entry.localGroup())) {
        states[i] = State.UNCONFIRMED;
      }
    }
    return states;
  }

  private State stateOf(FlightEntry entry, boolean last) {
    if (entry.completed()) {
      boolean aborted =
          entry.created() > 0 && entry.completedAt() - entry.created() >= entry.timeout();
      return aborted ? State.TIMED_OUT : State.COMPLETE;
    }
    if (entry.retired() && !marksCompletion) {
      State otherwise = last ? State.UNCONFIRMED : State.COMPLETE;
      return wasSilentUntilTimeout(entry) ? State.EXPIRED : otherwise;
    }
    if (entry.retired() || wasSilentUntilTimeout(entry)) {
      return State.TIMED_OUT;
    }
    long waited = written - entry.created();
    boolean usual = waited > -FILE_TIME_ERROR_NANOS && waited <= usualPause;
    return usual && entries.size() >= MIN_ENTRIES_FOR_PAUSES ? State.RECENT : State.PENDING;
  }

  /**
   * Whether the process next acted just when the entry's timeout ran out. Any later time proves
   * nothing, since copying a file changes its time.
   */
  private boolean wasSilentUntilTimeout(FlightEntry entry) {
    int found = Arrays.binarySearch(moments, entry.created() + entry.timeout() / 2);
    int next = found < 0 ? -found - 1 : found;
    if (entry.created() == 0 || next == moments.length) {
      return false;
    }
    long late = moments[next] - entry.created() - entry.timeout();
    return late >= -Math.min(FILE_TIME_ERROR_NANOS, entry.timeout() / 10) && late <= REACTION_NANOS;
  }
}
