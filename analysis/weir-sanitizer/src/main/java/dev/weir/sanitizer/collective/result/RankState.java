package dev.weir.sanitizer.collective.result;

import dev.weir.trace.RankEvent.ThreadState;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * How far one rank has come.
 *
 * @param calls how many collectives, sends and receives it has entered
 * @param last the last of them
 * @param threads its threads at its last stall, unless it has entered a call since
 * @param waitsFor the ranks that have not entered the calls that those threads wait for
 */
public record RankState(
    String trace,
    @Nullable String world,
    int rank,
    RankState.Status status,
    long calls,
    @Nullable CollectiveCall last,
    List<ThreadState> threads,
    List<Integer> waitsFor) {
  /** Copies the lists. */
  public RankState {
    threads = List.copyOf(threads);
    waitsFor = List.copyOf(waitsFor);
  }

  /** What has become of a rank. */
  public enum Status {
    /** Its trace is still arriving. */
    RUNNING,
    /** It destroyed its groups, or exited normally. */
    LEFT,
    /** It ended with an error. */
    FAILED,
    /** Its trace is whole, and does not say how it left its groups. */
    ENDED,
    /** It was killed, or crashed. */
    KILLED,
    /** The rest of its trace is lost. */
    CUT,
    /** Its trace is a snapshot of a process that may have gone on. */
    SNAPSHOT;

    /** The name in reports. */
    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }
}
