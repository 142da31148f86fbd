package dev.weir.results.flight;

/**
 * One call of a dump.
 *
 * @param seq its number among its group's collectives, or 0 for a send or a receive
 * @param launch equal for the sends and receives of one batch
 */
record FlightCall(FlightOperation operation, long seq, int launch, FlightCall.State state) {
  /** What the dump shows of a call's end. */
  enum State {
    COMPLETE,
    /** It has ended, and the dump does not show whether with success. Nothing has followed it. */
    UNCONFIRMED,
    /** It has not ended, but it has waited no longer than the process has paused before. */
    RECENT,
    /** It has not ended. */
    PENDING,
    /** It has ended, and the process next acted when its timeout ran out. It may have failed. */
    EXPIRED,
    /** It had not ended when its timeout ran out. */
    TIMED_OUT;

    /** Whether the call has succeeded if all its participants have entered it. */
    boolean hasEnded() {
      return this == COMPLETE || this == UNCONFIRMED || this == EXPIRED;
    }

    /** Whether the call has timed out if a participant has not entered it. */
    boolean isOverdue() {
      return this == EXPIRED || this == TIMED_OUT;
    }
  }
}
